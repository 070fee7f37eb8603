"""The memory of any player, as a table with one row per seat, so that it can be cleared, moved and saved."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def state_leaves(state: Any) -> list[Any]:
    """What a state of `predict` holds in its nested tuples, lists and dicts."""
    leaves: list[Any] = []
    _mapped(leaves.append, state)
    return leaves


def _mapped(function: Callable[[Any], Any], state: Any) -> Any:
    if state is None:
        return None
    if isinstance(state, dict):
        return {key: _mapped(function, value) for key, value in state.items()}
    if isinstance(state, tuple | list):
        rebuild = getattr(state, "_make", type(state))  # A named tuple has `_make`.
        return rebuild([_mapped(function, value) for value in state])
    return function(state)


class MemoryLayout:
    """Converts between a player's own state and a float64 table (rows, width).

    `example` is one such state, made of NumPy arrays, and `row_axes` says which axis of each has the rows.
    """

    def __init__(self, example: Any, row_axes: list[int]) -> None:
        self._example, self._row_axes = example, row_axes
        pairs = zip(state_leaves(example), row_axes, strict=True)
        self._row_shapes = [np.moveaxis(leaf, axis, 0).shape[1:] for leaf, axis in pairs]
        self._edges = np.cumsum([0, *map(math.prod, self._row_shapes)])
        self.width = int(self._edges[-1])

    def to_table(self, state: Any) -> np.ndarray:
        arrays = [np.moveaxis(leaf, axis, 0) for leaf, axis in zip(state_leaves(state), self._row_axes, strict=True)]
        return np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1, dtype=np.float64)

    def from_table(self, table: np.ndarray) -> Any:
        parts = zip(np.hsplit(table, self._edges[1:-1]), self._row_shapes, self._row_axes, strict=True)
        arrays = (np.moveaxis(part.reshape(len(table), *shape), 0, axis) for part, shape, axis in parts)
        return _mapped(lambda leaf: next(arrays).astype(leaf.dtype, order="C"), self._example)


def find_layout(state: Any, rows: int, state_for: Callable[[int], Any]) -> MemoryLayout | None:
    """The layout of a state that was returned for `rows` rows, or None if it is not arrays with a row axis.

    Stable-Baselines3 does not fix that axis. If several have the right size, `state_for(rows + 1)` shows which grows.
    """
    leaves = state_leaves(state)
    if not leaves or not all(isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf" for leaf in leaves):
        return None
    candidates = [[axis for axis, size in enumerate(leaf.shape) if size == rows] for leaf in leaves]
    if any(len(axes) > 1 for axes in candidates):
        larger = state_leaves(state_for(rows + 1))
        if len(larger) != len(leaves):
            return None
        candidates = [[axis for axis in axes if leaf.shape[axis] > rows] for axes, leaf in zip(candidates, larger)]  # noqa: B905
    return MemoryLayout(state, [axes[0] for axes in candidates]) if all(candidates) else None
