"""Finding invalid actions in a flat array. Most have none, so a loop that vectorizes first asks whether any is."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel

_EXPONENT = np.uint32(0x7F800000)


@inlined
def _not_finite(value: Any) -> bool:
    """By its bits, since our arithmetic is compiled as if every number were finite."""
    return np.uint32(np.float32(value).view(np.uint32) & _EXPONENT) == _EXPONENT


@kernel
def first_not_finite(values: Any) -> int:
    """The index of the first NaN or infinity of a float32 array, or -1."""
    suspect = False
    for index in range(len(values)):
        suspect |= _not_finite(values[index])
    for index in range(len(values) if suspect else 0):
        if _not_finite(values[index]):
            return index
    return -1


@kernel
def first_bad_choice(values: Any, counts: Any) -> int:
    """The index of the first value outside `range(count)`, or -1. `counts` repeats along the array."""
    # As unsigned numbers, negative choices are too large.
    suspect = len(counts) > 1
    for index in range(0 if suspect else len(values)):
        suspect |= bool(np.uint64(values[index]) >= np.uint64(counts[0]))
    for first in range(0, len(values) if suspect else 0, len(counts)):
        for entry in range(len(counts)):
            if np.uint64(values[first + entry]) >= np.uint64(counts[entry]):
                return first + entry
    return -1
