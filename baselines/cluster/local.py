"""Trials in processes of this machine."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from pathlib import Path

from baselines.cluster.trial import Metrics, Trial, last_line


def _end_with_parent() -> None:
    """A worker that outlived a killed command would keep its run's folder locked."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def run_locally(trials: dict[str, Trial], folder: Path, workers: int) -> Iterator[tuple[str, Metrics]]:
    """Each trial's name and metrics, as it ends. Its run is in `folder / name`."""
    waiting = deque(trials)
    running: dict[Future[Metrics], str] = {}
    # Not forks, since torch's threads do not survive one.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        while waiting or running:
            # The pool starts whatever it has been given, even after Ctrl-C, so it gets no more than it can run.
            while waiting and len(running) < workers:
                name = waiting.popleft()
                running[pool.submit(trials[name].finish, folder / name)] = name
            done = next(as_completed(running))
            error = done.exception()
            yield running.pop(done), {"error": last_line(error)} if error else done.result()
