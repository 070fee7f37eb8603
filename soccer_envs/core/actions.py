"""Checking users' actions, since compiled code trusts them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from soccer_envs.compiled.validation import first_bad_choice, first_not_finite
from soccer_envs.core.checks import numeric_array
from soccer_envs.core.trees import Layout, Tree, is_branch

_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class ActionCheck:
    """Checks the actions of some agents against their spaces, and gives contiguous int64 or finite float32 arrays.

    The agents are the last of the leading axes. With one agent, `leading` may leave that axis out.
    """

    def __init__(self, action_spaces: Mapping[str, Any]) -> None:
        self._name = _named("action", list(action_spaces))
        first = next(iter(action_spaces.values()))
        keys: list[Any] = list(first) if isinstance(first, spaces.Dict) else [None]
        self._leaves = {key: _LeafCheck(key, action_spaces) for key in keys}

    def __call__(self, actions: Any, leading: tuple[int, ...]) -> Tree:
        leaves = self._leaves
        if None in leaves:
            return leaves[None].check(actions, leading)
        if not is_branch(actions):
            raise TypeError(f"{self._name} must be a dict of {list(leaves)}, not {actions!r:.80}")
        if actions.keys() != leaves.keys():
            raise ValueError(f"{self._name} must have the keys {list(leaves)}, not {list(actions)}")
        return {key: leaf.check(actions[key], leading) for key, leaf in leaves.items()}


class _LeafCheck:
    """Checks one array of the actions: the entry `key` of a Dict, or with None the whole action."""

    def __init__(self, key: str | None, action_spaces: Mapping[str, Any]) -> None:
        members = [space if key is None else space[key] for space in action_spaces.values()]
        self._agents = list(action_spaces)
        self._what = "action" if key is None else f"action {key!r}"
        self._name = _named(self._what, self._agents)
        self._shape = Layout(members).leaves.shape
        self._counts = _choice_counts(members)
        self._dtype = np.dtype(np.float32 if self._counts is None else np.int64)

    def check(self, value: Any, leading: tuple[int, ...]) -> np.ndarray:
        given = numeric_array(self._name, value)
        if given.shape != leading + self._shape:
            raise ValueError(f"{self._name} must have shape {leading + self._shape}, not {given.shape}")
        # Any other layout, even a read-only one, would be compiled for anew.
        exact = given if given.dtype == self._dtype and given.flags.carray else self._converted(given)
        flat = exact.ravel()
        bad_index = first_not_finite(flat) if self._counts is None else first_bad_choice(flat, self._counts)
        if bad_index >= 0:
            raise self._refusal(given, bad_index, len(leading))
        return exact

    def _converted(self, given: np.ndarray) -> np.ndarray:
        """A copy in the dtype that kernels take. Invalid entries stay invalid, and valid ones stay valid."""
        if given.dtype.kind == "f" and self._counts is not None:
            given = np.where((np.abs(given) < 2**15) & (given == np.floor(given)), given, -1)
        elif given.dtype.kind == "f" and given.itemsize > 4:
            given = np.where(np.isinf(given), given, np.minimum(np.maximum(given, -_LARGEST_FLOAT), _LARGEST_FLOAT))
        return np.array(given, self._dtype, order="C")

    def _refusal(self, given: np.ndarray, bad_index: int, leading_axes: int) -> ValueError:
        place, counts = np.unravel_index(bad_index, given.shape), self._counts
        agent = self._agents[place[leading_axes - 1] if len(self._agents) > 1 else 0]
        allowed = "finite" if counts is None else f"a whole number from 0 to {counts[bad_index % len(counts)] - 1}"
        return ValueError(f"{self._what} of {agent} is out of range: {given[place]} is not {allowed}")


def _named(what: str, agents: list[str]) -> str:
    return f"{what} of {agents[0]}" if len(agents) == 1 else what


def _choice_counts(members: list[Any]) -> np.ndarray | None:
    """How many choices each entry of one match has, or one number if they are the same. None for real numbers."""
    if isinstance(members[0], spaces.Box):
        return None
    counts = np.array(
        [each.n if isinstance(each, spaces.Discrete) else each.nvec for each in members], np.int64
    ).ravel()
    return counts[:1] if np.all(counts == counts[0]) else counts
