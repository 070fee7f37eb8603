"""Memory for a step's observations. It is reused, since a fresh page costs as much as a match's step."""

import mmap
import weakref
from collections import deque
from typing import Any

import numpy as np

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.compiled.stages import as_rows, clear_all, clear_rows, copy_rows

# The C allocator reuses smaller blocks by itself.
_LARGE = 2**17
# Untouched pages are zero for free. But a page fault costs as much as clearing dozens of pages, and handing pages back
# stalls the other threads, so mapping pays only for large arrays of which a match fills a page or more.
_WORTH_MAPPING = 2**24
_PAGE = 4096
_BLOCKS_KEPT = 6


class OwnArrays:
    """Arrays that are the caller's own. Memory is used again once no array or view refers to it."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, pipeline: Pipeline) -> None:
        self._shape, self._dtype, self._pipeline = shape, dtype, pipeline
        self._bytes = int(np.prod(shape)) * dtype.itemsize
        self._blocks: deque[tuple[memoryview, weakref.ref]] = deque(maxlen=_BLOCKS_KEPT)

    def empty(self) -> np.ndarray:
        """As `np.empty`."""
        if self._bytes < _LARGE:
            return np.empty(self._shape, self._dtype)
        for index, (block, user) in enumerate(self._blocks):  # noqa: B007
            if user() is None:
                del self._blocks[index]
                break
        else:
            block = np.empty(self._bytes, np.uint8).data
        # Every view of `whole` keeps it alive.
        whole = np.frombuffer(block, self._dtype)
        self._blocks.append((block, weakref.ref(whole)))
        return whole.reshape(self._shape)

    def copy_of_rows(self, latest: np.ndarray, chosen: np.ndarray | None) -> np.ndarray:
        """A copy of the rows of `latest` where `chosen` is not 0, with zeros elsewhere. None chooses no row."""
        kept = self._zeros(chosen)
        if chosen is not None:
            self._pipeline.run(copy_rows, chosen, as_rows(latest), as_rows(kept))
        return kept

    def _zeros(self, to_be_written: np.ndarray | None) -> np.ndarray:
        if self._bytes < _LARGE:
            return np.zeros(self._shape, self._dtype)
        if self._bytes >= max(_WORTH_MAPPING, _PAGE * self._shape[0]):
            pages = mmap.mmap(-1, self._bytes, access=mmap.ACCESS_COPY)
            return np.frombuffer(pages, self._dtype).reshape(self._shape)
        zeros = self.empty()
        self._pipeline.run(clear_all, as_rows(zeros))
        return zeros

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_blocks": deque(maxlen=_BLOCKS_KEPT)}


class SharedArrays(OwnArrays):
    """For `copy=False`: each call gives the array of the call before."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, pipeline: Pipeline) -> None:
        super().__init__(shape, dtype, pipeline)
        self._latest, self._kept = np.zeros(shape, dtype), np.zeros(shape, dtype)
        self._written: np.ndarray | None = None

    def empty(self) -> np.ndarray:
        return self._latest

    def _zeros(self, to_be_written: np.ndarray | None) -> np.ndarray:
        if self._written is not None:
            self._pipeline.run(clear_rows, self._written, as_rows(self._kept))
        self._written = to_be_written
        return self._kept
