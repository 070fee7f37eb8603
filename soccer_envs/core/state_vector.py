"""The true state of a match as one row of float32, for centralised critics."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from soccer_envs.compiled.stages import STATE_BOUND


class StatePart(NamedTuple):
    """Where a quantity is in the vector. Its entries, times `unit`, are in the game's own units."""

    columns: slice
    shape: tuple[int, ...]
    unit: float


class StateLayout:
    """The parts of a state vector, one after the other. Each is given as `name: (shape, unit)`."""

    def __init__(self, parts: Mapping[str, tuple[tuple[int, ...], float]]) -> None:
        self.parts: dict[str, StatePart] = {}
        self.size = 0
        for name, (shape, unit) in parts.items():
            start, self.size = self.size, self.size + math.prod(shape)
            self.parts[name] = StatePart(slice(start, self.size), shape, unit)

    def space(self) -> spaces.Box:
        return spaces.Box(-STATE_BOUND, STATE_BOUND, (self.size,), np.float32)

    def split(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Views of each part of `states` (..., size), with shape (..., *part.shape). They stay scaled."""
        if states.shape[-1:] != (self.size,):
            raise ValueError(f"states must have shape (..., {self.size}), not {states.shape}")
        leading = tuple(states.shape[:-1])
        return {name: states[..., part.columns].reshape(leading + part.shape) for name, part in self.parts.items()}
