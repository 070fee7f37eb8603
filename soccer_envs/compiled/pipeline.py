"""Running the stages of a step over the matches of a batch, on one thread or several."""

import functools
import os
import time
import timeit
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from numba._dispatcher import compute_fingerprint

from soccer_envs.compiled.board import follow, lead, make_board
from soccer_envs.compiled.intrinsics import address_of

MAX_THREADS = 256
# Waking a thread takes as long as stepping hundreds of matches, and a virtual machine often wakes it on the caller's
# own core. So where the pause between two steps is this short, or this share of a step, the helpers stay awake.
_SHORT_PAUSE_SECONDS, _SHORT_PAUSE_SHARE = 500e-6, 0.25
_LONGEST_VIGIL_SECONDS = 0.02


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pipeline:
    """A stage is a kernel `stage(start, stop, *arguments)` that touches only those matches, and cannot raise.

    `run` does it at once. But where `gathers` is true, the stages that are run inside `with pipeline:` wait for the
    end of that block, and then each chunk of matches goes through all of them while it is in one core's cache.
    """

    def __init__(self, matches: int, threads: int = 1, chunk: int | None = None) -> None:
        self.matches, self._threads, self._chunk = matches, threads, chunk
        self._busy_cores = min(threads, available_cores())
        self.gathers = chunk is not None
        self._board = make_board(matches, threads, chunk or matches)
        self._stages: list[Any] | None = None
        self._arguments: list[tuple[Any, ...]] = []
        self._addresses: dict[Any, tuple[int, ...]] = {}
        self._helpers: dict[tuple[int, int], Future] = {}
        self._ended_at = self._step_seconds = 0.0

    def run(self, stage: Any, *arguments: Any) -> None:
        if self._stages is None:
            stage(0, self.matches, *arguments)
        else:
            self._stages.append(stage)
            self._arguments.append(arguments)

    def __enter__(self) -> None:
        if self.gathers:
            self._stages, self._arguments = [], []

    def __exit__(self, error: object, *_: object) -> None:
        if self._stages is None:
            return
        stages, self._stages, arguments, self._arguments = tuple(self._stages), None, tuple(self._arguments), []
        if error is not None:
            return
        # The fingerprint stands for the arguments' types, as in Numba's own dispatch.
        key = stages, compute_fingerprint(arguments)
        if key not in self._addresses:
            self._addresses[key] = tuple(map(address_of, stages, arguments))
        started_at = time.perf_counter()
        self._wake_helpers(pause=started_at - self._ended_at)
        lead(self._board, (self._addresses[key], arguments))
        self._ended_at = time.perf_counter()
        self._step_seconds = self._ended_at - started_at

    def _wake_helpers(self, pause: float) -> None:
        short = min(max(_SHORT_PAUSE_SECONDS, _SHORT_PAUSE_SHARE * self._step_seconds), _LONGEST_VIGIL_SECONDS)
        process, vigil = os.getpid(), short if pause < short else 0.0
        for thread in range(1, self._busy_cores):
            helper = self._helpers.get((process, thread))
            if helper is None or helper.done():
                patience = int(vigil * _looks_per_second())
                self._helpers[process, thread] = _pool(process).submit(follow, self._board, thread, patience)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.matches, self._threads, self._chunk)


@functools.cache
def _looks_per_second() -> float:
    """Compiled code has no clock, so it counts."""
    board, looks = make_board(1, 1, 1), 500
    return looks / min(timeit.repeat(lambda: follow(board, 0, looks), number=1, repeat=3))


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, since threads do not survive a fork. Numba's own pools are unsafe
    # either after a fork or when several threads call them.
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="soccer_envs")
