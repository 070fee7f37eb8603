"""The stages of a step that are the same for every game and backend."""

from typing import Any

import numpy as np

from soccer_envs.compiled.intrinsics import prefetch
from soccer_envs.compiled.jit import kernel, part

_CACHE_LINE = 64


@part
def span(start: int, stop: int) -> Any:
    """Unsigned, which spares Numba's test for negative indices."""
    return range(np.uint64(start), np.uint64(stop))


@part
def warm_up(array: Any, piece: int, pieces: int) -> None:
    """Fetch a piece of an array that the next stage will write. Spread over the physics, that takes no time."""
    lines = array.size * array.itemsize // (_CACHE_LINE * pieces) + 1
    for line in range(piece * lines, (piece + 1) * lines):
        prefetch(array, line * _CACHE_LINE)


@kernel
def settle(start: int, stop: int, outcome: Any, time_outcome: int, tally: Any, terminated: Any, truncated: Any) -> None:
    for match in span(start, stop):
        truncated[match] = outcome[match] == time_outcome
        terminated[match] = (outcome[match] != 0) & (outcome[match] != time_outcome)
    for match in span(start, stop):
        if outcome[match]:
            tally[match, outcome[match]] += 1


@kernel
def weigh(start: int, stop: int, events: Any, weights: Any, rewards: Any) -> None:
    """NumPy is slow over short axes, and a matrix product would wake BLAS's threads."""
    for agent in range(events.shape[1]):
        for match in span(start, stop):
            total = np.float32(0)
            for event in range(events.shape[2]):
                total += weights[agent, event] * events[match, agent, event]
            rewards[match, agent] = total


@kernel
def clear_rows(start: int, stop: int, chosen: Any, rows: Any) -> None:
    for match in span(start, stop):
        if chosen[match]:
            for index in range(rows.shape[1]):
                rows[match, index] = 0


@kernel
def copy_rows(start: int, stop: int, chosen: Any, source: Any, target: Any) -> None:
    for match in span(start, stop):
        if chosen[match]:
            for index in range(target.shape[1]):
                target[match, index] = source[match, index]


@kernel
def clear_all(start: int, stop: int, rows: Any) -> None:
    for match in span(start, stop):
        for index in range(rows.shape[1]):
            rows[match, index] = 0


def as_rows(array: np.ndarray) -> np.ndarray:
    """A view with one flat row per match."""
    return array.reshape(len(array), array.size // len(array))
