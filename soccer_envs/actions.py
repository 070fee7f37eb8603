"""The gate between users' actions and compiled code."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from soccer_envs.checks import numeric_array
from soccer_envs.trees import Layout, Tree, tree_map

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class ActionCheck:
    """Checks the actions of some agents against their spaces, and gives contiguous int64 or finite float32 arrays.

    The agents are the last of the leading axes. With one agent, `leading` may leave that axis out.
    """

    def __init__(self, action_spaces: Mapping[str, spaces.Space]) -> None:
        self.agents = list(action_spaces)
        members = list(action_spaces.values())
        self._shapes = tree_map(np.shape, Layout(members).leaves)
        self._counts = tree_map(_choice_counts, *members)

    def __call__(self, actions: Any, leading: tuple[int, ...]) -> Tree:
        if isinstance(self._shapes, tuple):
            return self._leaf("action", actions, leading, self._shapes, self._counts)
        if not isinstance(actions, Mapping):
            raise TypeError(f"{self._named('action')} must be a dict of {list(self._shapes)}, not {actions!r:.80}")
        if actions.keys() != self._shapes.keys():
            raise ValueError(f"{self._named('action')} must have the keys {list(self._shapes)}, not {list(actions)}")
        return {
            key: self._leaf(f"action {key!r}", actions[key], leading, shape, self._counts[key])
            for key, shape in self._shapes.items()
        }

    def _named(self, name: str) -> str:
        return f"{name} of {self.agents[0]}" if len(self.agents) == 1 else name

    def _leaf(
        self, name: str, value: Any, leading: tuple[int, ...], shape: tuple[int, ...], counts: np.ndarray | None
    ) -> np.ndarray:
        given = numeric_array(self._named(name), value)
        if given.shape != leading + shape:
            raise ValueError(f"{self._named(name)} must have shape {leading + shape}, not {given.shape}")
        if counts is None:
            good = np.isfinite(given)
            if np.count_nonzero(good) != good.size:
                raise self._refusal(name, given, good, len(leading), counts)
            narrowed = given.clip(-_LARGEST_FLOAT, _LARGEST_FLOAT) if given.dtype == np.float64 else given
            return _for_kernels(narrowed, np.float32)
        if given.dtype.kind == "f":
            good = (given >= 0) & (given < counts) & (given == np.floor(given))
        else:
            # A negative number reads as a huge unsigned one.
            good = given.astype(np.int64, copy=False).view(np.uint64) < counts
        if np.count_nonzero(good) != good.size:
            raise self._refusal(name, given, good, len(leading), counts)
        return _for_kernels(given, np.int64)

    def _refusal(
        self, name: str, given: np.ndarray, good: np.ndarray, leading_axes: int, counts: np.ndarray | None
    ) -> ValueError:
        place = tuple(np.argwhere(~good)[0])
        agent = self.agents[place[leading_axes - 1] if len(self.agents) > 1 else 0]
        allowed = "finite"
        if counts is not None:
            allowed = f"a whole number from 0 to {int(np.broadcast_to(counts, given.shape)[place]) - 1}"
        return ValueError(f"{name} of {agent} is out of range: {given[place]} is not {allowed}")


def _choice_counts(*members: Any) -> np.ndarray | None:
    """How many choices each entry has, per agent if they differ. None for real numbers."""
    if isinstance(members[0], spaces.Box):
        return None
    counts = np.array([each.n if isinstance(each, spaces.Discrete) else each.nvec for each in members], np.uint64)
    # Comparing with one number is much faster than broadcasting over a short axis.
    if np.all(counts == counts.flat[0]):
        return np.array(counts.flat[0])
    return counts if len(members) > 1 else counts[0]


def _for_kernels(array: np.ndarray, dtype: type) -> np.ndarray:
    # Any other layout, even a read-only one, would be compiled for anew.
    return array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")
