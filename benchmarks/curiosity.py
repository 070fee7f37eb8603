"""python -m benchmarks.curiosity: DDPG, RND-DDPG, RND-Comm and MP-DQN on HFO's empty goal."""

from collections.abc import Sequence
from pathlib import Path

import click
import pandas as pd

from baselines import score
from benchmarks.runs import progress, trained

ALGORITHMS = ("ddpg", "rnd-ddpg", "rnd-comm")
# By study and recipe, the seeds.
STUDIES: dict[str, dict[str, tuple[int, ...]]] = {
    "shaped": {f"hfo-{name}": (0, 1, 2) for name in ALGORITHMS},
    "sparse": {f"hfo_pair_sparse-{name}": (2, 3, 4) if name == "rnd-comm" else (2,) for name in ALGORITHMS},
    "paper": {"hfo-ddpg-paper": (0,), "hfo-rnd-comm-paper": (0,)},
    "mp-dqn": {"mp-dqn": (1, 2, 3)},
}
CURVES = ["episodes", "outcome/goal", "reward/offense_0", "reward/offense_1"]
POINTS_PER_CURVE = 100


def measured(folder: Path, matches: int) -> dict[str, float]:
    """The policy at the end of the run, without exploration."""
    figures, log = score(folder, matches=matches).metrics, progress(folder)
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
    runs: Path, names: Sequence[str] = tuple(STUDIES), seeds: int = 3, matches: int = 1000, arguments: Sequence = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with a row per run, and their learning curves. `arguments` go to `train`."""
    rows, curves = [], []
    for name in names:
        for recipe, seed in ((recipe, seed) for recipe, own in STUDIES[name].items() for seed in own[:seeds]):
            folder = trained(runs / f"{recipe}-{seed}", "--recipe", recipe, "--seed", seed, *arguments)
            run = {"study": name, "recipe": recipe, "seed": seed}
            rows.append(run | measured(folder, matches))
            curve = progress(folder).filter(CURVES).dropna()
            curves.append(curve.groupby(curve.index // -(-len(curve) // POINTS_PER_CURVE)).mean().assign(**run))
    return pd.DataFrame(rows).round(3), pd.concat(curves).round(3)


@click.command()
@click.argument("studies", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--runs", type=click.Path(path_type=Path), default="runs/curiosity", show_default=True)
@click.option("--seeds", default=3, show_default=True, help="The most per recipe.")
def main(studies: tuple[str, ...], runs: Path, seeds: int) -> None:
    """Train what is missing, evaluate, and write curiosity.csv and curiosity_curves.csv beside the runs."""
    table, curves = study(runs, studies or tuple(STUDIES), seeds)
    table.to_csv(runs / "curiosity.csv", index=False)
    curves.to_csv(runs / "curiosity_curves.csv", index=False)
    click.echo(table.to_string(index=False))


if __name__ == "__main__":
    main()
