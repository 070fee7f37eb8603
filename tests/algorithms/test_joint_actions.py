"""The critic of joint actions, and Muesli's model."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from baselines import MPO, Muesli
from baselines.common.branches import Branches, JointActions, chosen
from baselines.common.networks import Layers
from baselines.muesli.policies import LatentModel
from baselines.wrappers.critic_view import CriticView
from baselines.wrappers.rays import EncodeRays
from soccer_envs import make_sb3_vec
from tests.algorithms.small import small
from tests.algorithms.toys import Corridor, OneStep, many


@given(counts=st.lists(st.integers(1, 4), min_size=1, max_size=4), seed=st.integers(0, 99))
def test_a_joint_action_is_as_likely_as_its_choices_together(counts, seed):
    rng, branches = np.random.default_rng(seed), Branches(spaces.MultiDiscrete(counts))
    logits = torch.tensor(rng.normal(size=(5, sum(counts))), dtype=torch.float32)
    actions, joint = torch.tensor(rng.integers(counts, size=(5, len(counts)))), JointActions(branches)
    apart = chosen(branches.log_probs(logits), actions).sum(0)
    assert_close(chosen(joint.log_probs(logits), joint.choices(actions))[0], apart)


class Agreeing(OneStep):
    """Pays if both branches choose alike, so that neither choice has a value by itself."""

    action_space = spaces.MultiDiscrete([2, 2])

    def pay(self, cue, action):
        return action[0] == action[1]


def test_the_joint_critic_values_a_combination():
    keywords = {"critic": "joint", "epsilon": 1e-6, "residual_weight": 0, "learning_rate": 5e-3, "seed": 0}
    policy = MPO("MlpPolicy", many(Agreeing), policy_kwargs={"net_arch": [8]}, **keywords).learn(2500).policy
    advantages = policy(torch.zeros(1, 1))[2][0]
    assert_close(advantages - advantages.mean(), torch.tensor([0.5, -0.5, -0.5, 0.5]), atol=0.1, rtol=0)


@given(gamma=st.floats(0, 1), seed=st.integers(0, 99))
def test_the_look_ahead_is_one_step_of_the_model(gamma, seed):
    torch.manual_seed(seed)
    model, state = LatentModel(Layers(ortho_init=False), width=5, hidden=7, logits=5), torch.randn(3, 5)
    every_action = JointActions(Branches(spaces.MultiDiscrete([2, 3]))).parts
    steps = [model(state, choices.expand(3, -1)) for choices in every_action]
    expected = torch.stack([reward + gamma * model.value(after)[:, 0] for after, reward in steps], 1)
    assert_close(model.q_values(state, every_action, gamma), expected)


@pytest.mark.parametrize("times_out", [False, True])
def test_the_model_is_unrolled_to_the_end_of_an_episode_and_no_further(times_out):
    model = small(Muesli, many(lambda: Corridor(spaces.Discrete(2), times_out), 1), sequence_length=6).learn(24)
    sequences = model.replay_buffer.sample(1, 6, torch.arange(1))
    targets = model._targets(sequences, 0)
    steps_left = 3 - sequences.observations[:6, 0]
    assert targets["valid"].sum(1).tolist() == steps_left.tolist() == [3, 2, 1, 3, 2, 1]
    assert bool(targets["next_improved"][0, 2].any()) == bool(targets["next_returns"][0, 2]) == times_out


def test_the_model_learns_rewards_several_steps_ahead():
    class PaysLast(Corridor):
        def step(self, action):
            obs, _, over, *rest = super().step(action)
            return obs, float(over), over, *rest

    env = many(lambda: PaysLast(spaces.Discrete(2), times_out=False))
    policy = Muesli("MlpPolicy", env, learning_rate=5e-3, policy_kwargs={"net_arch": [16]}, seed=0).learn(3000).policy
    state, rewards = policy(torch.zeros(1, 1))[1], []
    for _ in range(3):
        state, reward = policy.model(state, torch.tensor([[1.0, 0]]))
        rewards.append(reward.item())
    assert rewards == pytest.approx([0, 0, 1], abs=0.15)


def test_the_critics_view_is_mirrored_with_the_rays():
    """So the ball, which the encoded rays put on the right, is on one side in the true state too."""
    env = CriticView(EncodeRays(make_sb3_vec("soccer/soccer_twos-v0", 64, seed=0)))
    rows = env.reset()
    sees_ball, to_the_right = rows[:, 12] > 0, rows[:, 30]
    aside = rows[:, -env.critic_inputs + 7][sees_ball & (to_the_right > 0.2)]
    assert 0.2 < env.venv.mirrored.mean() < 0.8 and len(aside) > 20 and (aside < 0).all()
