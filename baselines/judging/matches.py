"""Playing a set number of matches, and recording each."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from soccer_envs import Batch, EngineError, Game, Player, Seats, load_policy

MAX_MATCHES = 1_000_000
# How often in a row a real engine may die before a match has ended.
MAX_RESTARTS = 3

# One player for the whole side, or one per agent.
Team = Sequence[Player]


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
            own_seats = None if len(team) == 1 else np.arange(len(game.agents)) == column
            seats.seat(player, side, own_seats, deterministic=deterministic or None)
    return seats


def require_playable(matches: int) -> None:
    if not isinstance(matches, int | np.integer) or not 1 <= matches <= MAX_MATCHES:
        raise ValueError(f"matches must be a whole number, at least 1 and at most {MAX_MATCHES:,}, not {matches!r}")


class _Recorder:
    """Sums each episode of a batch as it goes. Episodes are numbered as they start, and the first `matches` count."""

    def __init__(self, game: Game, num_envs: int, matches: int) -> None:
        self._event_names, self._matches = game.event_names, matches
        # Per agent, the reward and then each event.
        self._sums = np.zeros((num_envs, len(game.agents), 1 + len(game.event_names)))
        self._steps, self._episode = np.zeros(num_envs, np.int64), np.arange(num_envs)
        self._episodes_started = num_envs
        self._final_sums = np.zeros((matches, *self._sums.shape[1:]), np.float32)
        self._outcomes, self._lengths = np.zeros((2, matches), np.int64)

    @property
    def counting(self) -> np.ndarray:
        """Which of the batch's matches are in an episode that counts."""
        return self._episode < self._matches

    def add_step(self, rewards: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> int:
        """Returns how many episodes that count have just ended."""
        self._steps += 1
        self._sums[..., 0] += rewards
        self._sums[..., 1:] += events
        ended = np.flatnonzero(self.counting & (outcome != 0))
        rows = self._episode[ended]
        self._outcomes[rows], self._lengths[rows] = outcome[ended], self._steps[ended]
        self._final_sums[rows] = self._sums[ended]
        self._episode[ended] = self._episodes_started + np.arange(len(ended))
        self._episodes_started += len(ended)
        self.clear(ended)
        return len(ended)

    def clear(self, matches: np.ndarray | slice = slice(None)) -> None:
        self._steps[matches], self._sums[matches] = 0, 0

    def results(self) -> Results:
        events = {name: self._final_sums[..., column] for column, name in enumerate(self._event_names, 1)}
        return Results(self._outcomes, self._lengths, self._final_sums[..., 0], events)


def play(game: Game, teams: Mapping[str, Team], matches: int, seed: int, deterministic: bool = False) -> Results:
    """Play `matches` matches between `teams`, given by side, and return a row for each.

    The first to start are recorded. Taking the first to end would favour short ones.
    """
    require_playable(matches)
    num_envs = min(matches, game.evaluation_matches)
    recorder, in_use, restarts = _Recorder(game, num_envs, matches), num_envs, 0
    with Batch(game, num_envs, threads=1, copy=False) as batch:
        seats = seated(batch, teams, deterministic)
        fillers = {side: load_policy("random", game, side=side) for side in game.sides}
        seats.reset(seed)
        while (counting := recorder.counting).any():
            # Give the matches that no longer count to "random", which is cheaper than a network.
            if counting.sum() <= 0.75 * in_use:
                in_use = counting.sum()
                for side, filler in fillers.items():
                    seats.seat(filler, side, ~counting[:, None])
            try:
                seats.step()
            except EngineError as error:
                if (restarts := restarts + 1) > MAX_RESTARTS:
                    raise
                print(f"The running matches are played again, because {error}", file=sys.stderr)
                seats.reset()
                recorder.clear()
                continue
            if recorder.add_step(seats.rewards, batch.event_array, seats.outcome):
                restarts = 0
    return recorder.results()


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


def win_count(game: Game, side: str, results: Results) -> int:
    """How many of the matches from `play_side` its `team` won."""
    return int(np.isin(results.outcomes, game.wins[game.sides[0] if game.symmetric else side]).sum())


def wins_draws_losses(game: Game, results: Results) -> tuple[int, int, int]:
    """For the first side."""
    wins, losses = (int(np.isin(results.outcomes, game.wins[side]).sum()) for side in game.teams)
    return wins, len(results.outcomes) - wins - losses, losses
