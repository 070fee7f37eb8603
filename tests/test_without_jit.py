"""With NUMBA_DISABLE_JIT=1 the simulators run as plain Python, so that a debugger can follow them."""

import os
import pickle
import subprocess
import sys

import numpy as np

from soccer_envs import make_batch
from tests.contract.cases import CASES, action_script, leaves


def short_episodes():
    results = {}
    for name, (env_id, options) in CASES.items():
        batch = make_batch(env_id, 3, max_cycles=4, **options)
        batch.reset(seed=0)
        # With the ball at a player's feet, there are contacts and kicks.
        obs = batch.set_state({"ball_pos": batch.get_state()["pos"][:, 0] + 0.3})
        results[name] = leaves([obs, [batch.step(actions) for actions in action_script(batch, 5)]])
    return results


def test_plain_python_agrees_with_the_compiled_code():
    program = (
        "import pickle, sys; from tests.test_without_jit import short_episodes\n"
        "pickle.dump(short_episodes(), sys.stdout.buffer)"
    )
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", program]
    interpreted = pickle.loads(subprocess.check_output(command, env=environment))
    for name, compiled in short_episodes().items():
        for actual, expected in zip(interpreted[name], compiled, strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-4, err_msg=name)
