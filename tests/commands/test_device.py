"""`--device cuda`, on a stand-in. It finds tensors on the wrong device, and says nothing of CUDA's own kernels."""

import numpy as np
import pytest
import torch

from baselines import MPO
from baselines.training.checkpoint import checkpoint_bytes, load_checkpoint, read_checkpoint
from baselines.training.learner import Learner
from baselines.training.recipes import resolve_settings
from soccer_envs import TASKS
from tests.pretend_gpu import on_gpu, pretend_gpu

RECIPES = [f"soccer_twos-{algo}" for algo in ("mpo", "cmpo", "dqn", "ppo", "a2c", "poca", "mappo", "memory", "dial")]
RECIPES += [f"hfo-{algo}" for algo in ("rnd-comm", "rnd-comm-paper", "ppo", "maskable-ppo", "mappo", "qmix", "dial")]
RECIPES += ["soccer_twos-mpo-efficient", "soccer_twos-muesli", "hfo_pair_sparse-rnd-comm"]


@pytest.mark.parametrize(
    "slip", [lambda here, there: here + there, lambda here, there: here[there.long()], lambda _, there: there.numpy()]
)
def test_the_stand_in_refuses_what_a_gpu_would(slip):
    with pretend_gpu(), pytest.raises((RuntimeError, TypeError), match="device|cuda"):
        slip(torch.zeros(3), 2 * torch.zeros(3, device="cuda"))


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_trains_and_resumes_with_its_batches_on_the_device(name, tmp_path):
    changes = {"num_envs": 8, "threads": 1, "device": "cuda"}
    if resolve_settings(name, {}).env not in TASKS:
        changes["game"] = {"max_cycles": 11}
    changes["model"] = {"policy_kwargs": {"net_arch": [16]}}
    if off_policy := "learning_starts" in resolve_settings(name, {}).model:
        changes["model"] |= {"learning_starts": 0, "batch_size": 16, "buffer_size": 5000, "gradient_steps": 4}
    if name.startswith("soccer_twos"):
        changes["opponents"] = {"pool": 0.5, "snapshot_steps": 200}
    settings, moved = resolve_settings(name, changes), []
    with pretend_gpu() as gpu:
        first = Learner(settings)
        first.model.learn(700)
        first.keep_milestone()
        (tmp_path / "checkpoint.pt").write_bytes(checkpoint_bytes(first))
        load_checkpoint(learner := Learner(settings), read_checkpoint(tmp_path))
        model, train = learner.model, learner.model.train

        def counted(*args, **kwargs):
            before = gpu.moved
            train(*args, **kwargs)
            moved.append(gpu.moved - before)

        model.train = counted
        model.learn(700, reset_num_timesteps=False)
        model.predict(model.env.reset())
        assert model._n_updates > first.model._n_updates > 0
        assert all(map(on_gpu, model.policy.parameters()))
    # Replay stays on the device. A rollout goes there once, whatever the epochs, and POCA adds its last observations.
    stored = [] if off_policy else vars(model.rollout_buffer).values()
    arrays = [each for each in stored if isinstance(each, np.ndarray | torch.Tensor)]
    assert max(moved) <= 1.2 * sum(np.prod(each.shape) for each in arrays) + 100


def test_continuous_mpo_trains_on_the_device():
    with pretend_gpu():
        model = MPO("MlpPolicy", "Pendulum-v1", learning_starts=0, buffer_size=1000, device="cuda").learn(100)
        assert model._n_updates > 0
        assert all(map(on_gpu, model.policy.parameters()))
