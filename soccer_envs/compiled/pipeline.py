"""Running the stages of a step over the matches of a batch, on one thread or several."""

import contextlib
import os
import queue
import threading
import time
from typing import Any

from numba._dispatcher import compute_fingerprint

from soccer_envs.compiled.board import asleep_cells, follow, lead, make_board
from soccer_envs.compiled.intrinsics import address_of

MAX_THREADS = 256
# Waking a thread takes as long as stepping hundreds of matches, and a virtual machine often wakes it on the caller's
# own core. So where the pause between two steps is this short, or this share of a step, the helpers stay awake.
_SHORT_PAUSE_SECONDS, _SHORT_PAUSE_SHARE = 500e-6, 0.25
_LONGEST_VIGIL_SECONDS = 0.02
_LONGEST_SLEEP_SECONDS = 1.0
# By stages and types. Looking one up takes the compiler's lock, which a fork would leave held, so it is done once.
_addresses: dict[Any, tuple[int, ...]] = {}


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Helper(threading.Thread):
    """Each waking says how long to stay awake. The thread ends when it has had none for a while."""

    def __init__(self, board: Any, thread: int) -> None:
        super().__init__(name="soccer_envs", daemon=True)
        self._place = board, thread
        self.wakings: queue.SimpleQueue[int] = queue.SimpleQueue()

    def run(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                follow(*self._place, self.wakings.get(timeout=_LONGEST_SLEEP_SECONDS))


class Pipeline:
    """A stage is a kernel `stage(start, stop, *arguments)` that touches only those matches, and cannot raise.

    `run` does it at once. But where `gathers` is true, the stages that are run inside `with pipeline:` wait for the
    end of that block, and then each chunk of matches goes through all of them while it is in one core's cache.
    """

    def __init__(self, matches: int, threads: int = 1, chunk: int | None = None) -> None:
        self.matches, self._threads, self._chunk = matches, threads, chunk
        self._busy_cores = min(threads, available_cores())
        self.gathers = chunk is not None
        self._arguments: list[tuple[Any, ...]] = []
        self._ended_at = self._step_seconds = 0.0
        self.renew()

    def renew(self) -> None:
        """Forget a step that an interrupt or a fork kept from ending."""
        self._stages: list[Any] | None = None
        self._board = make_board(self.matches, self._threads, self._chunk or self.matches)
        self._asleep = asleep_cells(self._board)
        self._helpers: dict[int, _Helper] = {}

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
        if key not in _addresses:
            follow(make_board(1, 1, 1), 0, 0)  # Compiled here, and not on a helper's thread.
            _addresses[key] = tuple(map(address_of, stages, arguments))
        started_at = time.perf_counter()
        self._wake_helpers(pause=started_at - self._ended_at)
        lead(self._board, (_addresses[key], arguments))
        self._ended_at = time.perf_counter()
        self._step_seconds = self._ended_at - started_at

    def _wake_helpers(self, pause: float) -> None:
        short = min(max(_SHORT_PAUSE_SECONDS, _SHORT_PAUSE_SHARE * self._step_seconds), _LONGEST_VIGIL_SECONDS)
        for thread in range(1, self._busy_cores):
            helper = self._helpers.get(thread)
            if helper is None or not helper.is_alive():
                helper = self._helpers[thread] = _Helper(self._board, thread)
                with contextlib.suppress(RuntimeError):  # No thread can start, so the caller works alone.
                    helper.start()
            elif not self._asleep[thread]:
                continue
            self._asleep[thread] = 0
            helper.wakings.put(int(short * 1e9) if pause < short else 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.matches, self._threads, self._chunk)
