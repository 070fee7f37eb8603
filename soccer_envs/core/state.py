"""States as users see them: a dict of arrays, copied from and into a simulator's records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from soccer_envs.core.checks import numeric_array, one_of

FORMAT_FIELD = "format"
# The fields that seated players add to a saved state. Each is (num_envs, agents, ...).
POLICY_FIELDS = STREAMS, STARTS, MEMORY = "policy_rng", "policy_episode_start", "policy_memory"

State = dict[str, np.ndarray]
# The lowest and the highest value of each field.
Limits = Mapping[str, tuple[Any, Any]]
# Per older format, a function that turns its fields into those of the next.
Migrations = Mapping[int, Callable[[Mapping[str, Any]], Mapping[str, Any]]]


@dataclass(frozen=True)
class StateTable:
    """Live views of an engine's state: an array per field, with the match on its first axis."""

    columns: Mapping[str, np.ndarray]
    limits: Limits
    version: int
    migrations: Migrations = field(default_factory=dict)

    def read(self) -> State:
        """A copy of every field, and of the format's version."""
        state = {name: column.copy() for name, column in self.columns.items()}
        return {FORMAT_FIELD: np.full(len(state["outcome"]), self.version), **state}

    def checked(self, fields: Any, rows: int) -> State:
        """A user's `fields` as arrays of `rows` rows. Every value is within its limits, so kernels can trust it.

        An older format is migrated. The fields of seated players are left out, unless they are this table's.
        """
        if not isinstance(fields, Mapping):
            raise TypeError(f"a state must be a dict of arrays, not {fields!r:.80}")
        versions = np.unique(numeric_array("the format", fields.get(FORMAT_FIELD, self.version))).tolist()
        if len(versions) != 1 or versions[0] not in (*self.migrations, self.version):
            found = " and ".join(map(str, versions))
            raise ValueError(f"this state has format {found}, and this release reads formats up to {self.version}")
        for version in range(int(versions[0]), self.version):
            fields = self.migrations[version](fields)
        ignored = {FORMAT_FIELD, *POLICY_FIELDS} - self.columns.keys()
        return {name: self._checked_field(name, value, rows) for name, value in fields.items() if name not in ignored}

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
        return values.astype(column.dtype) if values.dtype == object else values
