"""What our own simulators share: matches as NumPy records, stepped by stages."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.engine import Engine
from soccer_envs.core.state import Limits, columns_of, read_state, write_state


class Simulation(Engine):
    state_format: ClassVar[int]
    limits: ClassVar[Limits]

    def __init__(self, pipeline: Pipeline, matches: np.ndarray, *other_records: np.ndarray) -> None:
        self._pipeline, self._matches, self._records = pipeline, matches, (matches, *other_records)
        self._every_match = np.ones(len(matches), np.int64)

    @abstractmethod
    def _observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        """Write the rows of the matches whose entry in `chosen` is not 0."""

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        if streams is not None:
            self._matches["rng"] = streams
        self.restart(self._every_match, obs)

    def get_state(self) -> dict[str, np.ndarray]:
        return read_state(columns_of(*self._records), self.state_format)

    def set_state(self, fields: Mapping[str, Any], obs: np.ndarray) -> None:
        write_state(columns_of(*self._records), self.state_format, self.limits, fields)
        self._observe(self._every_match, obs)
