"""How rates are measured."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

import soccer_envs

TWOS, HFO = "soccer/soccer_twos-v0", "soccer/hfo-v0"


def calls_per_second(call: Callable[[], Any], seconds: float) -> float:
    """How often `call` runs per second, timed for about that long after one untimed call."""
    call()
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        call()
        calls += 1
    return calls / elapsed


def cycling(step: Callable[[Any], Any], actions: Sequence[Any]) -> Callable[[], Any]:
    """Actions are drawn beforehand, so that only the env is timed."""
    upcoming = itertools.cycle(actions)
    return lambda: step(next(upcoming))


def random_actions(batch: soccer_envs.Batch, rng: np.random.Generator) -> Any:
    """One step's actions, for a batch whose agents all have the same action space."""

    def draw(zeros: np.ndarray, space: Any) -> np.ndarray:
        if isinstance(space, spaces.Box):
            return rng.uniform(-1, 1, zeros.shape).astype(np.float32)
        return rng.integers(0, space.n if isinstance(space, spaces.Discrete) else space.nvec, zeros.shape)

    zeros, space = batch.zero_actions(), batch.game.action_spaces[batch.agents[0]]
    return {key: draw(zeros[key], space[key]) for key in zeros} if isinstance(zeros, dict) else draw(zeros, space)
