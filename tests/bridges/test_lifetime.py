"""What holds for both engines: deaths are reported, and nothing is left behind."""

import copy
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import soccer_envs
from tests.bridges.conftest import engine_processes


@pytest.fixture(params=["unity", "stand_in", "real"])
def options(request):
    env_id = "soccer/soccer_twos-v0" if request.param == "unity" else "soccer/hfo-v0"
    return {"env_id": env_id, **request.getfixturevalue(request.param)}


def match_process():
    """Of the processes that we started, the one that plays the match."""
    children = engine_processes()
    real_server = [each for each in children if each.name() == "rcssserver"]
    return (real_server or [each for each in children if "-u" in each.cmdline()[:2]] or children)[-1]


@pytest.mark.parametrize("fate", ["kill", "suspend"])
def test_a_dead_or_frozen_engine_is_reported_and_reset_starts_another(options, fate):
    with soccer_envs.make_batch(**options, engine_timeout=1) as batch:
        batch.reset(seed=0)
        getattr(match_process(), fate)()
        with pytest.raises(soccer_envs.EngineError, match="has stopped|has not answered for 1 s"):
            batch.step(batch.zero_actions())
        assert not engine_processes(recursive=False)
        with pytest.raises(ValueError, match="call reset"):
            batch.step(batch.zero_actions())
        batch.reset()
        assert batch.step(batch.zero_actions())[0].any()


def test_closing_one_env_leaves_the_other_and_states_are_refused(options):
    with soccer_envs.make_batch(**options) as first, soccer_envs.make_batch(**options) as second:
        first.reset()
        own = engine_processes()
        second.reset()
        first.close()
        assert not [each for each in own if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
        assert second.step(second.zero_actions())[0].any()
        for refused in (second.get_state, second.picture, lambda: second.set_state({})):
            with pytest.raises(ValueError, match="neither shows nor takes its state"):
                refused()
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.deepcopy(second)


@pytest.mark.parametrize("killed", [True, False])
def test_nothing_outlives_python(options, killed):
    options = {key: str(value) for key, value in options.items()}
    script = (
        f"import soccer_envs; batch = soccer_envs.make_batch(**{options}); batch.reset(); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        user.stdout.readline()
        children = psutil.Process(user.pid).children(recursive=True)
        folder = psutil.Process(children[0].pid).cwd()
        try:
            if not killed:
                user.communicate(b"\n", timeout=20)
        finally:
            user.kill()
    for _ in range(200):
        if not (left := [each for each in children if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]):
            break
        time.sleep(0.05)
    assert len(children) >= 2 and not left and not Path(folder).exists()
