"""python -m baselines.sweep"""

import itertools
import math
from pathlib import Path
from typing import Any

import click
import pandas as pd

from baselines.cli.command import (
    ALGO_HELP,
    Command,
    Count,
    budget_options,
    env_option,
    parse_assignments,
    parse_value,
)
from baselines.cluster import ray_cluster
from baselines.cluster.trial import Trial
from baselines.common.files import locked, output_folder, write_csv
from baselines.judging.matches import require_playable
from baselines.training.changes import changes_from
from baselines.training.recipes import resolve_settings
from baselines.training.settings import Settings
from baselines.training.tables import assignment, merged, without

MAX_RUNS = 10_000
TABLE = "sweep.csv"


def _axes(grids: tuple[str, ...], **listed: tuple[str, ...]) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {name: list(dict.fromkeys(values)) for name, values in listed.items() if values}
    for grid in grids:
        key, _, text = grid.partition("=")
        values = parse_value(text.strip() if text.strip().startswith("[") else f"[{text.strip()}]")
        if not text.strip() or not isinstance(values, list) or not values or key.strip() in (*axes, "seed"):
            raise ValueError(f"--grid takes KEY=VALUE,VALUE,... for a key that is not varied yet, not {grid!r}")
        axes[key.strip()] = values
    return axes


def _plans(axes: dict[str, list[Any]], seeds: int, changes: dict[str, Any]) -> tuple[dict[str, Settings], pd.DataFrame]:
    """By name, the settings of each run, and a row that tells it from the others."""
    from baselines.training.sides import require_trainable  # Here, so that --help does not wait for torch.

    if (count := seeds * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"a sweep takes at most {MAX_RUNS:,} runs, not {count:,}")
    plans, rows = {}, {}
    for number, values in enumerate(itertools.product(*axes.values())):
        point, own = dict(zip(axes, values, strict=True)), {"threads": 1, **changes}
        for key in without(point, "recipe"):
            own = merged(own, assignment(key, point[key]))
        settings = resolve_settings(point.get("recipe"), own)
        require_trainable(settings)
        for seed in range(settings.seed, settings.seed + seeds):
            name = f"{number}-{settings.algo_name}-seed{seed}"
            plans[name] = settings.model_copy(update={"seed": seed})
            rows[name] = {"algo": settings.algo, **{key: str(value) for key, value in point.items()}, "seed": seed}
    return plans, pd.DataFrame.from_dict(rows, orient="index")


@click.command(cls=Command)
@env_option
@click.option("--algo", "algos", multiple=True, help=f"{ALGO_HELP} Give it once for each.")
@click.option("--recipe", "recipes", multiple=True, help="A recipe's name or file. Give it once for each.")
@click.option("--seeds", type=Count(), default=3, help="How many, from 0.")
@click.option("--grid", "grids", multiple=True, metavar="KEY=A,B", help="Values to try, as in model.gamma=0.98,0.99.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A setting for every run.")
@budget_options
@click.option("--threads", type=int, help="Per run.  [default: 1]")
@click.option("--matches", type=Count(), default=1000, help="In each run's evaluation.")
@click.option("--address", default="local", help="Of a Ray cluster that this machine is part of, or auto.")
@click.option("--out", type=click.Path(path_type=Path), help="A sweep that is there goes on.  [default: runs/sweep-N]")
def main(
    algos: tuple[str, ...],
    recipes: tuple[str, ...],
    seeds: int,
    grids: tuple[str, ...],
    assignments: tuple[str, ...],
    matches: int,
    address: str,
    out: Path | None,
    **given: Any,
) -> None:
    """Train algorithms × settings × seeds with Ray Tune, gather the runs in one folder, and print one table."""
    require_playable(matches)
    changes = changes_from(parse_assignments(assignments), given)
    plans, table = _plans(_axes(grids, algo=algos, recipe=recipes), seeds, changes)
    folder = click.get_current_context().with_resource(output_folder(out, "sweep"))
    trials = {name: Trial(settings, matches) for name, settings in plans.items()}
    for name, trial in trials.items():
        trial.require_own(folder / name)
    with ray_cluster(address), locked(folder):
        from baselines.cluster.tune import run_on_ray  # Here, because Ray must be set up before it is imported.

        click.echo(f"Training {len(trials):,} runs in {folder}")
        metrics = pd.DataFrame.from_dict(run_on_ray(trials, folder, can_grow=address != "local"), orient="index")
    varied = list(table.columns.drop("seed"))
    table = table.join(metrics.reindex(columns=["steps", "minutes", "wins", "error"]))
    write_csv(table.rename_axis("run").reset_index(), folder / TABLE)
    wins = {f"wins_{how}": ("wins", how) for how in ("mean", "min", "max")}
    costs = {name: (name, "mean") for name in ("steps", "minutes")}
    summary = table.groupby(varied, sort=False).agg(seeds=("wins", "count"), **wins, **costs)
    formats = {**dict.fromkeys(wins, "{:.1%}".format), "steps": "{:,.0f}".format, "minutes": "{:.1f}".format}
    click.echo(summary.reset_index().to_string(index=False, formatters=formats))
    if len(errors := table["error"].dropna()):
        raise click.ClickException(f"{len(errors)} runs failed. The first, {errors.index[0]}: {errors.iloc[0]}")


if __name__ == "__main__":
    main()
