"""States as users see them: a dict of arrays, copied from and into a simulator's records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from soccer_envs.checks import numeric_array, one_of

FORMAT_FIELD = "format"

Limits = Mapping[str, tuple[Any, Any]]


def read_state(tables: Sequence[np.ndarray], version: int) -> dict[str, np.ndarray]:
    """Copy every field out of record arrays whose first axis is the match."""
    state = {name: column.copy() for name, column in _columns(tables).items()}
    return {FORMAT_FIELD: np.full(len(tables[0]), version), **state}


def write_state(tables: Sequence[np.ndarray], version: int, limits: Limits, fields: Mapping[str, Any]) -> None:
    """Write all of `fields`, or none if one is bad. `limits` bounds every field, so kernels can trust them."""
    columns = _columns(tables)
    checked = {}
    for name, value in fields.items():
        one_of("state field", name, [FORMAT_FIELD, *columns])
        values = numeric_array(f"state field {name!r}", value)
        if name != FORMAT_FIELD:
            checked[name] = _checked(name, values, columns[name], *limits[name])
        elif np.any(values != version):
            raise ValueError(f"this state has format {values.max()}, and this release reads format {version}")
    for name, values in checked.items():
        columns[name][...] = values


def _columns(tables: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {name: table[name] for table in tables for name in table.dtype.names or ()}


def _checked(name: str, values: np.ndarray, column: np.ndarray, low: Any, high: Any) -> np.ndarray:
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
