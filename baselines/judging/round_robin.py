"""Every entrant against every other, and the tables that come of it."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from baselines.judging.elo import fit_elo
from baselines.judging.entrants import on_side, team_of, with_teammate
from baselines.judging.matches import Team, play_side, wins_draws_losses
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


def _loaded(entrant: str, game: Game, side: str, teammate: Player | None) -> Team:
    """Loaded at once, so that a bad file is found early, and a fixture carries its policies wherever it is played."""
    has_teammates = game.symmetric or len(game.teams[side]) > 1
    team = with_teammate(game, side, team_of(on_side(entrant, side)), teammate if has_teammates else None)
    return [load_policy(each, game, side=side) if isinstance(each, str | os.PathLike) else each for each in team]


def _teams_by_side(game: Game, entrants: Mapping[str, str], teammate: Player | None) -> list[dict[str, Team]]:
    """For each of two unequal sides, the teams of the labelled entrants that can play it."""
    game.require_opponents()
    teams: list[dict[str, Team]] = [{}, {}]
    for label, entrant in entrants.items():
        refusals = []
        for side, of_side in zip(game.sides, teams, strict=True):
            try:
                of_side[_side_label(label, side)] = _loaded(entrant, game, side, teammate)
            except ValueError as error:
                refusals.append(error)
        if len(refusals) == len(teams):
            raise refusals[0]
    return teams


def _side_label(label: str, side: str) -> str:
    return f"{label} ({side})"


def anchor_of(game: Game) -> str:
    """The label of the entrant whose rating is fixed."""
    return ANCHOR if game.symmetric else _side_label(ANCHOR, game.sides[0])


def play_fixture(fixture: Fixture) -> tuple[int, int, int]:
    game, team, opponent, matches, seed = fixture
    return wins_draws_losses(game, play_side(game, game.sides[0], team, opponent, matches, seed))


def round_robin(
    game: Game,
    entrants: Sequence[str],
    matches: int,
    seed: int,
    mapper: Callable[[Any, list[Fixture]], Iterable[tuple[int, int, int]]] = map,
    teammate: Player | None = None,
) -> pd.DataFrame:
    """A row per ordered pair, with its wins, draws and losses. The anchor joins if it is missing.

    Where the sides differ, an entrant is rated on each side that it can play, against all of the other side.
    """
    entrants = [*entrants] if ANCHOR in entrants else [*entrants, ANCHOR]
    if not 2 <= len(entrants) <= MAX_ENTRANTS:
        raise ValueError(f"a tournament takes 2 to {MAX_ENTRANTS} entrants, {ANCHOR} included, not {len(entrants)}")
    labelled = dict(zip(distinct_labels(entrants), entrants, strict=True))
    if game.symmetric:
        teams = {label: _loaded(entrant, game, game.sides[0], teammate) for label, entrant in labelled.items()}
        pairs = list(itertools.combinations(teams, 2))
    else:
        first, second = _teams_by_side(game, labelled, teammate)
        teams, pairs = first | second, list(itertools.product(first, second))
    seeds = np.random.SeedSequence(seed).generate_state(len(pairs)).tolist()
    fixtures: list[Fixture] = [
        (game, teams[a], teams[b], matches, each) for (a, b), each in zip(pairs, seeds, strict=True)
    ]
    rows = []
    for (a, b), (wins, draws, losses) in zip(
        tqdm(pairs, unit="pair", disable=None), mapper(play_fixture, fixtures), strict=True
    ):
        rows += [(a, b, wins, draws, losses), (b, a, losses, draws, wins)]
    return pd.DataFrame(rows, columns=["entrant", "opponent", "wins", "draws", "losses"])


def ratings(results: pd.DataFrame, anchor: str = ANCHOR) -> pd.DataFrame:
    """By entrant, best first: Elo, its 95% interval, and the total record."""
    scores = results.assign(score=results["wins"] + results["draws"] / 2).pivot(
        index="entrant", columns="opponent", values="score"
    )
    elo, margin = fit_elo(scores.fillna(0).to_numpy(), list(scores.index).index(anchor))
    table = pd.DataFrame({"elo": elo, "low": elo - margin, "high": elo + margin}, scores.index).round(1)
    return table.join(results.groupby("entrant")[["wins", "draws", "losses"]].sum()).sort_values("elo", ascending=False)


def cross_table(results: pd.DataFrame, order: Sequence[str]) -> pd.DataFrame:
    """The share of matches that each row won against each column."""
    rate = results["wins"] / results[["wins", "draws", "losses"]].sum(axis=1)
    return results.assign(rate=rate).pivot(index="entrant", columns="opponent", values="rate").loc[order, order]
