"""The default backend: our own simulation of the Unity scene."""

import numpy as np

from soccer_envs.simulation import Simulation
from soccer_envs.twos.constants import TICKS_PER_DECISION
from soccer_envs.twos.observation import observe
from soccer_envs.twos.referee import kick_off, play
from soccer_envs.twos.state import LIMITS, MATCH, STATE_FORMAT

# For even and odd matches, whether a kick goes along the line of centres.
KICKS = {"contact": (False, False), "centres": (True, True), "both": (False, True)}


class Simulator(Simulation):
    state_format, limits = STATE_FORMAT, LIMITS

    def __init__(self, num_envs: int, threads: int, max_cycles: int, kick: str) -> None:
        super().__init__(threads, np.zeros(num_envs, MATCH))
        self._rules = (max_cycles * TICKS_PER_DECISION, np.resize(KICKS[kick], num_envs))

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        self._matches["tick"] = 0
        super().reset(streams, obs)

    def _step_range(
        self, start: int, stop: int, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray
    ) -> None:
        play(start, stop, self._matches, actions, events, outcome, *self._rules)
        observe(start, stop, self._every_match, self._matches, obs)

    def restart(self, matches: np.ndarray, obs: np.ndarray) -> None:
        kick_off(matches, self._matches)
        self._observe(matches, obs)

    def _observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        observe(0, len(chosen), chosen, self._matches, obs)
