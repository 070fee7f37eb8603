"""python -m benchmarks.league: the algorithms of the MPO report, trained alike and rated in one tournament."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import pandas as pd

from baselines.judging.round_robin import cross_table, distinct_labels, ratings, round_robin
from benchmarks.runs import progress, trained
from soccer_envs import make_game

ALGORITHMS = ("mpo", "cmpo", "ppo", "a2c", "dqn", "poca")
GAME = "soccer/soccer_twos-v0"


def rated(entrants: Sequence[str], matches: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Ratings and win rates, by entrant."""
    results = round_robin(make_game(GAME), entrants, matches, seed=0)
    table, names = ratings(results), dict(zip(distinct_labels(entrants), entrants, strict=True))
    return table.rename(index=names), cross_table(results, list(table.index)).rename(index=names, columns=names)


def growth(folders: dict[str, Path], matches: int) -> pd.DataFrame:
    """A second tournament, among the milestones and the final policy of one run per algorithm."""
    rows = []
    for algo, folder in folders.items():
        log = progress(folder)
        stages = {each: int(each.name) for each in folder.glob("milestones/*")} | {folder: log["steps"].iloc[-1]}
        for path, steps in stages.items():
            minutes = np.interp(steps, log["steps"], log["seconds"]) / 60
            rows.append({"entrant": str(path), "algo": algo, "steps": steps, "minutes": minutes})
    stages_table = pd.DataFrame(rows).set_index("entrant")
    return stages_table.join(rated(list(stages_table.index), matches)[0][["elo", "low", "high"]]).sort_values(
        ["algo", "steps"]
    )


def study(
    runs: Path,
    official: Path | None = None,
    algorithms: Sequence[str] = ALGORITHMS,
    seeds: int = 3,
    minutes: float = 5,
    matches: int = 200,
    milestones: int = 3,
) -> dict[str, pd.DataFrame]:
    """The tables `league` (a row per entrant), `league_growth` and `league_curves` (self-play Elo)."""
    folders = {
        (algo, seed): trained(
            runs / f"{algo}-{seed}",
            "--algo",
            algo,
            "--seed",
            seed,
            "--minutes",
            minutes,
            "--set",
            f"milestones={0 if seed else milestones}",
        )
        for algo in algorithms
        for seed in range(seeds)
    }
    fixed = {"scripted": "scripted", "random": "random"} | ({"official": str(official)} if official else {})
    table, wins = rated([*map(str, folders.values()), *fixed.values()], matches)
    table = table[["elo", "low", "high"]].join(
        wins[list(fixed.values())].set_axis([f"beats_{name}" for name in fixed], axis=1)
    )
    rows = [{"algo": name, **table.loc[entrant]} for name, entrant in fixed.items()]
    curves = []
    for (algo, seed), folder in folders.items():
        log = progress(folder)
        steps, seconds = log[["steps", "seconds"]].iloc[-1]
        rows.append(
            {
                "algo": algo,
                "seed": seed,
                **table.loc[str(folder)],
                "steps": steps,
                "seconds_per_500k": 5e5 * seconds / steps,
            }
        )
        curves.append(log[["steps", "selfplay/elo"]].assign(algo=algo, seed=seed))
    first_seeds = {algo: folders[algo, 0] for algo in algorithms}
    tables = {
        "league": pd.DataFrame(rows),
        "league_growth": growth(first_seeds, matches // 2),
        "league_curves": pd.concat(curves),
    }
    return {name: each.reset_index(drop=True).round(3) for name, each in tables.items()}


@click.command()
@click.option("--runs", type=click.Path(path_type=Path), default="runs/league", show_default=True)
@click.option("--official", type=click.Path(path_type=Path, exists=True), help="SoccerTwos.onnx from ML-Agents.")
@click.option("--seeds", default=3, show_default=True)
def main(runs: Path, official: Path | None, seeds: int) -> None:
    """Train what is missing, play the tournaments, and write their tables beside the runs."""
    tables = study(runs, official, seeds=seeds)
    for name, table in tables.items():
        table.to_csv(runs / f"{name}.csv", index=False)
    click.echo(tables["league"].sort_values("elo", ascending=False).to_string(index=False))


if __name__ == "__main__":
    main()
