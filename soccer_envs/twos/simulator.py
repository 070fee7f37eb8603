"""The default backend: our own simulation of the Unity scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from soccer_envs.compiled.threads import run_split
from soccer_envs.engine import Engine
from soccer_envs.state import columns_of, read_state, write_state
from soccer_envs.twos.constants import TICKS_PER_DECISION
from soccer_envs.twos.observation import observe
from soccer_envs.twos.referee import kick_off, play
from soccer_envs.twos.state import LIMITS, MATCH, STATE_FORMAT

# For even and odd matches, whether a kick goes along the line of centres.
KICKS = {"contact": (False, False), "centres": (True, True), "both": (False, True)}


class Simulator(Engine):
    def __init__(self, num_envs: int, threads: int, max_cycles: int, kick: str) -> None:
        self._matches = np.zeros(num_envs, MATCH)
        self._every_match = np.arange(num_envs)
        self._threads = threads
        self._rules = (max_cycles * TICKS_PER_DECISION, np.resize(KICKS[kick], num_envs))

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        if streams is not None:
            self._matches["rng"] = streams
        self._matches["tick"] = 0
        self.restart(self._every_match, obs)

    def step(self, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        run_split(self._step_range, len(outcome), self._threads, actions, obs, events, outcome)

    def _step_range(
        self, start: int, stop: int, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray
    ) -> None:
        play(start, stop, self._matches, actions, events, outcome, *self._rules)
        observe(start, stop, self._every_match, self._matches, obs)

    def restart(self, matches: np.ndarray, obs: np.ndarray) -> None:
        kick_off(matches, self._matches)
        observe(0, len(matches), matches, self._matches, obs)

    def get_state(self) -> dict[str, np.ndarray]:
        return read_state(columns_of(self._matches), STATE_FORMAT)

    def set_state(self, fields: Mapping[str, Any], obs: np.ndarray) -> None:
        write_state(columns_of(self._matches), STATE_FORMAT, LIMITS, fields)
        observe(0, len(obs), self._every_match, self._matches, obs)
