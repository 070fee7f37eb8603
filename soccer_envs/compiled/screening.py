"""Finding the first bad entry of a flat array, or -1. A sweep that vectorizes comes first, since most have none."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import kernel, part

_EXPONENT = np.uint32(0x7F800000)


@part
def _not_finite(value: Any) -> bool:
    """By its bits, since our arithmetic is compiled as if every number were finite."""
    return np.uint32(np.float32(value).view(np.uint32) & _EXPONENT) == _EXPONENT


@kernel
def first_not_finite(values: Any) -> int:
    suspect = False
    for index in range(len(values)):
        suspect |= _not_finite(values[index])
    for index in range(len(values) if suspect else 0):
        if _not_finite(values[index]):
            return index
    return -1


@kernel
def first_bad_choice(values: Any, counts: Any) -> int:
    """`counts` repeats along the array. A negative choice reads as a huge unsigned one."""
    suspect = len(counts) > 1
    for index in range(0 if suspect else len(values)):
        suspect |= bool(np.uint64(values[index]) >= np.uint64(counts[0]))
    for first in range(0, len(values) if suspect else 0, len(counts)):
        for entry in range(len(counts)):
            if np.uint64(values[first + entry]) >= np.uint64(counts[entry]):
                return first + entry
    return -1
