"""The base class of the bridges to Unity and to the HFO server."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from soccer_envs.core.engine import Engine

START_SECONDS = 60.0


class RealEngine(Engine):
    """An engine in other processes. Subclasses set `name`, for error messages, and `max_matches`."""

    name: str
    max_matches: int

    def __init__(self, num_envs: int) -> None:
        if num_envs > self.max_matches:
            raise ValueError(f"num_envs must be at most {self.max_matches} on {self.name}, not {num_envs:,}")
        self._rng = np.random.default_rng()
        # Per match: whether a step of the engine's current episode has been played.
        self._mid_episode = np.zeros(num_envs, bool)
        # Per match: whether its episode has ended and `restart` is still to come. The engine itself has moved on.
        self._finished = np.zeros(num_envs, bool)

    @abstractmethod
    def close(self) -> None:
        """End the engine. The next `reset` starts it again."""

    @contextlib.contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """Close the engine on any exception, Ctrl-C too, since its answers would no longer match our requests."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"an env on {self.name} cannot be copied or pickled: make one in each process")
