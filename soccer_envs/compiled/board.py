"""How threads share out a job without the GIL: the board is an array of counters that they all watch.

Each thread has a share of the matches, which stays in its core's cache. It takes a chunk at a time, and then goes on
to the others' shares, so a thread that is late or slow holds up nobody. Only a claim on a chunk gives the right to
read the job, and the job stays until every chunk is done.
"""

import ctypes
import sys
from typing import Any

import numpy as np

from soccer_envs.compiled.intrinsics import call, exchange, fetch_add, make_job, on_stack, peek
from soccer_envs.compiled.jit import kernel, part

# What changes often has a cache line to itself: the count of matches done, and each share's next match.
_LINE = 16
_MATCHES, _THREADS, _CHUNK, _YIELD, _CLOCK, _FUNCTION, _DATA = range(7)
_DONE, _SHARES = _LINE, 2 * _LINE

if sys.platform == "win32":
    _calls = ctypes.windll.kernel32.SwitchToThread, ctypes.cdll.ucrtbase._timespec64_get
else:
    _calls = ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).timespec_get
# They go on the board, since cached code would keep another process's addresses.
_ADDRESSES = [ctypes.c_size_t.from_buffer(each).value for each in _calls]


def make_board(matches: int, threads: int, chunk: int) -> np.ndarray:
    board = np.zeros(_SHARES + threads * _LINE, np.int64)
    board[[_MATCHES, _THREADS, _CHUNK, _YIELD, _CLOCK]] = matches, threads, chunk, *_ADDRESSES
    board[_SHARES::_LINE] = matches
    return board


def asleep_cells(board: np.ndarray) -> np.ndarray:
    """A view with a cell per thread, which `follow` sets as it returns."""
    return board[_SHARES + 1 :: _LINE]


@part
def _start_of(board: Any, share: int) -> int:
    return board[_MATCHES] * share // board[_THREADS]


@part
def _give_way(board: Any) -> None:
    """A thread that only waits must not keep its core from one that has work."""
    call(board[_YIELD], ())


@part
def _nanoseconds(board: Any, timespec: Any) -> int:
    """The time of day, which is the one clock that C has everywhere."""
    call(board[_CLOCK], (np.int64(timespec.ctypes.data), np.int64(1)))
    return timespec[0] * 1_000_000_000 + (timespec[1] & 0xFFFFFFFF)


@part
def _take_chunks(board: Any, thread: int) -> None:
    done = 0
    for offset in range(board[_THREADS]):
        share = (thread + offset) % board[_THREADS]
        end = _start_of(board, share + 1)
        while True:
            start = fetch_add(board, _SHARES + share * _LINE, board[_CHUNK])
            if start >= end:
                break
            stop = min(start + board[_CHUNK], end)
            call(board[_FUNCTION], (board[_DATA], start, stop))
            done += stop - start
    fetch_add(board, _DONE, done)


@kernel
def lead(board: Any, calls: Any) -> None:
    """Post the job of `make_job`, work on it, and wait until it is done."""
    board[_FUNCTION], board[_DATA] = make_job(calls)
    exchange(board, _DONE, 0)
    for share in range(board[_THREADS]):
        exchange(board, _SHARES + share * _LINE, _start_of(board, share))
    _take_chunks(board, 0)
    while peek(board, _DONE) < board[_MATCHES]:
        _give_way(board)


@kernel
def follow(board: Any, thread: int, patience_ns: int) -> None:
    """Work on whatever is posted, until nothing has been for that long."""
    end, timespec = _start_of(board, thread + 1), on_stack(2, np.int64)
    _take_chunks(board, thread)
    now = worked = _nanoseconds(board, timespec)
    while 0 <= now - worked < patience_ns:
        if peek(board, _SHARES + thread * _LINE) < end:
            _take_chunks(board, thread)
            worked = _nanoseconds(board, timespec)
        _give_way(board)
        now = _nanoseconds(board, timespec)
    exchange(board, _SHARES + thread * _LINE + 1, 1)
