"""python -m baselines.benchmark"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from baselines.cli.command import ALGO_HELP, Command, Count, budget_options, parse_assignments
from baselines.cluster import ray_cluster
from baselines.cluster.local import run_locally
from baselines.cluster.trial import Metrics, Trial
from baselines.common.files import locked, output_folder, require_unused
from baselines.judging.matches import require_playable
from baselines.suite.protocol import EPISODES, FIXED_POLICIES, plan_runs, score_fixed
from baselines.suite.report import read_score, write_reports
from baselines.training.changes import changes_from
from soccer_envs import TASKS, available_cores


@click.command(cls=Command)
@click.option(
    "--algo",
    "algos",
    multiple=True,
    required=True,
    help=f"{ALGO_HELP} Or {', '.join(FIXED_POLICIES)}, which are only scored. Give it once for each.",
)
@click.option(
    "--env", "tasks", multiple=True, type=click.Choice(list(TASKS)), help="Give it once for each.  [default: all]"
)
@click.option("--seeds", type=Count(), default=5, help="How many.")
@click.option("--first-seed", type=click.IntRange(0, 2**31), default=0)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A setting for every run.")
@budget_options
@click.option("--threads", type=int, help="Per run.  [default: 1]")
@click.option("--matches", type=Count(), default=EPISODES, help="Episodes on which each final policy is scored.")
@click.option("--workers", type=Count(), help="Runs at a time on this machine.  [default: as many as its cores allow]")
@click.option("--address", help="Use Ray: local, auto, or the address of a cluster that this machine is part of.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Results that are there are kept.  [default: runs/benchmark-N]"
)
def main(
    algos: tuple[str, ...],
    tasks: tuple[str, ...],
    seeds: int,
    first_seed: int,
    assignments: tuple[str, ...],
    matches: int,
    workers: int | None,
    address: str | None,
    out: Path | None,
    **given: Any,
) -> None:
    """Train and score tasks × algorithms × seeds, each with its task's budget, and report them.

    The same command with the same --out goes on where it stopped.
    """
    require_playable(matches)
    if workers and address:
        raise ValueError("Ray decides how many runs go at a time, so --address takes no --workers")
    changes = changes_from(parse_assignments(assignments), given)
    chosen = list(dict.fromkeys(tasks or TASKS)), list(dict.fromkeys(algos)), range(first_seed, first_seed + seeds)
    plan = plan_runs(*chosen, changes, matches)
    for (task, algo), reason in plan.skipped.items():
        click.echo(f"Skipping {algo} on {task}: {reason}")

    folder = click.get_current_context().with_resource(output_folder(out, "benchmark"))
    if not any((folder / task).is_dir() for task in TASKS):
        require_unused(folder)
    with locked(folder):
        for name, trial in plan.trials.items():
            # The seeds of an algorithm share a mean, so they must share their settings. The first stands for all.
            for sibling in sorted((folder / name).parent.glob("seed*"))[:1]:
                trial.require_own(sibling, any_seed=True)
            trial.require_own(folder / name)
        left = {name: trial for name, trial in plan.trials.items() if not _is_scored(folder / name, matches)}
        for name, labels in plan.fixed.items():
            if not _is_scored(folder / name, matches):
                score_fixed(labels, matches, folder / name)
        click.echo(f"Training {len(left):,} of {len(plan.trials):,} runs in {folder}")
        errors = {}
        try:
            for name, metrics in _run(left, folder, workers, address) if left else ():
                if "error" in metrics:
                    errors[name] = metrics["error"]
                click.echo(f"{name}: {errors.get(name) or format(metrics['wins'], '.1%')}")
        finally:
            click.echo(f"\n{write_reports(folder)}")
    if errors:
        name, error = next(iter(errors.items()))
        raise click.ClickException(f"{len(errors)} runs failed, and are not in the reports. The first, {name}: {error}")
    click.echo(f"\nWrote scores.csv, summary.csv, scores.png and marl_eval.json to {folder}")


def _is_scored(run_folder: Path, matches: int) -> bool:
    record = read_score(run_folder)
    return record is not None and record["matches"] == matches


def _run(
    trials: dict[str, Trial], folder: Path, workers: int | None, address: str | None
) -> Iterable[tuple[str, Metrics]]:
    if address:
        with ray_cluster(address):
            from baselines.cluster.tune import run_on_ray  # Here, because Ray must be set up before it is imported.

            return run_on_ray(trials, folder, can_grow=address != "local").items()
    threads = max(trial.settings.threads or 1 for trial in trials.values())
    return run_locally(trials, folder, min(workers or max(available_cores() // threads, 1), len(trials)))


if __name__ == "__main__":
    main()
