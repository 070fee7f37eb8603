"""Playing a set number of matches, and recording each."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from soccer_envs import Batch, EngineError, Game, Seats, load_policy

MAX_MATCHES = 1_000_000
# How often in a row a real engine may die before a match has ended.
MAX_RESTARTS = 3

# One player for the whole side, or one per agent. A player is a name, an ONNX file or a callable.
Team = Sequence[Any]


@dataclass
class Results:
    """A row per match. `rewards` and each of `events` are sums per agent."""

    outcomes: np.ndarray
    lengths: np.ndarray
    rewards: np.ndarray
    events: dict[str, np.ndarray]


def seated(batch: Batch, teams: Mapping[str, Team], deterministic: bool, free: np.ndarray | None = None) -> Seats:
    """A batch in which `teams` play every seat but the `free` ones."""
    game = batch.game
    seats = Seats(batch, np.zeros((batch.num_envs, len(game.agents)), bool) if free is None else free)
    for side in game.sides:
        team, columns = teams[side], game.columns(side)
        if len(team) not in (1, len(columns)):
            raise ValueError(f"{side} has {len(columns)} agents, so it takes one policy or as many, not {len(team)}")
        for player, column in zip(team, columns, strict=False):
            policy = player if callable(player) else load_policy(player, game, side=side, deterministic=deterministic)
            seats.seat(policy, side, None if len(team) == 1 else np.arange(len(game.agents)) == column)
    return seats


def require_playable(matches: int) -> None:
    if matches > MAX_MATCHES:
        raise ValueError(f"at most {MAX_MATCHES:,} matches can be played at once, not {matches:,}")


def play(game: Game, teams: Mapping[str, Team], matches: int, seed: int, deterministic: bool = False) -> Results:
    """The first `matches` matches to start count, however long they last. The first to end would favour short ones."""
    require_playable(matches)
    fields, agents = min(matches, game.evaluation_matches), len(game.agents)
    totals = np.zeros((fields, agents, 1 + len(game.event_names)))
    recorded = np.zeros((matches, *totals.shape[1:]), np.float32)
    outcomes, lengths = np.zeros((2, matches), np.int64)
    # The match that each field is playing, and when it began.
    playing, began = np.arange(fields), np.zeros(fields, np.int64)
    started = in_use = fields

    with Batch(game, fields, threads=1, copy=False) as batch:
        seats = seated(batch, teams, deterministic)
        fillers = {side: load_policy("random", game, side=side) for side in game.sides}
        seats.reset(seed)
        clock = restarts = 0
        while (live := playing < matches).any():
            if live.sum() <= 0.75 * in_use:  # Networks are the cost, so fields that are done do without.
                in_use = live.sum()
                for side, filler in fillers.items():
                    seats.seat(filler, side, ~live[:, None])
            try:
                seats.step()
            except EngineError as error:
                restarts += 1
                if restarts > MAX_RESTARTS:
                    raise
                print(f"The running matches are played again, because {error}", file=sys.stderr)
                seats.reset()
                began[:], totals[:] = clock, 0
                continue
            clock += 1
            totals[..., 0] += seats.rewards
            totals[..., 1:] += batch.event_array
            finished = np.flatnonzero(live & (seats.outcome != 0))
            rows = playing[finished]
            outcomes[rows], lengths[rows], recorded[rows] = (
                seats.outcome[finished],
                clock - began[finished],
                totals[finished],
            )
            playing[finished], began[finished], totals[finished] = started + np.arange(len(finished)), clock, 0
            started, restarts = started + len(finished), 0 if len(finished) else restarts
    events = {name: recorded[..., 1 + index] for index, name in enumerate(game.event_names)}
    return Results(outcomes, lengths, recorded[..., 0], events)


def play_both_sides(
    game: Game, team: Team, opponent: Team, matches: int, seed: int, deterministic: bool = False
) -> Results:
    """Half of the matches on each side of a symmetric game, recorded as if `team` had always had the first."""
    require_playable(matches)
    home, away = game.sides
    seeds = np.random.SeedSequence(seed).generate_state(2).tolist()
    first = play(game, {home: team, away: opponent}, matches - matches // 2, seeds[0], deterministic)
    if matches == 1:
        return first
    second = play(game, {home: opponent, away: team}, matches // 2, seeds[1], deterministic)
    swapped = np.arange(len(game.outcomes))
    swapped[[*game.wins[home], *game.wins[away]]] = [*game.wins[away], *game.wins[home]]
    columns = game.columns(away) + game.columns(home)
    return Results(
        np.concatenate([first.outcomes, swapped[second.outcomes]]),
        np.concatenate([first.lengths, second.lengths]),
        np.concatenate([first.rewards, second.rewards[:, columns]]),
        {name: np.concatenate([values, second.events[name][:, columns]]) for name, values in first.events.items()},
    )


def play_side(
    game: Game, side: str, team: Team, opponent: Team, matches: int, seed: int, deterministic: bool = False
) -> Results:
    """`team` plays `side` or, where the sides are alike, both in turn."""
    if game.symmetric:
        return play_both_sides(game, team, opponent, matches, seed, deterministic)
    return play(game, {**dict.fromkeys(game.sides, opponent), side: team}, matches, seed, deterministic)


def win_rate(game: Game, side: str, results: Results) -> float:
    """Of the team whose results `play_side` gave."""
    return float(np.isin(results.outcomes, game.wins[game.sides[0] if game.symmetric else side]).mean())


def wins_draws_losses(game: Game, results: Results) -> tuple[int, int, int]:
    """For the first side."""
    wins, losses = (int(np.isin(results.outcomes, game.wins[side]).sum()) for side in game.teams)
    return wins, len(results.outcomes) - wins - losses, losses
