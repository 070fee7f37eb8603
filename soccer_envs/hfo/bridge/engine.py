"""A batch of real HFO servers, one for each match."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from soccer_envs.bridges.engine import START_SECONDS, RealEngine
from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.engine import EngineError
from soccer_envs.core.trees import Tree
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.actions import ActionFormat
from soccer_envs.hfo.bridge.server import Server
from soccer_envs.hfo.bridge.sightings import SIGHTING, locate, note_motion
from soccer_envs.hfo.events import FIRST_KICK, TOUCH
from soccer_envs.hfo.features import KICKABLE, feature_names
from soccer_envs.hfo.menu import ACTIONS
from soccer_envs.hfo.state import ORDER

_PARAMETER_COUNTS = {action.id: len(action.parameters) for action in ACTIONS.values()} | {c.PASS: 1, c.MARK_PLAYER: 1}
_KICKS = {c.KICK, c.KICK_TO, c.DRIBBLE_TO, c.SHOOT, c.PASS, c.DRIBBLE}
# The server has no reset. An episode is waited out for this many cycles, and after that a new server is quicker.
_LONGEST_WAIT = 2000


class ServerEngine(RealEngine):
    name, max_matches = "the HFO server", 64

    def __init__(
        self,
        pipeline: Pipeline,
        roster: np.ndarray,
        actions: ActionFormat,
        features: str,
        home: Path,
        flags: Sequence[str],
        private_network: bool,
        timeout: float,
    ) -> None:
        self._pipeline, num_envs = pipeline, pipeline.matches
        super().__init__(num_envs)
        self._actions, self._features, self._timeout = actions, features, timeout
        self._home, self._flags, self._private_network = home, flags, private_network
        self._numbers = roster["number"][actions.players].tolist()
        self._sides = roster["side"][actions.players]
        teams = [int(np.sum(roster["side"] == side)) for side in self._sides]
        self._names = [feature_names(features, team - 1, len(roster) - team) for team in teams]
        self._accepted = [names.index("last_action_accepted") for names in self._names]

        self._servers: list[Server] = []
        self._orders = np.zeros((num_envs, len(roster)), ORDER)
        self._shown = np.zeros((num_envs, len(teams), max(map(len, self._names))), np.float32)
        self._sightings = np.zeros((num_envs, len(teams)), SIGHTING)
        self._has_kicked = np.zeros((num_envs, len(teams)), bool)

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        with self._closing_on_failure():
            if streams is not None:
                self._rng = np.random.default_rng(streams)
            if streams is not None or not self._servers or not self._wait_out_episodes():
                self._start_servers()
            self._under_way[:] = False
            self.restart(np.ones(len(obs), np.int64), obs)

    def _start_servers(self) -> None:
        self.close()
        for seed in self._rng.integers(1, 2**31, len(self._shown)):
            flags = [*self._flags, "--seed", str(seed)]
            self._servers.append(Server(self._home, flags, self._features, self._numbers, self._private_network))
        for server in self._servers:
            server.receive(START_SECONDS)
            sizes = [len(row) for row in server.features]
            if sizes != [len(names) for names in self._names]:
                raise EngineError(f"the HFO in {self._home} gives {sizes} features, so it is not the version we know")

    def _wait_out_episodes(self) -> bool:
        busy = [self._servers[match] for match in self._under_way.nonzero()[0]]
        try:
            for _ in range(_LONGEST_WAIT):
                for server in busy:
                    server.send([(c.NOOP,)] * len(self._numbers))
                busy = [server for server in busy if server.receive(self._timeout) == c.RUNNING]
        except EngineError:
            return False
        return not busy and not any(server.has_stopped for server in self._servers)

    def step(self, actions: Tree, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        self._actions.decode(actions, self._orders, self._pipeline)
        orders, running = self._orders[:, self._actions.players], np.flatnonzero(~self._over).tolist()
        events[...], outcome[...] = 0, c.RUNNING
        with self._closing_on_failure():
            if not self._servers:
                raise EngineError("the HFO server is not running")
            for match in running:
                rows = zip(orders["action"][match].tolist(), orders["params"][match].tolist(), strict=True)
                self._servers[match].send([(action, *params[: _PARAMETER_COUNTS[action]]) for action, params in rows])
            for match in running:
                outcome[match] = self._servers[match].receive(self._timeout)
                self._report(match, orders["action"][match], outcome[match], events[match])
        self._over |= outcome != c.RUNNING
        self._under_way = ~self._over
        obs[...] = self._shown

    def _report(self, match: int, actions: np.ndarray, outcome: int, events: np.ndarray) -> None:
        """The server shows no episode's last state, so the one before stays, and nothing seems to have moved."""
        before, could_kick = self._sightings[match].copy(), self._shown[match, :, KICKABLE[self._features]] > 0
        if outcome == c.RUNNING:
            self._show(match)
        note_motion(before, self._sightings[match], self._sides, outcome, events)
        for agent in could_kick.nonzero()[0]:
            if actions[agent] in _KICKS and (outcome or self._shown[match, agent, self._accepted[agent]] > 0):
                events[agent, TOUCH], events[agent, FIRST_KICK] = 1, not self._has_kicked[match, agent]
                self._has_kicked[match, agent] = True

    def _show(self, match: int) -> None:
        for row, features in zip(self._shown[match], self._servers[match].features, strict=True):
            row[: len(features)] = features
        locate(self._shown[match], self._features == "low", self._sides, self._sightings[match])

    def restart(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        matches = chosen.nonzero()[0].tolist()
        for match in matches:
            self._show(match)
        self._over[matches] = self._has_kicked[matches] = False
        obs[matches] = self._shown[matches]

    def info(self, obs: np.ndarray) -> dict[str, np.ndarray]:
        return self._actions.info(obs, self._pipeline)

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        return self._sightings["own"], np.arange(len(self._numbers))

    def close(self) -> None:
        while self._servers:
            self._servers.pop().close()
