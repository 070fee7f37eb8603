"""python -m benchmarks.sample_efficiency: wins against steps in SoccerTwos, for MPO, CMPO, Muesli and PPO."""

from collections.abc import Iterator
from pathlib import Path

import click
import pandas as pd
from matplotlib.figure import Figure

from baselines import score
from benchmarks.runs import progress, trained

# No recipe was tuned on these.
SEEDS = 3, 4, 5
# By recipe: how many seeds it gets, and further arguments of `train`.
RECIPES = {
    "mpo-efficient": (3, ()),
    "ppo-efficient": (3, ()),
    "mpo-published": (3, ()),
    "muesli": (1, ()),
    **dict.fromkeys(("mpo", "cmpo", "ppo"), (1, ("--steps", 4e6))),
}
MILESTONES = 3


def scored_policies(runs: Path, official: Path, matches: int) -> Iterator[dict]:
    """A row for each run's last policy and, of the first seed, for those on the way."""
    for name, (seeds, arguments) in RECIPES.items():
        for seed in SEEDS[:seeds]:
            options = "--recipe", f"soccer_twos-{name}", "--seed", seed, "--set", f"milestones={MILESTONES}"
            folder = trained(runs / f"{name}-{seed}", *options, *arguments)
            steps, seconds = progress(folder)[["steps", "seconds"]].iloc[-1]
            earlier = folder.glob("milestones/*") if seed == SEEDS[0] else ()
            policies = {int(path.name): path for path in earlier} | {int(steps): folder}
            for steps_done, policy in sorted(policies.items()):
                wins = score(policy, opponent=official, matches=matches).win_rate
                minutes = seconds / 60 if policy == folder else None
                yield {"recipe": name, "seed": seed, "steps": steps_done, "minutes": minutes, "wins": wins}


def plot(table: pd.DataFrame, path: Path) -> None:
    """A line for each recipe's first seed, and a dot for each other seed's last policy."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, rows in table.groupby("recipe", sort=False):
        first, others = rows[rows["seed"] == SEEDS[0]], rows[rows["seed"] != SEEDS[0]]
        (line,) = axes.plot(first["steps"], 100 * first["wins"], ".-", label=name)
        axes.plot(others["steps"], 100 * others["wins"], ".", color=line.get_color())
    axes.set(xscale="log", xlabel="Steps", ylabel="Wins against Unity's policy, %")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


@click.command()
@click.option("--official", type=click.Path(exists=True, path_type=Path), required=True, help="SoccerTwos.onnx.")
@click.option("--runs", type=click.Path(path_type=Path), default="runs/sample_efficiency", show_default=True)
@click.option("--matches", default=2000, show_default=True)
def main(official: Path, runs: Path, matches: int) -> None:
    """Train what is missing on one core, and write `sample_efficiency.csv` and `.png` beside the runs."""
    table = pd.DataFrame(scored_policies(runs, official, matches)).round(4)
    table.to_csv(runs / "sample_efficiency.csv", index=False)
    plot(table, runs / "sample_efficiency.png")
    click.echo(table.to_string(index=False))


if __name__ == "__main__":
    main()
