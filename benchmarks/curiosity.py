"""python -m benchmarks.curiosity: DDPG, RND-DDPG and RND-Comm on HFO's empty goal."""

from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd

from baselines.judging.entrants import team_of
from baselines.judging.matches import play
from baselines.judging.report import summary
from benchmarks.runs import progress, trained
from soccer_envs import make_game

ALGORITHMS = ("ddpg", "rnd-ddpg", "rnd-comm")
CURVES = ["episodes", "outcome/goal", "reward/offense_0", "reward/offense_1"]


def measured(folder: Path, matches: int) -> dict[str, float]:
    """The policy at the end of the run, greedy and without messages."""
    game, log = make_game("soccer/hfo-v0"), progress(folder)
    figures = summary(game, play(game, {"offense": team_of(str(folder))}, matches, seed=0))
    per_agent = {
        f"{name}_{agent[-1]}": value for agent, each in figures["agents"].items() for name, value in each.items()
    }
    return {
        "episodes": log["episodes"].iloc[-1],
        "minutes": log["seconds"].iloc[-1] / 60,
        "goal_rate": figures["outcomes"]["goal"]["rate"],
        "steps_to_goal": figures["steps_to_goal"],
        # While training, so with exploration, over the last 500 episodes.
        "episodes_to_80": log["episodes"][log["outcome/goal"] >= 0.8].min(),
        **per_agent,
    }


def study(
    runs: Path,
    seeds: int = 3,
    episodes: int = 30_000,
    paper_minutes: float = 0,
    matches: int = 1000,
    algorithms: Sequence[str] = ALGORITHMS,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with a row per run, and their learning curves."""
    plans = [(name, seed, "--episodes", episodes, "--minutes", 20) for name in algorithms for seed in range(seeds)]
    plans += [(f"{name}-paper", 0, "--minutes", paper_minutes) for name in ("ddpg", "rnd-comm") if paper_minutes]
    rows, curves = [], []
    for name, seed, *budget in plans:
        folder = trained(runs / f"{name}-{seed}", "--recipe", f"hfo-{name}", "--seed", seed, *budget)
        rows.append({"recipe": name, "seed": seed, **measured(folder, matches)})
        curves.append(progress(folder)[CURVES].dropna().assign(recipe=name, seed=seed))
    return pd.DataFrame(rows).round(3), pd.concat(curves).round(3)


@click.command()
@click.option("--runs", type=click.Path(path_type=Path), default="runs/curiosity", show_default=True)
@click.option(
    "--paper-minutes", default=5.0, show_default=True, help="For each of the two runs in the paper's setting."
)
def main(runs: Path, paper_minutes: float) -> None:
    """Train what is missing, evaluate, and write curiosity.csv and curiosity_curves.csv beside the runs."""
    table, curves = study(runs, paper_minutes=paper_minutes)
    table.to_csv(runs / "curiosity.csv", index=False)
    curves.to_csv(runs / "curiosity_curves.csv", index=False)
    click.echo(table.to_string(index=False))


if __name__ == "__main__":
    main()
