"""Every entrant against every other, and the tables that come of it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from baselines.judging.elo import fit_elo
from baselines.judging.entrants import team_of
from baselines.judging.matches import Team, play_both_sides, wins_draws_losses
from soccer_envs import Game, load_policy

ANCHOR = "scripted"
MAX_ENTRANTS = 200

Fixture = tuple[Game, Team, Team, int, int]


def distinct_labels(entrants: Sequence[str]) -> list[str]:
    """The shortest ends of the paths that tell them apart. Repeats are numbered."""
    parts = {entrant: (*Path(entrant).parts[:-1], Path(entrant).name.removesuffix(".onnx")) for entrant in entrants}

    def shortest(entrant: str) -> str:
        own = parts[entrant]
        if len(own) > 1 and own[-1] == "policy":  # Every run's file is called that.
            own = own[:-1]
        others = [
            each[:-1] if len(each) > 1 and each[-1] == "policy" else each
            for key, each in parts.items()
            if key != entrant
        ]
        sizes = (size for size in range(1, len(own) + 1) if all(other[-size:] != own[-size:] for other in others))
        return entrant if (size := next(sizes, None)) is None else Path(*own[-size:]).as_posix()

    seen: Counter[str] = Counter()
    labels = []
    for label in map(shortest, entrants):
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels


def play_fixture(fixture: Fixture) -> tuple[int, int, int]:
    return wins_draws_losses(fixture[0], play_both_sides(*fixture))


def round_robin(
    game: Game,
    entrants: Sequence[str],
    matches: int,
    seed: int,
    mapper: Callable[[Any, list[Fixture]], Iterable[tuple[int, int, int]]] = map,
) -> pd.DataFrame:
    """A row per ordered pair, with its wins, draws and losses. The anchor joins if it is missing."""
    if not game.symmetric:
        raise ValueError(f"a tournament needs two equal sides, which {game.id} has not: use baselines.evaluate")
    entrants = [*entrants] if ANCHOR in entrants else [*entrants, ANCHOR]
    if not 2 <= len(entrants) <= MAX_ENTRANTS:
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} entrants, {ANCHOR} included, not {len(entrants)}")
    # Loaded first, so that a bad file is found at once, and a fixture carries its policies wherever it is played.
    teams = [[load_policy(player, game) for player in team_of(entrant)] for entrant in entrants]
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
