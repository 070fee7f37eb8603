"""What our own simulators share: each match is a NumPy record."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.engine import Engine
from soccer_envs.core.state import Limits, Migrations, StateTable


class Simulation(Engine):
    """An engine whose state is the fields of `matches` and `other_records`, which have the match on the first axis."""

    state_format: ClassVar[int]
    limits: ClassVar[Limits]
    migrations: ClassVar[Migrations] = {}

    def __init__(self, pipeline: Pipeline, matches: np.ndarray, *other_records: np.ndarray) -> None:
        self._pipeline = pipeline
        self._matches = matches
        self._records = (matches, *other_records)
        self._every_match = np.ones(len(matches), np.int64)

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        self.reset_matches(self._every_match, streams, obs)

    def reset_matches(self, chosen: np.ndarray, streams: np.ndarray | None, obs: np.ndarray) -> None:
        if streams is not None:
            np.copyto(self._matches["rng"], streams, where=chosen != 0)
        self.restart(chosen, obs)

    def state_table(self) -> StateTable:
        columns = {name: records[name] for records in self._records for name in records.dtype.names or ()}
        return StateTable(columns, self.limits, self.state_format, self.migrations)

    @abstractmethod
    def observe(self, chosen: np.ndarray, obs: np.ndarray) -> None: ...
