"""Plane geometry. `sincos` is several times faster than the C library, and good to 1e-14."""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined

_STEPS = 256
_STEP = 2 * math.pi / _STEPS
_SIN = np.sin(_STEP * np.arange(_STEPS)).round(16)
_COS = np.roll(_SIN, -_STEPS // 4)


@inlined
def sincos(angle: float) -> tuple[float, float]:
    """The sine and the cosine of an angle in radians."""
    steps = np.rint(angle * (1 / _STEP))
    rest = angle - steps * _STEP
    squared = rest * rest
    sin = rest * (1 + squared * (-1 / 6 + squared * (1 / 120)))
    cos = 1 + squared * (-1 / 2 + squared * (1 / 24))
    index = np.uint64(np.int64(steps) & (_STEPS - 1))
    return _SIN[index] * cos + _COS[index] * sin, _COS[index] * cos - _SIN[index] * sin


@inlined
def wrapped(angle: float, full_turn: float) -> float:
    """The same angle within half a turn of zero. `full_turn` gives the unit: 360 for degrees."""
    return angle - full_turn * np.rint(angle * (1 / full_turn))


@inlined
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inlined
def squared_distance(a: Any, b: Any) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2


@inlined
def distance_between(a: Any, b: Any) -> float:
    return math.sqrt(squared_distance(a, b))


@inlined
def unit(x: float, y: float) -> tuple[float, float, float]:
    """The direction and the length of a vector. A zero vector points along x."""
    size = length(x, y)
    return (x * (1 / size), y * (1 / size), size) if size > 1e-150 else (1.0, 0.0, size)


@inlined
def in_frame(axis_x: float, axis_y: float, x: float, y: float) -> tuple[float, float]:
    """The components of (x, y) along a unit axis, and at a right angle to it."""
    return x * axis_x + y * axis_y, y * axis_x - x * axis_y
