"""Observations and actions are arrays, or dicts of arrays. These helpers treat both alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

Tree = Any


def is_branch(tree: Any) -> bool:
    """Whether this is a dict and not a leaf. The usual types are tested first, since `Mapping` is slow to test."""
    return type(tree) is dict or (type(tree) is not np.ndarray and isinstance(tree, Mapping))


def tree_map(function: Callable[..., Any], first: Any, *rest: Any) -> Tree:
    """Apply `function` leaf by leaf. The first tree, which may be a space, gives the keys."""
    if not is_branch(first):
        return function(first, *rest)
    if not rest:
        return {key: function(leaf) for key, leaf in first.items()}
    return {key: function(leaf, *(tree[key] for tree in rest)) for key, leaf in first.items()}


class Layout:
    """The arrays that hold the values of several spaces, each padded at its end to the largest."""

    def __init__(self, members: Iterable[spaces.Space]) -> None:
        self.leaves = tree_map(_largest, *members)

    def zeros(self, *leading: int) -> Tree:
        return tree_map(lambda leaf: np.zeros(leading + leaf.shape, leaf.dtype), self.leaves)


def _largest(*members: spaces.Space) -> np.ndarray:
    shape = tuple(map(max, zip(*(member.shape or () for member in members), strict=True)))
    return np.zeros(shape, members[0].dtype)


def unpadding_slices(space: spaces.Space) -> Tree:
    """For each array of a space, the slices that cut a batch's zero padding off its last axes."""
    return tree_map(lambda leaf: tuple(slice(size) for size in leaf.shape), space)


def take(tree: Tree, index: tuple[Any, ...], slices: Tree) -> Tree:
    """`tree[index]`, less the padding that lies outside `slices`."""
    if isinstance(slices, tuple):
        return tree[index + slices]
    return {key: tree[key][index + leaf] for key, leaf in slices.items()}


def put(tree: Tree, index: tuple[Any, ...], slices: Tree, values: Tree) -> None:
    """Write `values` to the part of `tree` that `take` reads."""
    if isinstance(slices, tuple):
        tree[index + slices] = values
    else:
        for key, leaf in slices.items():
            tree[key][index + leaf] = values[key]


def stacked(values: Sequence[Any], slices: Tree, leading: tuple[int, ...]) -> Tree:
    """Join actions that each fill `slices` into arrays with these leading axes."""
    if isinstance(slices, dict):
        for value in values:
            if not is_branch(value) or value.keys() != slices.keys():
                raise ValueError(f"every action must be a dict with the keys {list(slices)}")
        return {key: stacked([value[key] for value in values], leaf, leading) for key, leaf in slices.items()}
    array = np.array(values)
    shape = tuple([axis.stop for axis in slices])
    if array.shape[1:] != shape or array.dtype.kind not in "biuf":
        raise ValueError(f"every action must be numbers of shape {shape}, not {array.dtype} of shape {array.shape[1:]}")
    return array.reshape(leading + shape)
