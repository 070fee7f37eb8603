"""What a real engine cannot do, and how it fails."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from soccer_envs.core.engine import Engine

START_SECONDS = 60.0


class RealEngine(Engine):
    name: str
    # Its matches cost processes.
    max_matches: int

    def __init__(self, num_envs: int) -> None:
        if num_envs > self.max_matches:
            raise ValueError(f"num_envs must be at most {self.max_matches} on {self.name}, not {num_envs:,}")
        self._rng = np.random.default_rng()
        # Per match: whether the engine is in mid-episode, and whether the episode that we show is over.
        self._under_way, self._over = np.zeros((2, num_envs), bool)

    @abstractmethod
    def close(self) -> None:
        """End the engine. The next `reset` starts it again."""

    @contextlib.contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """After any error, Ctrl-C too, the engine's answers would no longer match our requests."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _refuse_state(self) -> NoReturn:
        raise ValueError(
            f"{self.name} neither shows nor takes its state, so it has no get_state, set_state or pictures"
        )

    def get_state(self) -> dict[str, np.ndarray]:
        self._refuse_state()

    def set_state(self, fields: Mapping[str, Any], obs: Any) -> None:
        self._refuse_state()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"an env on {self.name} cannot be copied or pickled: make one in each process")
