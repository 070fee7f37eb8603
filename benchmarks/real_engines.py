"""python -m benchmarks.real_engines: scores and returns on the real HFO server, and what closed envs leave behind."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil

from baselines.judging.matches import play
from baselines.judging.report import rate
from benchmarks.timing import HFO, TWOS
from soccer_envs import TASKS, load_policy, make_batch, make_game
from tests.hfo.published import PublishedReward

STRIKER = {"offense_agents": 1, "defense_npcs": 1, "features": "high", "actions": ["kick_to", "intercept", "shoot"]}
UNITY_STAND_IN = Path(__file__).parent.parent / "tests" / "bridges" / "unity_player.py"


def compare(env_id: str, policy: str, episodes: int, options: dict[str, Any], real: dict[str, Any]) -> None:
    """Print a policy's share of goals and mean episode length, on our simulator and with the options `real`."""
    for backend in ({}, real):
        game = make_game(env_id, **options, **backend)
        results = play(game, dict.fromkeys(game.sides, [policy]), episodes, seed=0)
        share = "{rate:.1%} ({low:.1%} to {high:.1%})".format(**rate(int(np.sum(results.outcomes == 1)), episodes))
        click.echo(
            f"{Path(policy).name}, {game.backend}: {game.outcomes[1]} {share}, {results.lengths.mean():.1f} steps"
        )


def published_returns(episodes: int, **backend: Any) -> np.ndarray:
    """A row per episode of `scripted` on hfo_empty_goal: the return that we pay, and the one from the features.

    Of the last step, only a goal's 5 counts, since the server never shows that step's state.
    """
    returns = np.zeros((episodes, 2))
    with make_batch(TASKS["hfo_empty_goal"].id, **backend) as batch:
        policy, (obs, _) = load_policy("scripted", batch.game), batch.reset(seed=0)
        for episode in returns:
            published = PublishedReward(number=11)
            while True:
                obs, rewards, _, _, info = batch.step({key: rows[None] for key, rows in policy(obs[0]).items()})
                if info["outcome"][0]:
                    episode += 5 * batch.events["goal"][0, 0]
                    break
                holder = batch._engine.holder(0) if backend else batch.get_state()["holder"][0]  # type: ignore[attr-defined]
                episode += rewards[0, 0], published(obs[0, 0], holder[1], scored=False)
    return returns


def check_published_return(episodes: int) -> None:
    """Fail unless the published return on the server is within 2% of what our simulator pays."""
    ours, real = published_returns(4 * episodes), published_returns(episodes, backend="server")
    for name, returns in (("native", ours), ("server", real)):
        (paid, published), error = returns.mean(axis=0), returns[:, 1].std() / np.sqrt(len(returns))
        click.echo(
            f"hfo_empty_goal, {name}, {len(returns)} episodes: we pay {paid:.4f}, "
            f"and the features give {published:.4f} (standard error {error:.4f})"
        )
    if abs(real[:, 1].mean() / ours[:, 0].mean() - 1) > 0.02:
        raise click.ClickException("the published return on the server is more than 2% from ours")


def open_and_close(env_id: str, real: dict[str, Any]) -> None:
    """Open eight envs at once and then twenty in turn, and fail if a process or a port is left."""
    me = psutil.Process()
    started = []
    for count in (8, *[1] * 20):
        batches = [make_batch(env_id, **real) for _ in range(count)]
        for batch in batches:
            batch.reset()
        started += me.children(recursive=True)
        for batch in batches:
            batch.step(batch.zero_actions())
            batch.close()
    left = [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    ports = [each for each in me.net_connections() if each.status == psutil.CONN_LISTEN]
    click.echo(f"{real['backend']}: of {len(started)} processes, {len(left)} are left, and {len(ports)} ports")
    if left or ports:
        raise click.ClickException(f"left behind: {left} {ports}")


@click.command()
@click.option("--episodes", default=500, show_default=True)
@click.option("--official", type=click.Path(exists=True), help="SoccerTwos.onnx, to play through the Unity stand-in.")
def main(episodes: int, official: str | None) -> None:
    """HFO_HOME must name a build of HFO."""
    server = {"backend": "server"}
    compare(HFO, "champion", episodes, {}, server)
    compare(HFO, "striker", episodes, STRIKER, server)
    compare(TASKS["hfo_keeper"].id, "finisher", episodes, {}, server)
    check_published_return(episodes)
    open_and_close(HFO, server)
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(scratch, "SoccerTwos")
        build.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(UNITY_STAND_IN)])} "$@"\n')
        build.chmod(0o755)
        unity = {"backend": "unity", "executable": build}
        if official:
            compare(TWOS, official, 2 * episodes, {}, unity)
        open_and_close(TWOS, unity)


if __name__ == "__main__":
    main()
