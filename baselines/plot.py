"""python -m baselines.plot"""

import json
from collections import defaultdict
from pathlib import Path

import click
import pandas as pd
from matplotlib.figure import Figure

from baselines.cli.command import Command
from baselines.common.files import new_file, write_figure
from baselines.judging.figures import draw_curves
from baselines.training.folder import PROGRESS, read_progress, read_settings

_DEFAULT_CURVES = ("win_rate/scripted", "outcome/goal", "episode/reward")


def grouped_runs(folders: list[Path]) -> dict[str, list[pd.DataFrame]]:
    """Runs that differ only in the seed, or in what is recorded, are a group, named for what sets it apart."""
    settings = pd.json_normalize([read_settings(folder) for folder in folders]).drop(
        columns=["seed", "threads", "device", "milestones", "log_seconds", "checkpoint_seconds"]
    )
    settings = settings.map(lambda value: value if isinstance(value, str) else json.dumps(value))
    groups = defaultdict(list)
    for folder, (_, own) in zip(folders, settings.iterrows(), strict=True):
        if not (rows := read_progress(folder)):
            raise ValueError(f"{folder} has nothing in {PROGRESS} yet")
        varying = settings[settings["algo"] == own["algo"]].nunique() > 1
        label = " ".join([own["algo"], *(f"{key.split('.', 1)[-1]}={own[key]}" for key in settings.columns[varying])])
        run = pd.DataFrame(rows).apply(pd.to_numeric)
        groups[label].append(run.assign(minutes=run["seconds"] / 60))
    return groups


@click.command(cls=Command)
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-x", type=click.Choice(["steps", "episodes", "minutes"]), default="steps")
@click.option("-y", "curves", multiple=True, help="A column of progress.csv.  [default: the win or goal rate]")
@click.option("--out", type=click.Path(path_type=Path), help="A new PNG, SVG or PDF.  [default: runs/curves-N.png]")
def main(runs: tuple[Path, ...], x: str, curves: tuple[str, ...], out: Path | None) -> None:
    """Plot the learning curves of runs, with a band over those that differ only in their seed."""
    groups = grouped_runs(list(runs))
    shared = set.intersection(*(set(run.dropna(axis=1, how="all")) for group in groups.values() for run in group))
    chosen = curves or [name for name in _DEFAULT_CURVES if name in shared][:1] or _DEFAULT_CURVES[:1]
    if missing := set(chosen) - shared:
        raise ValueError(
            f"not every run has logged {', '.join(sorted(missing))}: choose from {', '.join(sorted(shared))}"
        )
    figure = Figure(figsize=(7, 4 * len(chosen)), layout="constrained")
    for axes, curve in zip(figure.subplots(len(chosen), squeeze=False).flat, chosen, strict=True):
        draw_curves(axes, groups, x, curve)
    path = new_file(out, "curves", (".png", ".svg", ".pdf"))
    write_figure(figure, path)
    click.echo(f"Wrote {path}")


if __name__ == "__main__":
    main()
