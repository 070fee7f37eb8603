from pathlib import Path

import numpy as np
import onnxruntime
import torch

from baselines import export
from baselines.training.export import to_onnx
from soccer_envs import load_policy, make_game
from tests.commands.conftest import run
from tests.contract.cases import TWOS

ROWS = np.random.default_rng(0).random((200, 336), np.float32)


def in_unity(source, masks):
    run(export, source, "team.onnx")
    inputs = {"obs_0": ROWS[:, :264], "obs_1": ROWS[:, 264:], "action_masks": masks.astype(np.float32)}
    return onnxruntime.InferenceSession("team.onnx").run([export.SAMPLED, export.GREEDY], inputs)


def test_a_run_is_exported_for_unity(twos_run):
    expected = load_policy(twos_run[0], TWOS, deterministic=True)(ROWS)
    np.testing.assert_array_equal(in_unity(twos_run[0], np.ones((200, 9)))[1], expected)


def test_joint_scores_become_branches_that_keep_to_the_masks():
    torch.manual_seed(0)
    Path("joint.onnx").write_bytes(to_onnx(torch.nn.Linear(336, 27), make_game(TWOS), "blue", stochastic=True))
    masks = np.tile([0, 1, 1, 1, 1, 1, 1, 1, 0], (200, 1))
    sampled, greedy = in_unity("joint.onnx", masks)
    np.testing.assert_array_equal(greedy, load_policy("joint.onnx", TWOS, deterministic=True)(ROWS, masks))
    assert [set(branch) for branch in sampled.T] == [{1, 2}, {0, 1, 2}, {0, 1}]
