"""python -m baselines.tournament"""

import contextlib
import math
from pathlib import Path

import click

from baselines.cli.command import (
    Command,
    Count,
    env_option,
    game_options,
    options_from,
    seed_option,
    teammate_option,
)
from baselines.cluster.connection import ray_cluster, spread
from baselines.cluster.local import spread_locally
from baselines.common.files import locked, output_folder, require_unused, write_csv, write_figure
from baselines.judging.entrants import channel_options, lineup_for
from baselines.judging.figures import ratings_figure
from baselines.judging.round_robin import anchor_of, cross_table, ratings, round_robin
from soccer_envs import available_cores

# Fewer matches than this take less time than starting processes for them.
_WORTH_PROCESSES = 20_000


@click.command(cls=Command)
@click.argument("entrants", nargs=-1, required=True)
@env_option
@click.option("--matches", type=Count(), default=400, help="Per pair, half on each side if the sides are alike.")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder.  [default: runs/tournament-N]")
@click.option("--address", help="Spread the pairs over Ray: local, auto, or the address of a cluster.")
@teammate_option
@seed_option
@game_options
def main(
    entrants: tuple[str, ...],
    env: str | None,
    matches: int,
    out: Path | None,
    address: str | None,
    seed: int,
    assignments: tuple[str, ...],
    **given: str | None,
) -> None:
    """Play a round robin of names, ONNX files and runs' folders, and fit Elo ratings with `scripted` at 1200."""
    options = options_from(assignments, given)
    if "opponent" in options:
        raise ValueError("in a tournament the entrants are each other's opponents: list that player among them")
    teammate = options.pop("teammate", None)
    game = lineup_for((), env, channel_options([*entrants, teammate]) | options).game
    enter = click.get_current_context().with_resource
    folder = enter(output_folder(out, "tournament"))
    require_unused(folder)  # Before the lock, which writes into it, and again under the lock.
    enter(locked(folder))
    require_unused(folder)
    is_long = math.comb(len(entrants), 2) * matches >= _WORTH_PROCESSES
    locally = spread_locally if is_long and available_cores() > 1 and game.backend == "native" else map
    with ray_cluster(address) if address else contextlib.nullcontext():
        results = round_robin(game, entrants, matches, seed, spread if address else locally, teammate)

    table = ratings(results, anchor_of(game))
    cross = 100 * cross_table(results, list(table.index))
    ranks = range(1, len(table) + 1)
    cross.index, cross.columns = [f"{rank:2} {label}" for rank, label in zip(ranks, table.index, strict=True)], ranks
    click.echo(f"Matches won by each row, in %, of {matches:,} per pair:")
    click.echo(cross.to_string(float_format="{:.0f}".format, na_rep="-"))
    click.echo(f"\n{table.to_string(float_format='{:.0f}'.format, index_names=False)}")

    write_csv(table.reset_index(), folder / "ratings.csv")
    write_csv(results, folder / "results.csv")
    write_figure(ratings_figure(table), folder / "ratings.png")
    click.echo(f"\nWrote ratings.csv, results.csv and ratings.png to {folder}")


if __name__ == "__main__":
    main()
