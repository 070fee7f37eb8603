"""Each algorithm must solve a task, and come back from its file unchanged."""

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from baselines import A2C, CMPO, DQN, MPO, POCA, PPO, RNDDDPG, Muesli
from soccer_envs import make_sb3_vec
from tests.algorithms.toys import Aiming, Branching, Investing, Pointing, many
from tests.contract.cases import HFO, same

SMALL = {"policy_kwargs": {"net_arch": [32, 32]}, "learning_rate": 5e-3, "seed": 0}
ACTOR = {"actor_learning_rate": 2e-3, "gradient_steps": 8, "batch_size": 256, "target_update_interval": 12}
PLAIN_DDPG = {
    "batch_size": 128,
    "actor_learning_rate": 3e-3,
    "gradient_steps": 8,
    "exploration": 1.0,
    "rnd": {"weight": 0},
}


@pytest.mark.parametrize(
    ("algorithm", "task", "options"),
    [
        (MPO, Branching, {"residual_weight": 0, "epsilon_policy": 0.02}),
        (MPO, Pointing, {"epsilon_policy": 0.1, "target_update_interval": 10}),
        (MPO, Branching, {"overlap": True, "epsilon_policy": 0.02}),
        (CMPO, Branching, {"epsilon_policy": 0.02}),
        (MPO, Branching, {"critic": "joint", "residual_weight": 0, "epsilon_policy": 0.02, "newest_first": False}),
        (Muesli, Branching, {}),
        (DQN, Branching, {}),
        (PPO, Branching, {"n_steps": 16, "batch_size": 64}),
        (A2C, Branching, {}),
        (POCA, Branching, {"n_steps": 16, "batch_size": 64}),
        (RNDDDPG, Pointing, ACTOR),
        (RNDDDPG, Aiming, {**ACTOR, "critic": "basis", "independent": False}),
        (RNDDDPG, Aiming, {**ACTOR, "critic": "multi_pass"}),
        (RNDDDPG, Aiming, {**ACTOR, "critic": "single", "exploration": 0.5}),
    ],
)
def test_a_toy_task_is_solved_and_the_model_survives_its_file(tmp_path, algorithm, task, options):
    model = algorithm("MlpPolicy", many(task), **SMALL, **options).learn(4000)
    assert task().mean_pay(model) > 0.85
    model.save(tmp_path / "model")
    assert task().mean_pay(algorithm.load(tmp_path / "model")) == task().mean_pay(model)
    loaded = algorithm.load(tmp_path / "model", many(task))
    torch.testing.assert_close(
        loaded.policy.optimizer.state_dict()["state"], model.policy.optimizer.state_dict()["state"]
    )
    assert loaded.learn(640, reset_num_timesteps=False).num_timesteps > model.num_timesteps


@pytest.mark.parametrize(
    ("algorithm", "space", "options"),
    [
        (DQN, gymnasium.spaces.Discrete(2), {"trace_decay": 0, "target_update_interval": 4}),
        (DQN, gymnasium.spaces.Discrete(2), {"trace_decay": 0, "target_update_interval": 2, "tau": 0.5}),
        (Muesli, gymnasium.spaces.Discrete(2), {"trace_decay": 0, "target_update_interval": 4}),
        (POCA, gymnasium.spaces.Discrete(2), {"gae_lambda": 0, "n_steps": 12, "batch_size": 48}),
        (RNDDDPG, gymnasium.spaces.Box(0, 1), {"trace_decay": 0, "target_update_interval": 4, **PLAIN_DDPG}),
    ],
)
def test_a_task_of_several_steps_is_solved_by_bootstrapping_alone(algorithm, space, options):
    """With λ = 0, a late reward reaches the first action only through the learned values."""
    model = algorithm("MlpPolicy", many(lambda: Investing(space)), **SMALL, **options).learn(4000)
    assert evaluate_policy(model, make_vec_env(lambda: Investing(space)), 1)[0] > 1.25


@pytest.mark.parametrize(("name", "solved"), [("CartPole-v1", 475), ("Pendulum-v1", -250)])
def test_mpo_solves_gymnasiums_classics_with_its_defaults(name, solved):
    model = MPO("MlpPolicy", name, seed=0)
    assert isinstance(model, OffPolicyAlgorithm)
    while evaluate_policy(model, make_vec_env(name, 10, seed=1), 10)[0] < solved:
        assert model.num_timesteps < 30_000
        model.learn(1000, reset_num_timesteps=False)


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_a_seed_repeats_a_run(name, overlap):
    def weights(seed):
        small = {
            "learning_starts": 0,
            "batch_size": 16,
            "target_update_interval": 3,
            "policy_kwargs": {"net_arch": [8]},
        }
        model = MPO("MlpPolicy", name, epsilon_policy=lambda left: 0.01 + left, overlap=overlap, seed=seed, **small)
        model.learn(80)
        assert same(model.acting_policy.parameters_to_vector(), model.policy.parameters_to_vector())
        return model.policy.parameters_to_vector()

    assert same(weights(1), weights(1)) and not same(weights(1), weights(2))


@pytest.mark.parametrize("overlap", [False, True])
def test_learning_goes_on_after_an_interrupt(overlap, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = MPO("MlpPolicy", many(Branching), learning_starts=0, overlap=overlap)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(model, "_targets", interrupt)
        model.learn(200)
    assert model.learn(128)._n_updates > 0


@pytest.mark.parametrize("flat", [False, True])
def test_ddpg_knows_hfos_kinds_and_is_curious_by_default(flat):
    model = RNDDDPG("MlpPolicy", gymnasium.make(HFO, flat_actions=flat, messages="observation"), rnd={"features": 4})
    assert model.policy_kwargs["critic"] == "basis" and len(model.curiosity) == 1
    assert model.predict(model.observation_space.sample())[0] in model.action_space


def test_a_callback_can_stop_training_on_any_observation_space():
    model = MPO("MlpPolicy", "FrozenLake-v1", seed=0).learn(10**6, StopTrainingOnMaxEpisodes(5))
    assert model._episode_num == 5
    assert model.predict(3)[0] in gymnasium.spaces.Discrete(4)


def test_independent_learners_learn_from_their_own_slots_only():
    def weights(second_reward):
        env = make_sb3_vec(HFO, 2, flat_actions=False, reward={"distance": [1, second_reward]})
        model = RNDDDPG(
            "MlpPolicy", env, independent=True, exploration=1.0, learning_starts=0, target_update_interval=1, **SMALL
        ).learn(100)
        return [torch.nn.utils.parameters_to_vector(each.parameters()).detach() for each in model.policy.learners]

    plain, changed = weights(1), weights(-1)
    assert same(plain[0], changed[0]) and not same(plain[1], changed[1])


def test_a_loss_that_is_not_finite_stops_training_and_spares_the_weights():
    class Broken(Branching):
        def pay(self, cue, action):
            return np.nan

    model = MPO("MlpPolicy", many(Broken), learning_starts=0)
    with pytest.raises(FloatingPointError, match="nan"):
        model.learn(200)
    assert np.isfinite(model.policy.parameters_to_vector()).all()


@pytest.mark.parametrize(
    ("algorithm", "task", "options", "words"),
    [
        (MPO, Aiming, {}, "takes Discrete"),
        (MPO, Branching, {"gamma": 2}, "gamma"),
        (MPO, Branching, {"lerning_rate": 1}, "lerning_rate"),
        (RNDDDPG, Pointing, {"critic": "basis"}, "parameter_kinds"),
        (RNDDDPG, Aiming, {"excluded_kinds": [0, 1]}, "excluded_kinds"),
    ],
)
def test_bad_keywords_are_named(algorithm, task, options, words):
    with pytest.raises(ValueError, match=words):
        algorithm("MlpPolicy", task(), **options)
