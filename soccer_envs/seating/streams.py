"""A random stream per seat, so that a policy's draws belong to the match and are saved with it."""

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import kernel
from soccer_envs.compiled.streams import uniform

# A uint64 as the record that `uniform` takes. Without the second name, Numba would treat every other record that
# has an `rng` as a subtype of this one, and warn.
STREAM = np.dtype({"names": ["rng", "seat_rng"], "formats": ["u8", "u8"], "offsets": [0, 0]})


def seeded_streams(seed: int | None, shape: tuple[int, ...]) -> np.ndarray:
    """A uint64 per seat. They differ from the streams that the same seed gives to the matches."""
    return np.random.SeedSequence(seed, spawn_key=(1,)).generate_state(math.prod(shape), np.uint64).reshape(shape)


class SeatStreams:
    """Draws row i from the stream `streams.flat[seats[i]]`, and advances that stream in place."""

    def __init__(self, streams: np.ndarray, seats: np.ndarray) -> None:
        self._streams, self._seats = streams, seats

    def random(self, size: tuple[int, int]) -> np.ndarray:
        return self._draw(size[1], False)

    def gumbel(self, *, size: tuple[int, int]) -> np.ndarray:
        return self._draw(size[1], True)

    @contextlib.contextmanager
    def as_global_generators(self) -> Iterator[None]:
        """Seed NumPy's and torch's global generators, which others' models draw from, and restore them afterwards."""
        seed = int(self.random((len(self._seats), 1)).sum() % 1 * 2**32)
        torch = sys.modules.get("torch")
        with contextlib.ExitStack() as restore:
            restore.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
            np.random.seed(seed)  # noqa: NPY002
            if torch is not None:
                restore.callback(torch.set_rng_state, torch.get_rng_state())
                torch.default_generator.manual_seed(seed)
            yield

    def _draw(self, columns: int, gumbel: bool) -> np.ndarray:
        draws = np.empty((len(self._seats), columns))
        _fill(self._streams.ravel().view(STREAM), self._seats, gumbel, draws)
        return draws


@kernel
def _fill(streams: Any, seats: Any, gumbel: bool, draws: Any) -> None:
    for row in range(len(seats)):
        for column in range(draws.shape[1]):
            value = uniform(streams[seats[row]], 0.0, 1.0)
            draws[row, column] = -math.log(-math.log(max(value, 1e-300))) if gumbel else value
