import time

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soccer_envs import available_cores
from soccer_envs.compiled.intrinsics import fetch_add, peek
from soccer_envs.compiled.pipeline import Pipeline


@numba.njit(nogil=True)
def append_digit(start, stop, numbers, digit):
    for match in range(start, stop):
        numbers[match] = 10 * numbers[match] + digit


@numba.njit(nogil=True)
def meet(start, stop, arrived, met):
    fetch_add(arrived, 0, 1)
    for _ in range(10**8):
        if peek(arrived, 0) == 2:
            met[start] = True
            break


@given(
    st.integers(1, 3000), st.integers(1, 9), st.none() | st.integers(1, 200), st.sampled_from([np.int64, np.float32])
)
def test_every_match_goes_through_each_stage_once_and_in_order(matches, threads, chunk, dtype):
    pipeline = Pipeline(matches, threads, chunk)
    for own_dtype in [dtype, np.int64] * 20:
        numbers = np.zeros(matches, own_dtype)
        with pipeline:
            for digit in (1, 2, 3):
                pipeline.run(append_digit, numbers, digit)
        assert (numbers == 123).all()


def test_an_error_drops_the_gathered_stages_and_later_ones_run_at_once():
    pipeline, numbers = Pipeline(5, 2, 1), np.zeros(5, np.int64)
    with pytest.raises(KeyboardInterrupt), pipeline:
        pipeline.run(append_digit, numbers, 1)
        raise KeyboardInterrupt
    pipeline.run(append_digit, numbers, 2)
    assert (numbers == 2).all()


@pytest.mark.skipif(available_cores() < 2, reason="no helper is woken on one core")
def test_two_chunks_are_in_hand_at_once():
    pipeline = Pipeline(2, 2, 1)

    def have_met():
        met = np.zeros(2, bool)
        with pipeline:
            pipeline.run(meet, np.zeros(1, np.int64), met)
        return met.all()

    assert any(have_met() for _ in range(100))


def test_helpers_end_after_the_last_step():
    pipeline, numbers = Pipeline(64, 2, 1), np.zeros(64, np.int64)
    for _ in range(100):
        with pipeline:
            pipeline.run(append_digit, numbers, 0)
    deadline = time.monotonic() + 60
    while any(helper.is_alive() for helper in pipeline._helpers.values()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
