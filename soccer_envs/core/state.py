"""States as users see them: a dict of arrays, copied from and into a simulator's records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from soccer_envs.core.checks import numeric_array, one_of

FORMAT_FIELD = "format"

Limits = Mapping[str, tuple[Any, Any]]


def columns_of(*tables: np.ndarray) -> dict[str, np.ndarray]:
    """Views of every field of record arrays whose first axis is the match."""
    return {name: table[name] for table in tables for name in table.dtype.names or ()}


def read_state(columns: Mapping[str, np.ndarray], version: int) -> dict[str, np.ndarray]:
    state = {name: column.copy() for name, column in columns.items()}
    return {FORMAT_FIELD: np.full(len(state["outcome"]), version), **state}


def write_state(columns: Mapping[str, np.ndarray], version: int, limits: Limits, fields: Mapping[str, Any]) -> None:
    """Write all of `fields`, or none if one is bad. `limits` bounds every field, so kernels can trust them."""
    if FORMAT_FIELD in fields and np.any((given := numeric_array("the format", fields[FORMAT_FIELD])) != version):
        raise ValueError(f"this state has format {given.max()}, and this release reads format {version}")
    others = {name: value for name, value in fields.items() if name != FORMAT_FIELD}
    for name, values in checked_fields(columns, limits, others).items():
        columns[name][...] = values


def checked_fields(
    columns: Mapping[str, np.ndarray], limits: Limits, fields: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    return {
        name: _checked(name, value, columns[one_of("state field", name, columns)], *limits[name])
        for name, value in fields.items()
    }


def _checked(name: str, value: Any, column: np.ndarray, low: Any, high: Any) -> np.ndarray:
    values = numeric_array(f"state field {name!r}", value)
    if column.dtype == np.uint64 and values.dtype.kind == "f":
        # NumPy reads a list of large integers, as JSON gives, as rounded floats.
        values = np.array(value, object)
        if not all(isinstance(each, int | np.integer) for each in values.flat):
            raise ValueError(f"state field {name!r} must hold integers: floats round it")
    if len(column) == 1 and values.shape == column.shape[1:]:
        values = values[None]
    if values.shape != column.shape:
        raise ValueError(f"state field {name!r} must have shape {column.shape}, not {values.shape}")
    if values.dtype == np.bool_:
        values = values.astype(np.uint8)
    outside = ~((values >= low) & (values <= high))
    if outside.any():
        raise ValueError(f"state field {name!r} must lie between {low} and {high}, but holds {values[outside][0]}")
    if column.dtype.kind != "f" and np.any(values % 1):
        raise ValueError(f"state field {name!r} must hold whole numbers")
    return values
