"""The default backend: our own simulation of the soccer server, the agent library and HFO's referee."""

import numpy as np

from soccer_envs.hfo import constants as c
from soccer_envs.hfo.actions import ActionFormat
from soccer_envs.hfo.observation import observe_high, observe_low
from soccer_envs.hfo.planning.plan import plan
from soccer_envs.hfo.referee import kick_off, play
from soccer_envs.hfo.rules import NO_AGENT
from soccer_envs.hfo.state import LIMITS, MATCH, ORDER, PLAYER, STATE_FORMAT
from soccer_envs.simulation import Simulation
from soccer_envs.trees import Tree

_UNREPORTED = np.zeros((0, 0, 0), np.float32), np.zeros(0, np.int64)
_IDLE = np.array(((0, 0, 0), c.NOOP, True), ORDER)


class Simulator(Simulation):
    state_format, limits = STATE_FORMAT, LIMITS

    def __init__(
        self, num_envs: int, threads: int, roster: np.ndarray, rules: np.ndarray, actions: ActionFormat, features: str
    ) -> None:
        self._players = np.zeros((num_envs, len(roster)), PLAYER)
        super().__init__(threads, np.zeros(num_envs, MATCH), self._players)
        self._orders = np.zeros((num_envs, len(roster)), ORDER)
        self._roster, self._rules = roster, rules
        self._actions, self._features = actions, features
        self._attackers = int(rules["attackers"][0])
        self._has_npcs = bool(np.any(roster["agent"] == NO_AGENT))

    def _step_range(
        self, start: int, stop: int, actions: Tree, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray
    ) -> None:
        chosen = self._every_match[start:stop]
        self._actions.decode(start, stop, actions, self._orders)
        if self._has_npcs or self._actions.has_planners:
            self._plan(chosen)
        self._cycle(chosen, events, outcome)
        self._observe(chosen, obs)

    def restart(self, matches: np.ndarray, obs: np.ndarray) -> None:
        kick_off(matches, self._matches, self._players, self._roster, self._rules)
        self._orders[matches] = _IDLE
        for _ in range(c.HIDDEN_CYCLES):
            if self._has_npcs:
                self._plan(matches)
            self._cycle(matches, *_UNREPORTED)
        self._observe(matches, obs)

    def _plan(self, chosen: np.ndarray) -> None:
        plan(chosen, self._matches, self._players, self._orders, self._roster, self._attackers)

    def _cycle(self, chosen: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        play(chosen, self._matches, self._players, self._orders, self._roster, self._rules, events, outcome)

    def _observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        observe = observe_low if self._features == "low" else observe_high
        observe(chosen, self._matches, self._players, self._roster, self._attackers, obs)

    def info(self, obs: np.ndarray) -> dict[str, np.ndarray]:
        return self._actions.info(obs)

    def positions(self, obs: np.ndarray) -> np.ndarray:
        """Of the agents, as (matches, agents, 2)."""
        return np.ascontiguousarray(self._players["pos"][:, self._actions.players])
