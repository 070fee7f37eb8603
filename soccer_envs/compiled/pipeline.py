"""Running kernels over the matches of a batch, on one thread or several."""

import contextlib
import functools
import itertools
import queue
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from soccer_envs.compiled.cores import available_cores

MAX_THREADS = 256
_IDLE_SECONDS = 1.0

# A kernel and its arguments after `start` and `stop`.
Call = tuple[Callable[..., None], tuple[Any, ...]]


class Pipeline:
    """Runs stages: kernels `stage(start, stop, *arguments)` that touch only the matches from `start` to `stop`.

    `run` splits the matches between the threads, and returns when all are done. Inside `with pipeline:`, the threads
    are woken only once: at the end of the block, each takes its matches through all the block's stages in turn.
    So code in such a block must not read what its stages write.
    """

    def __init__(self, matches: int, threads: int = 1) -> None:
        self.matches = matches
        self._threads = min(threads, available_cores())
        self._workers: list[_Worker] = []
        self._block: list[Call] | None = None

    def run(self, stage: Callable[..., None], *arguments: Any) -> None:
        if self._threads == 1:
            stage(0, self.matches, *arguments)
        elif self._block is None:
            self._run_on_threads([(stage, arguments)])
        else:
            self._block.append((stage, arguments))

    def __enter__(self) -> None:
        self._block = []

    def __exit__(self, error: object, *_: object) -> None:
        calls, self._block = self._block, None
        if calls and error is None:
            self._run_on_threads(calls)

    def recover(self) -> None:
        """After a Ctrl-C, forget an unfinished block, and wait until no thread writes to the matches."""
        self._block = None
        self._wait_for_workers()

    def _run_on_threads(self, calls: list[Call]) -> None:
        edges = [self.matches * share // self._threads for share in range(self._threads + 1)]
        shares = deque(itertools.pairwise(edges))
        errors: list[Exception] = []
        self._start_workers()
        try:
            for worker in self._workers:
                worker.jobs.put(functools.partial(_work, calls, shares.pop, errors))
            # This thread also takes any share that no worker has begun, so a late or missing one holds up nothing.
            _work(calls, shares.popleft, errors)
        finally:
            shares.clear()
            self._wait_for_workers()
        if errors:
            raise errors[0]

    def _start_workers(self) -> None:
        """Replace those that ended when idle, or were lost in a fork."""
        self._workers = [worker for worker in self._workers if worker.is_alive()]
        with contextlib.suppress(RuntimeError):  # No thread can start.
            while len(self._workers) < self._threads - 1:
                self._workers.append(_Worker())
                self._workers[-1].start()

    def _wait_for_workers(self) -> None:
        for worker in self._workers:
            if worker.is_alive():
                with worker.busy:
                    pass

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.matches, self._threads)


def _work(calls: list[Call], next_share: Callable[[], tuple[int, int]], errors: list[Exception]) -> None:
    """Take one share of the matches after another through the calls, until none is left."""
    while True:
        try:
            start, stop = next_share()
        except IndexError:
            return
        try:
            for stage, arguments in calls:
                stage(start, stop, *arguments)
        except Exception as error:
            errors.append(error)


class _Worker(threading.Thread):
    """Runs jobs, and ends when idle. `concurrent.futures` would hang after a fork, and can after a Ctrl-C."""

    def __init__(self) -> None:
        super().__init__(name="soccer_envs", daemon=True)
        self.jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.busy = threading.Lock()

    def run(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._do(self.jobs.get(timeout=_IDLE_SECONDS))

    def _do(self, job: Callable[[], None]) -> None:
        with self.busy:
            job()
