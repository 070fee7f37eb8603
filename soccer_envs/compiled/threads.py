"""Spreading the matches of a batch over threads."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

MAX_THREADS = 256


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _workers(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, since threads do not survive a fork. Numba's own pools are unsafe
    # either after a fork or when several threads call them.
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="soccer_envs")


def run_split(task: Callable[..., None], count: int, threads: int, *arguments: Any) -> None:
    """Call `task(start, stop, *arguments)` on `threads` ranges that cover `count` matches."""
    if threads == 1:
        task(0, count, *arguments)
        return
    own, *others = itertools.pairwise(count * thread // threads for thread in range(threads + 1))
    pending = [_workers(os.getpid()).submit(task, *share, *arguments) for share in others]
    try:
        task(*own, *arguments)
    finally:
        wait(pending)
    for future in pending:
        future.result()
