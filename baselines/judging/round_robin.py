"""Every entrant against every other, and the tables that come of it."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from baselines.judging.elo import fit_elo
from baselines.judging.entrants import team_of, with_teammate
from baselines.judging.matches import Team, play_both_sides, wins_draws_losses
from soccer_envs import Game, Player, load_policy

ANCHOR = "scripted"
MAX_ENTRANTS = 200

Fixture = tuple[Game, Team, Team, int, int]


def _telling_parts(entrant: str) -> tuple[str, ...]:
    """The parts of a path, without the name that every run's policy file has."""
    *folders, name = Path(entrant).parts or (entrant,)
    name = name.removesuffix(".onnx")
    return tuple(folders) if folders and name == "policy" else (*folders, name)


def distinct_labels(entrants: Sequence[str]) -> list[str]:
    """The shortest ends of the paths that tell them apart. Repeats are numbered."""
    parts = {entrant: _telling_parts(entrant) for entrant in entrants}

    def shortest(entrant: str) -> str:
        own, others = parts[entrant], [each for key, each in parts.items() if key != entrant]
        for size in range(1, len(own) + 1):
            if all(other[-size:] != own[-size:] for other in others):
                return Path(*own[-size:]).as_posix()
        return entrant

    seen: Counter[str] = Counter()
    labels = []
    for label in map(shortest, entrants):
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels


def _loaded(team: Team, game: Game) -> Team:
    return [load_policy(player, game) if isinstance(player, str | os.PathLike) else player for player in team]


def play_fixture(fixture: Fixture) -> tuple[int, int, int]:
    return wins_draws_losses(fixture[0], play_both_sides(*fixture))


def round_robin(
    game: Game,
    entrants: Sequence[str],
    matches: int,
    seed: int,
    mapper: Callable[[Any, list[Fixture]], Iterable[tuple[int, int, int]]] = map,
    teammate: Player | None = None,
) -> pd.DataFrame:
    """A row per ordered pair, with its wins, draws and losses. The anchor joins if it is missing."""
    if not game.symmetric:
        raise ValueError(f"a tournament needs two equal sides, which {game.id} has not: use baselines.evaluate")
    entrants = [*entrants] if ANCHOR in entrants else [*entrants, ANCHOR]
    if not 2 <= len(entrants) <= MAX_ENTRANTS:
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} entrants, {ANCHOR} included, not {len(entrants)}")
    # Loaded first, so that a bad file is found at once, and a fixture carries its policies wherever it is played.
    teams = [_loaded(with_teammate(game, game.sides[0], team_of(each), teammate), game) for each in entrants]
    labels = distinct_labels(entrants)
    pairs = list(itertools.combinations(range(len(entrants)), 2))
    seeds = np.random.SeedSequence(seed).generate_state(len(pairs)).tolist()
    fixtures: list[Fixture] = [
        (game, teams[a], teams[b], matches, each) for (a, b), each in zip(pairs, seeds, strict=True)
    ]
    rows = []
    for (a, b), (wins, draws, losses) in zip(
        tqdm(pairs, unit="pair", disable=None), mapper(play_fixture, fixtures), strict=True
    ):
        rows += [(labels[a], labels[b], wins, draws, losses), (labels[b], labels[a], losses, draws, wins)]
    return pd.DataFrame(rows, columns=["entrant", "opponent", "wins", "draws", "losses"])


def ratings(results: pd.DataFrame) -> pd.DataFrame:
    """By entrant, best first: Elo, its 95% interval, and the total record."""
    scores = results.assign(score=results["wins"] + results["draws"] / 2).pivot(
        index="entrant", columns="opponent", values="score"
    )
    elo, margin = fit_elo(scores.fillna(0).to_numpy(), list(scores.index).index(ANCHOR))
    table = pd.DataFrame({"elo": elo, "low": elo - margin, "high": elo + margin}, scores.index).round(1)
    return table.join(results.groupby("entrant")[["wins", "draws", "losses"]].sum()).sort_values("elo", ascending=False)


def cross_table(results: pd.DataFrame, order: Sequence[str]) -> pd.DataFrame:
    """The share of matches that each row won against each column."""
    rate = results["wins"] / results[["wins", "draws", "losses"]].sum(axis=1)
    return results.assign(rate=rate).pivot(index="entrant", columns="opponent", values="rate").loc[order, order]
