"""A SplitMix64 random stream per match, kept in the `rng` field of its record."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined


@inlined
def uniform(match: Any, low: float, high: float) -> float:
    """The next number of this match's stream, from `low` up to `high`."""
    match.rng += np.uint64(0x9E3779B97F4A7C15)
    bits = match.rng
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return low + (high - low) * (float(np.int64(bits >> np.uint64(11))) * 2.0**-53)
