"""The stages of a step that are the same for every game and backend."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel, prefetch

_CACHE_LINE = 64
# The entries of a state vector are clipped to this size. Play keeps them near 1.
STATE_BOUND = 10.0


@inlined
def span(start: int, stop: int) -> Any:
    """`range(start, stop)` in unsigned numbers, which spares Numba's test for negative indices."""
    return range(np.uint64(start), np.uint64(stop))


@inlined
def prefetch_piece(array: Any, piece: int, pieces: int) -> None:
    """Start loading one of `pieces` equal pieces of an array into the processor's cache, ahead of a write."""
    lines = array.size * array.itemsize // (_CACHE_LINE * pieces) + 1
    for line in range(piece * lines, (piece + 1) * lines):
        prefetch(array, line * _CACHE_LINE)


@inlined
def append_scaled(row: Any, at: int, value: Any, unit: float) -> int:
    """Write `value` in this unit as entry `at` of a state vector, and return the next index."""
    row[np.uint64(at)] = min(max(value * (1 / unit), -STATE_BOUND), STATE_BOUND)
    return at + 1


@kernel
def record_outcomes(
    start: int, stop: int, outcome: Any, time_outcome: int, tally: Any, terminated: Any, truncated: Any
) -> None:
    """Fill `terminated` and `truncated`, and count each finished match's outcome in `tally`."""
    for match in span(start, stop):
        truncated[match] = outcome[match] == time_outcome
        terminated[match] = (outcome[match] != 0) & (outcome[match] != time_outcome)
    for match in span(start, stop):
        if outcome[match]:
            tally[match, outcome[match]] += 1


@kernel
def weigh(start: int, stop: int, events: Any, weights: Any, rewards: Any) -> None:
    """Each agent's weighted sum of events. NumPy is slow over such short axes."""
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
