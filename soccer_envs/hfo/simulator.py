"""The default backend: our own simulation of the soccer server, the agent library and HFO's referee."""

import numpy as np

from soccer_envs.compiled.lanes import LANES
from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.simulation import Simulation
from soccer_envs.core.trees import Tree
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.actions import ActionFormat
from soccer_envs.hfo.high_features import observe_high
from soccer_envs.hfo.low_features import observe_low
from soccer_envs.hfo.planning.plan import plan
from soccer_envs.hfo.referee import kick_off, play
from soccer_envs.hfo.rules import NO_AGENT
from soccer_envs.hfo.state import LIMITS, MATCH, MIGRATIONS, ORDER, PLAYER, STATE_FORMAT
from soccer_envs.hfo.state_vector import write_state

# Empty events and outcomes, for the cycles that no agent sees.
_UNREPORTED = np.zeros((0, 0, 0), np.float32), np.zeros(0, np.int64)


def estimate_matches_per_30us(roster: np.ndarray, actions: ActionFormat) -> int:
    """About how many matches step in 30 µs. Every player observes every other, and planning triples the cost."""
    plans = actions.has_planners or np.any(roster["agent"] == NO_AGENT)
    return LANES * max(1, (96 if plans else 288) // (len(roster) * (len(roster) + 4)))


class Simulator(Simulation):
    state_format, limits, migrations = STATE_FORMAT, LIMITS, MIGRATIONS

    def __init__(
        self, pipeline: Pipeline, roster: np.ndarray, rules: np.ndarray, actions: ActionFormat, features: str
    ) -> None:
        self._players = np.zeros((pipeline.matches, len(roster)), PLAYER)
        super().__init__(pipeline, np.zeros(pipeline.matches, MATCH), self._players)
        self._orders = np.zeros(self._players.shape, ORDER)
        self._roster, self._rules = roster, rules
        self._match_arrays = self._matches, self._players, self._orders, roster
        self._actions, self._features = actions, features
        self._attackers = int(rules["attackers"][0])
        self._has_npcs = bool(np.any(roster["agent"] == NO_AGENT))

    def step(self, actions: Tree, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        self._actions.decode(actions, self._orders, self._pipeline)
        if self._has_npcs or self._actions.has_planners:
            self._plan(self._every_match)
        self._cycle(self._every_match, events, outcome)
        self.observe(self._every_match, obs)

    def restart(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        self._pipeline.run(kick_off, chosen, *self._match_arrays, self._rules)
        for _ in range(c.HIDDEN_CYCLES):
            if self._has_npcs:
                self._plan(chosen)
            self._cycle(chosen, *_UNREPORTED)
        self.observe(chosen, obs)

    def _plan(self, chosen: np.ndarray) -> None:
        self._pipeline.run(plan, chosen, *self._match_arrays, self._attackers)

    def _cycle(self, chosen: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        self._pipeline.run(play, chosen, *self._match_arrays, self._rules, events, outcome)

    def observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        observe = observe_low if self._features == "low" else observe_high
        self._pipeline.run(observe, chosen, self._matches, self._players, self._roster, self._attackers, obs)

    def write_state_vectors(self, states: np.ndarray) -> None:
        self._pipeline.run(write_state, self._matches, self._players, self._roster, self._rules, states)

    def info(self, obs: np.ndarray) -> dict[str, np.ndarray]:
        return self._actions.info(obs, self._pipeline)

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """A live (matches, players, 2) view of the positions, and each agent's index among those players."""
        return self._players["pos"], self._actions.players
