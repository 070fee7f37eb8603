"""How episodes begin: seeds, the matches that a reset chooses, and the user's start function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from soccer_envs.core.checks import one_of, whole_number
from soccer_envs.core.state import State, StateTable

Seed = int | Sequence[int] | None
# Takes a generator and a number of episodes, and returns state fields with a row for each.
StartFunction = Callable[[np.random.Generator, int], Mapping[str, Any]]


def match_seeds(seed: Seed, num_envs: int) -> np.ndarray:
    """A uint64 seed per match. Match i gets the same one in a batch of any size."""
    if isinstance(seed, list | tuple):
        if len(seed) != num_envs:
            raise ValueError(f"seed must be one number or a list of {num_envs}, not a list of {len(seed)}")
        return np.concatenate([match_seeds(each, 1) for each in seed])
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return np.random.SeedSequence(entropy).generate_state(num_envs, np.uint64)


def checked_reset_mask(mask: Any, num_envs: int) -> np.ndarray:
    """Which matches a reset restarts, as bools. None stands for all."""
    mask = np.ones(num_envs, bool) if mask is None else np.asarray(mask)
    if mask.dtype != np.bool_ or mask.shape != (num_envs,):
        raise ValueError(f"reset_mask must be bools of shape ({num_envs},), not {mask.dtype} of shape {mask.shape}")
    return mask


def draw_starts(function: StartFunction, table: StateTable, streams: np.ndarray) -> State:
    """Call a start function for the matches that have these random streams, and check what it returns.

    The generator follows from the streams alone, so a seed or a saved state fixes the starts too.
    """
    result = function(np.random.default_rng(streams.view(np.uint32)), len(streams))
    try:
        fields = table.checked(result, len(streams))
    except (TypeError, ValueError) as error:
        raise type(error)(f"the start function's result is refused: {error}") from None
    if np.any(fields.get("outcome", 0)):
        raise ValueError("the start function returned a finished match: its field 'outcome' must be 0")
    for name in result:
        if name.endswith("rng"):
            raise ValueError(f"the start function must leave out the field {name!r}, or later episodes would repeat")
    return fields


def checked_reset_options(options: Any, *more_keys: str) -> Mapping[str, Any]:
    """The options of a reset, if every key is one that takes effect."""
    if not isinstance(options, Mapping | None):
        raise TypeError(f"options must be a dict, not {options!r:.80}")
    for key in options or ():
        one_of("reset option", key, ("state", "reset_mask", *more_keys))
    return options or {}
