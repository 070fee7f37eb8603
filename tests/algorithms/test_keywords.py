"""A keyword takes effect, whichever way it is given, or is refused by name."""

import io

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.utils import ConstantSchedule

from baselines import A2C, CMPO, DQN, MAPPO, MPO, POCA, PPO, QMIX, RNDDDPG, VDN, MaskablePPO, Muesli
from baselines.common.keywords import keywords_of
from baselines.ppo.parameterized import ParameterizedActorCritic
from soccer_envs import make_sb3_vec
from tests.algorithms.small import BOX, env_for, small, weights
from tests.algorithms.toys import Aiming, many

HFO = "soccer/hfo-v0"


def saved(model):
    model.save(file := io.BytesIO())
    return file


def test_the_keywords_of_any_class_are_found():
    class PassesOn(stable_baselines3.SAC):
        def __init__(self, *args, bonus=0.0, **kwargs): ...

    class Closed(MPO):
        def __init__(self, policy, env, needed, seed=None): ...

    assert keywords_of(PassesOn) == keywords_of(stable_baselines3.SAC) | {"bonus"}
    assert keywords_of(Closed) == {"needed", "seed"}
    assert {"target_kl", "seed", "policy_kwargs"} < keywords_of(sb3_contrib.RecurrentPPO)
    assert {"epsilon", "overlap", "device"} < keywords_of(MPO)
    assert not {"policy", "env", "_init_setup_model", "support_multi_env", "use_sde"} & keywords_of(MPO)
    for ours, stock in (
        (PPO, stable_baselines3.PPO),
        (A2C, stable_baselines3.A2C),
        (MaskablePPO, sb3_contrib.MaskablePPO),
    ):
        assert keywords_of(ours) == keywords_of(stock) | ({"memory", "sequence_length"} if ours is PPO else set())


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [
        *((algorithm, "ent_coef", 0.5) for algorithm in (PPO, A2C, POCA, MaskablePPO, MPO)),
        *((algorithm, "learning_rate", 0.1) for algorithm in (PPO, MPO)),
        *((PPO, name, 0.01) for name in ("gamma", "gae_lambda")),
        (PPO, "clip_range", 1e-5),
        (PPO, "n_steps", 4),
        *((algorithm, "target_kl", 1e-12) for algorithm in (POCA, MAPPO)),
        *((algorithm, "clip_range_vf", 1e-5) for algorithm in (POCA, MAPPO)),
        *((algorithm, "normalize_advantage", False) for algorithm in (POCA, MAPPO)),
        *((MAPPO, name, 1e-5) for name in ("ent_coef", "clip_range", "gae_lambda")),
        (MAPPO, "n_steps", 4),
        (QMIX, "tau", 0.1),
        (MPO, "dual_learning_rate", 0.5),
        (MPO, "epsilon", 1e-9),
        (MPO, "train_freq", (4, "step")),
        (MPO, "gradient_steps", -1),
        (MPO, "newest_first", False),
        *((Muesli, name, 1e-3) for name in ("tau", "advantage_clip", "cmpo_coef", "vf_coef", "ent_coef")),
        (Muesli, "unroll_steps", 1),
        (RNDDDPG, "exploration_steps", 5),
        (RNDDDPG, "priority_share", 0.5),
        (DQN, "tau", 0.1),
        (DQN, "exploration_final_eps", 1.0),
        (RNDDDPG, "tau", 0.01),
        (RNDDDPG, "actor_learning_rate", 0.1),
        (RNDDDPG, "rnd", {"weight": 1.0, "learning_rate": 0.1}),
        (RNDDDPG, "action_noise", NormalActionNoise(np.zeros(2), np.ones(2))),
    ],
)
def test_a_keyword_has_the_same_effect_however_it_is_given(algorithm, name, value):
    def learned(model):
        model.set_random_seed(0)
        return weights(model.learn(32))

    def loaded(**keywords):
        return algorithm.load(file, env_for(algorithm), **keywords)

    file = saved(small(algorithm))
    expected = learned(small(algorithm, **{name: value}))
    assert learned(loaded()) != expected
    assert learned(loaded(**{name: value})) == expected
    assert learned(loaded(custom_objects={name: value})) == expected
    setattr(assigned := loaded(), name, value)
    assert learned(algorithm.load(saved(assigned), env_for(algorithm))) == expected
    assert learned(assigned) == expected


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        *((PPO, name) for name in ("learning_rate", "clip_range", "ent_coef")),
        *((POCA, name) for name in ("learning_rate", "clip_range", "ent_coef")),
        *((MPO, name) for name in ("learning_rate", "epsilon_policy", "ent_coef")),
        (DQN, "exploration"),
        *((RNDDDPG, name) for name in ("actor_learning_rate", "parameter_noise", "exploration", "bonus_scale")),
    ],
)
def test_a_schedule_is_read_afresh_for_each_round(algorithm, name):
    def learned(later):
        model = small(algorithm, **{name: (schedule := ConstantSchedule(0.5))}).learn(16)
        schedule.val = later
        return weights(model.learn(32, reset_num_timesteps=False))

    assert learned(0.5) != learned(1e-6)


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [
        (MPO, "initial_temperature", 5.0),
        (MPO, "rnd", {"weight": 1.0}),
        (MPO, "gamma", 2),
        (MPO, "critic", "joint"),
        (RNDDDPG, "rnd", {"columns": [0]}),
        (MPO, "tau", 0.5),
        (MPO, "action_samples", 4),
        (RNDDDPG, "rnd", {"features": 3}),
        (RNDDDPG, "upper_half", [0]),
        (RNDDDPG, "excluded_kinds", [0]),
        (RNDDDPG, "independent", True),
        (POCA, "team_size", 1),
        (QMIX, "team_size", 2),
        (MAPPO, "normalize_values", False),
        (PPO, "use_sde", True),
        (A2C, "use_rms_prop", True),
    ],
)
def test_a_change_that_cannot_take_effect_is_refused(algorithm, name, value):
    model = small(algorithm)
    with pytest.raises(ValueError, match=name):
        algorithm.load(saved(model), **{name: value})
    with pytest.raises(ValueError, match=name):
        algorithm.load(saved(model), custom_objects={name: value})
    with pytest.raises(ValueError, match=name):
        setattr(model, name, value)


def test_some_keywords_change_through_load_only():
    model = small(MPO)
    for name, value in {"buffer_size": 100, "overlap": True}.items():
        with pytest.raises(ValueError, match=name):
            setattr(model, name, value)
    loaded = MPO.load(saved(model), buffer_size=100, overlap=True, initial_alpha=1.0)
    assert loaded.replay_buffer.rows == 51 and loaded.acting_policy is not loaded.policy
    with pytest.raises(ValueError, match="did you mean 'gamma'"):
        MPO.load(saved(model), gama=0.5)


@pytest.mark.parametrize(
    ("algorithm", "actions", "keywords", "words"),
    [
        (MPO, None, {"epsilon_std": 0.1}, "epsilon_std.*Box"),
        (MPO, None, {"epsilon_policy": 0}, "epsilon_policy"),
        (MPO, BOX, {"ent_coef": 0.1}, "ent_coef.*discrete"),
        (MPO, BOX, {"policy_kwargs": {"critic_inputs": 2}}, "critic_inputs"),
        (MPO, BOX, {"action_noise": NormalActionNoise(np.zeros(2), np.ones(2))}, "action_noise"),
        (MPO, None, {"use_sde": True}, "use_sde"),
        (MPO, None, {"train_freq": (1, "episode")}, "train_freq.*single env"),
        (MPO, None, {"policy_kwargs": {"net_arc": [8]}}, "net_arc'.*activation_fn.*net_arch"),
        (MPO, None, {"policy_kwargs": {"critic_arch": [8]}}, "critic_arch"),
        (MPO, None, {"policy": "CnnPolicy"}, "image"),
        (MPO, None, {"policy": stable_baselines3.dqn.MlpPolicy}, "BranchPolicy"),
        (MPO, BOX, {"critic": "joint"}, "critic.*discrete"),
        (MPO, spaces.MultiDiscrete([9] * 4), {"critic": "joint"}, "6,561 joint actions"),
        (Muesli, BOX, {}, "Muesli takes Discrete"),
        (RNDDDPG, None, {"rnd": {"columns": [6]}}, "rnd.columns must be below 6"),
        (CMPO, None, {"epsilon": 0.1}, "epsilon.*no temperature"),
        (CMPO, None, {"initial_temperature": 0.1}, "initial_temperature"),
        (DQN, None, {"n_steps": 3}, "n_steps.*sequence_length"),
        (DQN, None, {"exploration": 0.1, "exploration_fraction": 0.5}, "exploration_fraction"),
        (DQN, None, {"policy_kwargs": {"net_arch": {"qf": [8]}}}, "net_arch"),
        (RNDDDPG, None, {"policy_kwargs": {"upper_half": [0]}}, "upper_half"),
        (PPO, None, {"policy_kwargs": {"net_arch": 128}}, r"net_arch.*\[64, 64\]"),
        (PPO, BOX, {"policy_kwargs": {"net_arch": 128}}, "net_arch"),
        (PPO, None, {"policy_kwargs": {"activation_fn": "tanh"}}, "activation_fn must be a class"),
        (PPO, None, {"policy_kwargs": {"log_std_init": -1}}, "log_std_init"),
        (PPO, None, {"policy_kwargs": {"critic_inputs": 6}}, "critic_inputs"),
        (PPO, None, {"policy": "CnnPolicy"}, "image"),
        (PPO, None, {"policy": "MultiInputPolicy"}, "Dict"),
        (PPO, None, {"target_kl": -1}, "target_kl"),
        (MAPPO, BOX, {}, "only Box.*flat actions"),
        (MAPPO, None, {"team_size": 3}, "team_size is 3"),
        (MAPPO, None, {"policy_kwargs": {"team_size": 2}}, "team_size.*MAPPO itself"),
        (MAPPO, None, {"policy": stable_baselines3.ppo.MlpPolicy}, "MAPPOPolicy"),
        (QMIX, BOX, {}, "QMIX takes Discrete"),
        (QMIX, None, {"policy_kwargs": {"hypernet_arch": [0]}}, "hypernet_arch"),
        (VDN, None, {"policy_kwargs": {"critic_inputs": 2}}, "critic_inputs"),
        (A2C, None, {"rms_prop_eps": 0.1}, "rms_prop_eps"),
        (MaskablePPO, None, {"policy_kwargs": {"critic_inputs": 2}}, "critic_inputs"),
    ],
)
def test_what_cannot_apply_is_refused_in_one_line(algorithm, actions, keywords, words):
    with pytest.raises((ValueError, TypeError), match=words) as refusal:
        small(algorithm, env_for(algorithm, actions=actions), **keywords)
    assert "\n" not in str(refusal.value)


@given(
    name=st.sampled_from(sorted(keywords_of(MPO) - {"device", "tensorboard_log"})), junk=st.sampled_from(["x", [[]]])
)
def test_junk_for_any_keyword_is_named(name, junk):
    with pytest.raises(ValueError, match=name):
        MPO("MlpPolicy", None, **{name: junk})


@pytest.mark.parametrize(
    ("algorithm", "options", "words"),
    [
        (POCA, {}, "POCA takes Discrete.*without parameters"),
        (MaskablePPO, {}, "Discrete.*without parameters"),
        (PPO, {"flat_actions": False}, "flat_actions=True"),
        (MPO, {"flat_actions": False}, "flat_actions=True"),
        (PPO, {"messages": "observation"}, "MultiInputPolicy"),
        (PPO, {"messages": 4}, "only zeros"),
        (MAPPO, {"messages": 4}, "no messages"),
        (VDN, {}, "Discrete.*without parameters"),
        (RNDDDPG, {"messages": 4}, "only zeros"),
        (RNDDDPG, {"messages": 4, "flat_actions": False}, "only zeros"),
        (RNDDDPG, {"actions": "high", "flat_actions": False}, "with a parameter"),
    ],
)
def test_spaces_of_hfo_that_do_not_fit_are_explained(algorithm, options, words):
    with pytest.raises(ValueError, match=words):
        small(algorithm, make_sb3_vec(HFO, 2, **options))


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_hfos_flat_actions_are_known_through_any_vec_env(algorithm):
    model = small(algorithm, make_vec_env(HFO, 2, env_kwargs={"flat_actions": True})).learn(16)
    assert isinstance(model.policy, ParameterizedActorCritic)
    kinds_only = small(algorithm, make_sb3_vec(HFO, 2, actions="high")).learn(16)
    assert isinstance(kinds_only.action_space, spaces.Discrete) and kinds_only._n_updates


def test_zoo_style_configs_run():
    networks = {"net_arch": {"pi": [8], "vf": [4]}, "log_std_init": -2, "ortho_init": False}
    ppo = small(PPO, "Pendulum-v1", use_sde=True, sde_sample_freq=4, clip_range_vf=0.3, policy_kwargs=networks)
    assert (ppo.policy.log_std == -2).all() and ppo.learn(16).policy.use_sde
    optimizer = small(A2C, use_rms_prop=True, rms_prop_eps=0.1).learn(16).policy.optimizer
    assert isinstance(optimizer, torch.optim.RMSprop) and optimizer.defaults["eps"] == 0.1
    dqn = small(DQN, exploration_fraction=0.5, exploration_final_eps=0.3, optimize_memory_usage=False)
    assert dqn.exploration(0.75) == pytest.approx(0.65) and dqn.learn(16).exploration_rate == 0.3

    noise = OrnsteinUhlenbeckActionNoise(np.zeros(2), np.ones(2))
    ddpg = small(RNDDDPG, env_for(RNDDDPG, count=1), train_freq=(2, "episode"), gradient_steps=-1, action_noise=noise)
    assert ddpg.learn(1).num_timesteps == ddpg._n_updates == 10
    assert not ddpg.action_noise.noises[0].noise_prev.any()


def test_action_noise_moves_the_parameters_and_not_the_kind():
    quiet = {"exploration": 0, "parameter_noise": 0, "learning_starts": 100}
    noise = NormalActionNoise(np.full(2, 0.5), np.zeros(2))
    plain, noisy = (
        small(RNDDDPG, many(Aiming), action_noise=each, **quiet).learn(8).replay_buffer.actions[0]
        for each in (None, noise)
    )
    torch.testing.assert_close(noisy - plain, torch.tensor([0, 0, 0.5, 0.5]).expand(8, 4))
