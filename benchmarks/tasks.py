"""python -m benchmarks.tasks: what `random` and `scripted` score on every task."""

import click
import numpy as np

from baselines.judging.matches import play
from soccer_envs import TASKS, Task, make_game

EPISODES, SEED = 2000, 2**32


def score(task: Task, policy: str) -> float:
    """The learners' share of wins."""
    game = make_game(task.id)
    learners = game.playing_side()
    opponents = {game.other_side(learners): [task.opponent]} if task.opponent else {}
    results = play(game, {learners: [policy], **opponents}, EPISODES, SEED)
    return float(np.isin(results.outcomes, game.wins[learners]).mean())


if __name__ == "__main__":
    for task in TASKS.values():
        click.echo(f"{task.name}: random {score(task, 'random'):.2%}, scripted {score(task, 'scripted'):.2%}")
