"""The memory of any player, as a table with one row per seat, so that it can be cleared, moved and saved."""

import math
import sys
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

    `example` is one such state, of NumPy arrays or torch tensors. `row_axes` says which axis of each has the rows.
    """

    def __init__(self, example: Any, row_axes: list[int]) -> None:
        self._example, self._row_axes = example, row_axes
        self._row_shapes = self._row_shapes_of(state_leaves(example))
        self._edges = np.cumsum([0, *map(math.prod, self._row_shapes)])
        self.width = int(self._edges[-1])

    def fits(self, state: Any) -> bool:
        """Whether `state` is laid out as the example is. A history that grows is not."""
        leaves = state_leaves(state)
        return len(leaves) == len(self._row_axes) and self._row_shapes_of(leaves) == self._row_shapes

    def _row_shapes_of(self, leaves: list[Any]) -> list[tuple[int, ...]]:
        shapes = [tuple(np.shape(leaf)) for leaf in leaves]
        return [shape[:axis] + shape[axis + 1 :] for shape, axis in zip(shapes, self._row_axes, strict=True)]

    def to_table(self, state: Any) -> np.ndarray:
        leaves = [leaf.cpu().double().numpy(force=True) if _is_tensor(leaf) else leaf for leaf in state_leaves(state)]
        arrays = [np.moveaxis(leaf, axis, 0) for leaf, axis in zip(leaves, self._row_axes, strict=True)]
        return np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1, dtype=np.float64)

    def from_table(self, table: np.ndarray) -> Any:
        parts = zip(np.hsplit(table, self._edges[1:-1]), self._row_shapes, self._row_axes, strict=True)
        arrays = (np.moveaxis(part.reshape(len(table), *shape), 0, axis) for part, shape, axis in parts)
        return _mapped(lambda leaf: _like(leaf, next(arrays)), self._example)


def _is_tensor(leaf: Any) -> bool:
    return "torch" in sys.modules and isinstance(leaf, sys.modules["torch"].Tensor)


def _is_array(leaf: Any) -> bool:
    return (isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf") or _is_tensor(leaf)


def _like(leaf: Any, values: np.ndarray) -> Any:
    """`values` with the type, dtype and device of `leaf`."""
    return leaf.new_tensor(np.ascontiguousarray(values)) if _is_tensor(leaf) else values.astype(leaf.dtype, order="C")


def find_layout(state: Any, rows: int, state_for: Callable[[int], Any]) -> MemoryLayout | None:
    """The layout of a state that was returned for `rows` rows, or None if it is not arrays with a row axis.

    Stable-Baselines3 does not fix that axis. If several have the right size, `state_for(rows + 1)` shows which grows.
    """
    leaves = state_leaves(state)
    if not leaves or not all(map(_is_array, leaves)):
        return None
    candidates = [[axis for axis, size in enumerate(leaf.shape) if size == rows] for leaf in leaves]
    if any(len(axes) > 1 for axes in candidates):
        larger = state_leaves(state_for(rows + 1))
        if len(larger) != len(leaves):
            return None
        candidates = [[axis for axis in axes if leaf.shape[axis] == rows + 1] for axes, leaf in zip(candidates, larger)]  # noqa: B905
    return MemoryLayout(state, [axes[0] for axes in candidates]) if all(candidates) else None
