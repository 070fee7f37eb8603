"""Memory for a step's large results. Fresh pages cost more to touch than a match costs to simulate."""

import mmap
import weakref
from collections import deque
from typing import Any

import numpy as np

# The C allocator reuses smaller blocks by itself.
_LARGE = 2**17
# Clearing less than this is quicker than asking the system for pages.
_WORTH_MAPPING = 2**20
_BLOCKS_KEPT = 6


class Recycler:
    """Hands out uninitialised arrays of one shape. Memory is used again once no array or view refers to it."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = int(np.prod(shape)) * dtype.itemsize
        self._blocks: deque[tuple[memoryview, weakref.ref]] = deque(maxlen=_BLOCKS_KEPT)

    def empty(self) -> np.ndarray:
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

    def mostly_zeros(self) -> np.ndarray:
        """Zeros for an array of which few rows will be written: the rest is never touched."""
        if self._bytes < _WORTH_MAPPING:
            zeros = self.empty()
            zeros.fill(0)
            return zeros
        return np.frombuffer(mmap.mmap(-1, self._bytes, access=mmap.ACCESS_COPY), self._dtype).reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype)
