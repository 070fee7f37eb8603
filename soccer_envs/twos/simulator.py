"""The default backend: our own simulation of the Unity scene."""

from dataclasses import replace
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import kernel
from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.simulation import Simulation
from soccer_envs.core.state import StateTable
from soccer_envs.twos.constants import TICKS_PER_DECISION
from soccer_envs.twos.observation import observe
from soccer_envs.twos.referee import kick_off, play
from soccer_envs.twos.state import LIMITS, MATCH, STATE_FORMAT
from soccer_envs.twos.state_vector import write_state

# For even and odd matches, whether a kick goes along the line of centres. With "random", each episode draws it.
KICKS = {"contact": (False, False), "centres": (True, True), "both": (False, True), "random": (False, False)}
# Matches are stepped in groups this small, so that the observations that `play` prefetches stay cached for `observe`.
_GROUP = 16


class Simulator(Simulation):
    state_format, limits = STATE_FORMAT, LIMITS

    def __init__(self, pipeline: Pipeline, max_cycles: int, kick: str) -> None:
        super().__init__(pipeline, np.zeros(pipeline.matches, MATCH))
        self._draws_kick = kick == "random"
        self._centres = np.resize(KICKS[kick], pipeline.matches)
        self._rules = (max_cycles * TICKS_PER_DECISION, self._centres)

    def reset_matches(self, chosen: np.ndarray, streams: np.ndarray | None, obs: np.ndarray) -> None:
        self._matches["tick"][chosen != 0] = 0
        super().reset_matches(chosen, streams, obs)

    def step(self, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        self._pipeline.run(_step, self._every_match, self._matches, actions, events, outcome, *self._rules, obs)

    def restart(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        self._pipeline.run(kick_off, chosen, self._matches, self._draws_kick, self._centres)
        self.observe(chosen, obs)

    def observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        self._pipeline.run(observe, chosen, self._matches, obs)

    def write_state_vectors(self, states: np.ndarray) -> None:
        self._pipeline.run(write_state, self._matches, *self._rules, states)

    def state_table(self) -> StateTable:
        """The kick is part of the state only where it is drawn. Elsewhere the option decides it."""
        table = super().state_table()
        return (
            replace(table, columns={**table.columns, "kick_along_centres": self._centres})
            if self._draws_kick
            else table
        )


@kernel
def _step(
    start: int,
    stop: int,
    every_match: Any,
    matches: Any,
    actions: Any,
    events: Any,
    outcome: Any,
    max_ticks: int,
    centres: Any,
    obs: Any,
) -> None:
    for first in range(start, stop, _GROUP):
        last = min(first + _GROUP, stop)
        play(first, last, matches, actions, events, outcome, max_ticks, centres, obs)
        observe(first, last, every_match, matches, obs)
