"""What our own simulators share: matches as NumPy records, stepped over threads."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from soccer_envs.compiled.threads import run_split
from soccer_envs.engine import Engine
from soccer_envs.state import Limits, columns_of, read_state, write_state
from soccer_envs.trees import Tree


class Simulation(Engine):
    state_format: ClassVar[int]
    limits: ClassVar[Limits]

    def __init__(self, threads: int, matches: np.ndarray, *other_records: np.ndarray) -> None:
        self._threads, self._matches, self._records = threads, matches, (matches, *other_records)
        self._every_match = np.arange(len(matches))

    @abstractmethod
    def _step_range(
        self, start: int, stop: int, actions: Tree, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray
    ) -> None:
        """`step`, for the matches of one thread."""

    @abstractmethod
    def _observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        """Write the rows of these matches."""

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        if streams is not None:
            self._matches["rng"] = streams
        self.restart(self._every_match, obs)

    def step(self, actions: Tree, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        run_split(self._step_range, len(outcome), self._threads, actions, obs, events, outcome)

    def get_state(self) -> dict[str, np.ndarray]:
        return read_state(columns_of(*self._records), self.state_format)

    def set_state(self, fields: Mapping[str, Any], obs: np.ndarray) -> None:
        write_state(columns_of(*self._records), self.state_format, self.limits, fields)
        self._observe(self._every_match, obs)
