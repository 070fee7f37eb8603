import hashlib
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from soccer_envs import make_batch
from soccer_envs.compiled.pipeline import Pipeline
from tests.contract.cases import HFO, TWOS, action_script, leaves


def digest(batch):
    batch.reset(seed=7)
    results = [batch.step(actions) for actions in action_script(batch, 30)]
    return hashlib.sha256(b"".join(leaf.tobytes() for leaf in leaves(results))).hexdigest()


def batches():
    return [make_batch(env_id, 8, threads=2, max_cycles=12) for env_id in (TWOS, HFO)]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_another_process_plays_the_same_matches(method):
    used = batches()
    expected = list(map(digest, used))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(digest, used).get(timeout=120) == expected


def test_batches_step_at_once_from_several_threads():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(digest, batches() + batches() + batches())) == list(map(digest, batches())) * 3


def test_a_batch_that_arrives_read_only_plays_on():
    for batch in batches():
        expected, buffers = digest(batch), []
        sent = pickle.dumps(batch, 5, buffer_callback=buffers.append)
        assert digest(pickle.loads(sent, buffers=[bytes(each) for each in buffers])) == expected


@pytest.mark.parametrize("copy", [True, False])
def test_an_interrupted_step_asks_for_a_reset_and_leaves_no_trace(copy, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    batch = make_batch(HFO, 8, threads=2, max_cycles=2, copy=copy)
    first, actions = batch.reset(seed=0)[0].copy(), batch.zero_actions()
    batch.step(actions)
    assert batch.step(actions)[-1]["final_obs"].any()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Pipeline, "__exit__", interrupt)
        batch.step(actions)
    with pytest.raises(ValueError, match="cut short"):
        batch.step(actions)
    obs, info = batch.reset(seed=0)
    assert (obs == first).all() and not info["final_obs"].any()


def test_python_ends_while_a_daemon_thread_steps():
    program = (
        "import threading, soccer_envs\n"
        f"batch = soccer_envs.make_batch({TWOS!r}, 32768, threads=2)\n"
        "batch.reset()\n"
        "actions, running = batch.zero_actions(), threading.Semaphore(0)\n"
        "def play():\n"
        "    while batch.step(actions): running.release()\n"
        "threading.Thread(target=play, daemon=True).start()\n"
        "for _ in range(3): running.acquire()"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True)
    assert "Traceback" not in ended.stderr


def test_stepping_loads_no_heavy_library():
    program = (
        "import sys, pettingzoo, soccer_envs\n"
        "for env_id in soccer_envs.GAMES: pettingzoo.make('parallel', env_id).reset()\n"
        "print(sorted({'torch', 'pygame', 'onnxruntime'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"
