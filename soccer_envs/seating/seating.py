"""A batch in which policies play some of the players. Every view with `teammate=` or `opponent=` is built on this."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from soccer_envs.core.batch import Batch, ResetNeeded
from soccer_envs.core.checks import one_of
from soccer_envs.core.starts import Seed, checked_reset_mask, checked_reset_options
from soccer_envs.core.trees import Tree
from soccer_envs.policies import Player
from soccer_envs.policies.load import load_team
from soccer_envs.seating.groups import SeatGroups
from soccer_envs.tasks import Task

ROLES = ("teammate", "opponent")


class Seating:
    """`learning` (num_envs, agents) marks the caller's seats. Every other seat needs a player before the first step.

    Arrays are the batch's own, with a column for every agent. Subclasses show the caller only the learners' part.
    `side` is the side whose teammates and opponents are meant: by default that of the first learner.
    """

    def __init__(self, batch: Batch, learning: np.ndarray, side: str | None = None) -> None:
        if not isinstance(batch, Batch):
            raise TypeError("seats need a batch of the whole game: make it without teammate= and opponent=")
        self.batch, self.game = batch, batch.game
        self.learning = learning = np.array(learning)
        if learning.dtype != bool or learning.shape != (batch.num_envs, len(batch.agents)):
            raise ValueError(f"learning must be a bool array of shape (num_envs, agents), not {learning!r:.80}")
        first_learner = batch.agents[learning.any(axis=0).argmax()] if batch.agents else None
        self.side = side or (self.game.side_of(first_learner) if first_learner else next(iter(self.game.teams)))
        # The task that is played, if any. `set_players` and `reset` then take no other opponent than its own.
        self.task: Task | None = None
        # The latest `teammate` and `opponent`, as they were given.
        self.players: dict[str, Player] = {}
        # Per role, each match's player, once the matches have been given different ones.
        self._match_players: dict[str, list[Player | None]] = {}
        self._groups = SeatGroups(self.game, learning.shape)
        self._empty_seats = int((~learning).sum())
        self._obs: Tree = None
        self._info: dict[str, Any] = {}

    def seat(
        self, player: Player, side: str, seats: np.ndarray | None = None, *, deterministic: bool | None = None
    ) -> None:
        """Give `player` the seats of `side` that are not the caller's, or those of them that the mask `seats` marks.

        It starts there without memory. A folder with a policy per agent gives each agent its own.
        """
        self._use(self._with_player(self._groups, player, side, seats, deterministic))

    def set_players(self, players: Mapping[str, Player | None]) -> None:
        """Replace the "teammate", the "opponent" or both from the next step on."""
        given = _given_players(players)
        self._use(self._with_roles(self._groups, given, None))
        self._note_players(given, None)

    def set_match_players(self, role: str, choices: Sequence[tuple[Player, np.ndarray]]) -> None:
        """Give each player this role in its mask of matches. If one is refused, none is seated."""
        groups = self._groups
        for player, matches in choices:
            groups = self._with_roles(groups, {role: player}, matches)
        self._use(groups)
        for player, matches in choices:
            self._note_players({role: player}, matches)

    def match_players(self, role: str) -> list[Player | None]:
        """The player that has this role, for each match."""
        return list(self._match_players.get(role) or [self.players.get(role)] * self.batch.num_envs)

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """As `Batch.reset`. `options` may also hold a `teammate` and an `opponent`. A seed also seeds the players."""
        options = checked_reset_options(options, *ROLES)
        mask = options.get("reset_mask")
        matches = None if mask is None else checked_reset_mask(mask, self.batch.num_envs)
        players, fields = _given_players(options), options.get("state")
        # Nothing changes until both the players and the batch have accepted their part.
        groups = self._with_roles(self._groups.restarted(matches), players, matches)
        if fields is not None:
            groups = groups.with_memories(fields, matches)
        self._obs, self._info = self.batch.reset(seed, {"reset_mask": matches, "state": fields})
        if seed is not None:
            groups = groups.seeded(seed, matches)
        self._use(groups if fields is None else groups.with_streams(fields, matches))
        self._note_players(players, matches)
        return self._obs, self._info

    def step(self, actions: Any) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """As `Batch.step`. The players write their actions into `actions`, beside the caller's."""
        if self._empty_seats:
            raise ValueError(f"{self._empty_seats} seats have no player: give them one with seat()")
        groups = self._groups
        # Before a reset there is nothing to play from, and the batch will say so.
        if not groups.groups or self._obs is None:
            result = self.batch.step(actions)
        elif not groups.stateful:
            groups.play(self._obs, self._info, actions)
            result = self.batch.step(actions)
        else:
            waiting = self.batch.waiting
            played = groups.play(self._obs, self._info, actions)
            result = self.batch.step(actions)
            same_step = self.batch.autoreset == "same_step"
            groups.advance(played, waiting, result[4]["outcome"] if same_step else None)
        self._obs, self._info = result[0], result[4]
        return result

    def get_state(self) -> dict[str, np.ndarray]:
        """The batch's state, with the random streams and memories of the seated players if they have any."""
        return {**self.batch.get_state(), **self._groups.get_state()}

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        """Replace these fields of the state, and return the observations that result."""
        groups = self._groups.with_memories(fields, None)
        if self._obs is None:
            return Seating.reset(self, options={"state": fields})[0]
        self._obs = self.batch.set_state(fields)
        self._info = {"outcome": np.zeros(self.batch.num_envs, np.int64), **self.batch.info(self._obs)}
        self._use(groups.with_streams(fields, None))
        return self._obs

    def latest_info(self) -> dict[str, Any]:
        """The batch's info that goes with the latest observations, also after `set_state`."""
        if self._obs is None:
            raise ResetNeeded("call reset() before asking for an info or a mask")
        return self._info

    @property
    def outcome(self) -> np.ndarray:
        """The last step's outcome of every match."""
        return self._info["outcome"]

    def _note_players(self, players: Mapping[str, Player], matches: np.ndarray | None) -> None:
        for role, player in players.items():
            if matches is None:
                self._match_players.pop(role, None)
            else:
                pairs = zip(self.match_players(role), matches, strict=True)
                self._match_players[role] = [player if chosen else former for former, chosen in pairs]
        self.players |= players

    def _use(self, groups: SeatGroups) -> None:
        self._groups = groups
        self._empty_seats = int(np.count_nonzero(~self.learning)) - groups.seat_count

    def _with_roles(self, groups: SeatGroups, players: Mapping[str, Player], matches: np.ndarray | None) -> SeatGroups:
        for role, player in players.items():
            if role == "opponent" and self.task and self.task.opponent:
                self.task.require(role, self.task.opponent, player)
            side = self.side if role == "teammate" else self.game.other_side(self.side)
            if not self.game.role_columns(role, self.side):
                if self.players.get(role) == player:  # A default that has nobody to play may be named again.
                    continue
                if role == "teammate":
                    raise ValueError(f"the teammate has nobody to play: {side} has only one agent")
                self.game.require_opponents()
            if self.learning[:, self.game.columns(side)].all():
                raise ValueError(
                    f"cannot set the {role}: the caller plays those agents in this env. Pass {role}= when making it"
                )
            groups = self._with_player(groups, player, side, None if matches is None else matches[:, None], None)
        return groups

    def _with_player(
        self, groups: SeatGroups, player: Player, side: str, seats: np.ndarray | None, deterministic: bool | None
    ) -> SeatGroups:
        columns = self.game.columns(one_of("side", side, self.game.teams))
        team: list[Any] = [player]
        if isinstance(player, str | os.PathLike):
            team = load_team(player, self.game, side, int(groups.streams[0, 0]), bool(deterministic))
        if len(team) not in (1, len(columns)):
            raise ValueError(f"{player} has a policy for each of {len(team)} agents, and {side} has {len(columns)}")
        for number, member in enumerate(team):
            taken = np.zeros_like(self.learning)
            taken[:, columns if len(team) == 1 else columns[number]] = True
            taken &= ~self.learning if seats is None else ~self.learning & seats
            if taken.any():
                groups = groups.with_player(member, side, taken, deterministic)
        return groups


def _given_players(options: Mapping[str, Any]) -> dict[str, Player]:
    return {role: options[role] for role in ROLES if options.get(role) is not None}
