"""States as users see them: a dict of arrays, copied from and into a simulator's records."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from soccer_envs.core.checks import numeric_array, one_of

FORMAT_FIELD = "format"

State = dict[str, np.ndarray]
# The lowest and the highest value of each field.
Limits = Mapping[str, tuple[Any, Any]]


@dataclass(frozen=True)
class StateTable:
    """Live views of an engine's state: an array per field, with the match on its first axis."""

    columns: Mapping[str, np.ndarray]
    limits: Limits
    version: int

    def read(self) -> State:
        """A copy of every field, and of the format's version."""
        state = {name: column.copy() for name, column in self.columns.items()}
        return {FORMAT_FIELD: np.full(len(state["outcome"]), self.version), **state}

    def checked(self, fields: Any, rows: int) -> State:
        """A user's `fields` as arrays of `rows` rows. Every value is within its limits, so kernels can trust it."""
        if not isinstance(fields, Mapping):
            raise TypeError(f"a state must be a dict of arrays, not {fields!r:.80}")
        version = numeric_array("the format", fields.get(FORMAT_FIELD, self.version))
        if np.any(version != self.version):
            raise ValueError(f"this state has format {version.max()}, and this release reads format {self.version}")
        return {name: self._checked_field(name, value, rows) for name, value in fields.items() if name != FORMAT_FIELD}

    def write(self, fields: State, matches: np.ndarray | slice = slice(None)) -> None:
        """Write checked fields, which have a row for each of these matches."""
        for name, values in fields.items():
            self.columns[name][matches] = values

    def _checked_field(self, name: str, value: Any, rows: int) -> np.ndarray:
        column = self.columns[one_of("state field", name, self.columns)]
        values = numeric_array(f"state field {name!r}", value)
        if column.dtype == np.uint64 and values.dtype.kind == "f":
            # NumPy reads a list of large integers, as JSON gives, as rounded floats.
            values = np.array(value, object)
            if not all(isinstance(each, int | np.integer) for each in values.flat):
                raise ValueError(f"state field {name!r} must hold integers: floats round it")
        shape = (rows, *column.shape[1:])
        if rows == 1 and values.shape == shape[1:]:
            values = values[None]
        if values.shape != shape:
            raise ValueError(f"state field {name!r} must have shape {shape}, not {values.shape}")
        if values.dtype == np.bool_:
            values = values.astype(np.uint8)
        low, high = self.limits[name]
        outside = ~((values >= low) & (values <= high))
        if outside.any():
            raise ValueError(f"state field {name!r} must lie between {low} and {high}, but holds {values[outside][0]}")
        if column.dtype.kind != "f" and np.any(values % 1):
            raise ValueError(f"state field {name!r} must hold whole numbers")
        return values
