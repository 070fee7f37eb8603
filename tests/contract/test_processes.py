import hashlib
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from soccer_envs import make_batch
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


def test_stepping_loads_no_heavy_library():
    program = (
        "import sys, pettingzoo, soccer_envs\n"
        "for env_id in soccer_envs.GAMES: pettingzoo.make('parallel', env_id).reset()\n"
        "print(sorted({'torch', 'pygame', 'onnxruntime'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"
