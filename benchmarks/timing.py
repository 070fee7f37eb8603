"""How rates are measured."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

import soccer_envs

TWOS, HFO = "soccer/soccer_twos-v0", "soccer/hfo-v0"


def calls_per_second(call: Callable[[], Any], seconds: float, warm_up: int = 3) -> float:
    """The median of five windows."""
    for _ in range(warm_up):
        call()
    rates = []
    for _ in range(5):
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds / 5:
            call()
            calls += 1
        rates.append(calls / elapsed)
    return float(np.median(rates))


def speed_up(base: Callable[[], Any], other: Callable[[], Any], seconds: float) -> float:
    """The median of 21 ratios. The two take turns, since a shared host's speed drifts by the second."""
    ratios = []
    for _ in range(21):
        base_rate, other_rate = (calls_per_second(call, seconds / 6, warm_up=1) for call in (base, other))
        ratios.append(other_rate / base_rate)
    return float(np.median(ratios))


def cycling(step: Callable[[Any], Any], actions: Sequence[Any]) -> Callable[[], Any]:
    """Actions are drawn beforehand, so that only the env is timed."""
    upcoming = itertools.cycle(actions)
    return lambda: step(next(upcoming))


def random_actions(batch: soccer_envs.Batch, rng: np.random.Generator) -> Any:
    def draw(zeros: np.ndarray, space: Any) -> np.ndarray:
        if isinstance(space, spaces.Box):
            return rng.uniform(-1, 1, zeros.shape).astype(np.float32)
        return rng.integers(0, space.n if isinstance(space, spaces.Discrete) else space.nvec, zeros.shape)

    zeros, space = batch.zero_actions(), batch.game.action_spaces[batch.agents[0]]
    return {key: draw(zeros[key], space[key]) for key in zeros} if isinstance(zeros, dict) else draw(zeros, space)
