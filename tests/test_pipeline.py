import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soccer_envs import available_cores
from soccer_envs.compiled.cores import cpu_quota
from soccer_envs.compiled.pipeline import Pipeline

two_cores = pytest.mark.skipif(available_cores() < 2, reason="no worker starts on one core")


def append_digit(start, stop, numbers, digit):
    numbers[start:stop] = 10 * numbers[start:stop] + digit


@given(st.integers(1, 3000), st.integers(1, 9))
def test_every_match_goes_through_each_stage_once_and_in_order(matches, threads):
    pipeline = Pipeline(matches, threads)
    for _ in range(20):
        numbers = np.zeros(matches, np.int64)
        with pipeline:
            for digit in (1, 2):
                pipeline.run(append_digit, numbers, digit)
        pipeline.run(append_digit, numbers, 3)
        assert (numbers == 123).all()


@two_cores
def test_an_error_drops_the_stages_of_its_block():
    pipeline, numbers = Pipeline(5, 2), np.zeros(5, np.int64)
    with pytest.raises(KeyboardInterrupt), pipeline:
        pipeline.run(append_digit, numbers, 1)
        raise KeyboardInterrupt
    pipeline.run(append_digit, numbers, 2)
    assert (numbers == 2).all()


@two_cores
@pytest.mark.parametrize(("failing_share", "error"), [(0, KeyboardInterrupt), (1, ZeroDivisionError)])
def test_an_error_on_either_thread_is_raised_once_the_other_is_done(failing_share, error):
    both_running, done = threading.Barrier(2), []

    def stage(start, stop):
        both_running.wait(60)
        if start == failing_share:
            raise error
        threading.Event().wait(0.05)
        done.append(start)

    with pytest.raises(error):
        Pipeline(2, 2).run(stage)
    assert done == [1 - failing_share]


@two_cores
def test_workers_end_when_idle_and_are_replaced():
    pipeline, both_running = Pipeline(2, 2), threading.Barrier(2)
    pipeline.run(lambda *_: both_running.wait(60))
    (worker,) = pipeline._workers
    worker.join(60)
    assert not worker.is_alive()
    pipeline.run(lambda *_: both_running.wait(60))


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, np.inf),
        ("0::/pod/job", {"pod/cpu.max": "200000 100000", "pod/job/cpu.max": "400000 100000"}, 2),
        ("3:cpuset:/a\n2:cpu,cpuacct:/docker/b", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, 0.5),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, np.inf),
        (None, {}, np.inf),
    ],
)
def test_a_containers_cpu_quota_limits_the_cores(membership, files, cores, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership} if membership else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path / "membership", tmp_path) == cores
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr("soccer_envs.compiled.cores.cpu_quota", lambda: cores)
    assert available_cores() == min(np.ceil(cores), 64)
