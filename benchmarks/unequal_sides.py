"""python -m benchmarks.unequal_sides: StrikersVsGoalie beside Unity's policies, and HFO with both sides learning."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from baselines import score
from baselines.training.folder import read_settings
from benchmarks.runs import trained
from soccer_envs import load_policy, make_game

STRIKERS = "soccer/strikers_vs_goalie-v0"
# By side, two tags whose flags are swapped.
SWAPS = {"strikers": ("other_goal", "wall"), "goalie": ("own_goal", "wall")}
MILESTONES = "--set", "milestones=19"


def with_swapped_tags(path: Path, side: str) -> Callable[[np.ndarray], Any]:
    policy = load_policy(path, STRIKERS, side=side, seed=0)
    layout = make_game(STRIKERS).ray_layout(side)  # type: ignore[attr-defined]
    order, swapped = np.arange(layout.floats_per_ray), [layout.tags.index(tag) for tag in SWAPS[side]]
    order[swapped] = swapped[::-1]
    return lambda obs: policy(obs.reshape(len(obs), -1, len(order))[..., order].reshape(obs.shape))


def report(label: str, team: Any, **match: Any) -> None:
    result = score(team, **match)
    click.echo(f"| {label} | {result.win_rate:.1%} | {result.metrics['mean_steps']:.1f} |")


def strikers_vs_goalie(official: Path, ours: Any, matches: int) -> None:
    striker, goalie = official / "Striker.onnx", official / "Goalie.onnx"
    pairs = {
        "Unity's; `still`": (striker, "still"),
        "Unity's; `random`": (striker, "random"),
        "Unity's; Unity's": (striker, goalie),
        "Unity's, tags swapped; Unity's": (with_swapped_tags(striker, "strikers"), goalie),
        "Unity's; Unity's, tags swapped": (striker, with_swapped_tags(goalie, "goalie")),
        "Ours; Unity's": (ours, goalie),
        "Unity's; ours": (striker, ours),
        "Ours; ours": (ours, ours),
    }
    click.echo("| Strikers; goalie | Goals | Mean decisions |\n|---|--:|--:|")
    for label, (team, opponent) in pairs.items():
        report(label, team, env="strikers_vs_goalie", opponent=opponent, matches=matches)


def hfo(run: Path, matches: int) -> None:
    early = {
        side: min((run / side / "milestones").iterdir(), key=lambda path: int(path.name))
        for side in ("offense", "defense")
    }
    click.echo("| Attackers; defenders | Goals | Mean steps |\n|---|--:|--:|")
    report("Final; final", run, matches=matches)
    report("Final; early", run, opponent=early["defense"], matches=matches)
    match = {"env": "hfo", "game": read_settings(run)["game"], "matches": matches}
    report("Early; final", early["offense"], opponent=run, **match)
    report("Early; early", early["offense"], opponent=early["defense"], **match)
    report("Final; built-in", run / "offense", env="hfo_2v2", matches=matches)
    report("`scripted`; built-in", "scripted", env="hfo_2v2", matches=matches)


@click.command()
@click.argument("games", nargs=-1, required=True, type=click.Choice(["strikers_vs_goalie", "hfo"]))
@click.option(
    "--official", type=click.Path(exists=True, path_type=Path), help="The folder of Striker.onnx and Goalie.onnx."
)
@click.option("--runs", type=click.Path(path_type=Path), default="runs/unequal_sides", show_default=True)
@click.option("--matches", default=2000, show_default=True)
def main(games: tuple[str, ...], official: Path | None, runs: Path, matches: int) -> None:
    """Train what is missing on one core, and print a Markdown table for each game."""
    if "strikers_vs_goalie" in games:
        if official is None:
            raise click.UsageError("strikers_vs_goalie needs --official")
        strikers_vs_goalie(official, trained(runs / "strikers_vs_goalie", "--env", "strikers_vs_goalie"), matches)
    if "hfo" in games:
        hfo(trained(runs / "hfo", "--recipe", "hfo-both", *MILESTONES), matches)


if __name__ == "__main__":
    main()
