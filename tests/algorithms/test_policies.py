"""Stable-Baselines3's policy keywords and wrappers, on our own policies."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, NatureCNN
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

from baselines import DQN, MAPPO, MPO, POCA, PPO, QMIX, RNDDDPG, MaskablePPO
from soccer_envs import make_sb3_vec
from tests.algorithms.small import ALL, BOX, VECTOR, env_for, small, weights
from tests.algorithms.toys import Corridor, many

IMAGE = spaces.Box(0, 255, (36, 36, 1), np.uint8)


class Extractor(BaseFeaturesExtractor):
    def __init__(self, observation_space, features_dim):
        super().__init__(observation_space, features_dim)
        self.layers = nn.Sequential(nn.Linear(observation_space.shape[0], features_dim), nn.Dropout(0.5))

    def forward(self, obs):
        return self.layers(obs)


OWN = {
    "features_extractor_class": Extractor,
    "features_extractor_kwargs": {"features_dim": 5},
    "activation_fn": nn.ELU,
    "optimizer_class": torch.optim.AdamW,
    "optimizer_kwargs": {"weight_decay": 0.25},
    "ortho_init": False,
}


def modules(network, kind):
    return [module for module in network.modules() if isinstance(module, kind)]


@pytest.mark.parametrize(("algorithm", "actions"), [*((each, None) for each in ALL), (MPO, BOX)])
def test_a_users_networks_are_trained_saved_and_part_of_the_actor(algorithm, actions, tmp_path):
    net_arch = [7] if issubclass(algorithm, DQN) else {"pi": [7], "vf": [12]}
    model = small(algorithm, env_for(algorithm, actions=actions), policy_kwargs={**OWN, "net_arch": net_arch})
    (actor,) = model.policy.actors()
    extractors = modules(actor, Extractor)
    before = [each.layers[0].weight.clone() for each in extractors]
    model.learn(32)
    assert extractors and all(
        (each.layers[0].weight != old).all() for each, old in zip(extractors, before, strict=True)
    )
    assert modules(actor, nn.ELU) and not modules(model.policy, nn.ReLU | nn.Tanh)
    assert {7} | (set() if issubclass(algorithm, DQN) else {12}) <= {
        each.out_features for each in modules(model.policy, nn.Linear)
    }
    assert isinstance(model.policy.optimizer, torch.optim.AdamW)
    assert model.policy.optimizer.defaults["weight_decay"] == 0.25

    rows = np.random.default_rng(0).uniform(-1, 1, (20, 6)).astype(np.float32)
    expected = model.predict(rows, deterministic=True)[0]
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    for loaded in (algorithm.load(tmp_path / "model"), type(model.policy).load(tmp_path / "policy")):
        np.testing.assert_array_equal(loaded.predict(rows, deterministic=True)[0], expected)
    if expected.ndim == 1:
        np.testing.assert_array_equal(actor(torch.tensor(rows)).argmax(1), expected)


@pytest.mark.parametrize("extractor", [{}, OWN])
@pytest.mark.parametrize(("algorithm", "hfo"), [(PPO, False), (PPO, True), (MPO, False), (POCA, False)])
def test_only_the_critic_sees_the_critics_inputs(algorithm, hfo, extractor):
    env = make_sb3_vec("soccer/hfo-v0", 2) if hfo else env_for(algorithm)
    keywords = {**extractor, "critic_inputs": 2, "net_arch": {"pi": [8], "vf": [16]}}
    policy = small(algorithm, env, policy_kwargs=keywords).learn(16).policy.eval()
    rows = torch.rand(2, env.observation_space.shape[0], requires_grad=True)
    if algorithm is POCA:
        scores, values = policy.log_probs(rows), policy.team_values(rows[None], torch.zeros(1, 2, 1))[0]
    elif algorithm is MPO:
        scores, values = policy(rows)[:2]
    else:
        distribution, values = policy.heads(rows)
        scores = distribution.log_probs
    of_scores, of_values = (
        torch.autograd.grad(each.square().sum(), rows, retain_graph=True)[0] for each in (scores, values)
    )
    assert of_scores[:, :-2].any() and not of_scores[:, -2:].any() and of_values[:, -2:].any()
    program = torch.export.export(
        policy.actors()[0], (rows[:, :-2].detach().contiguous(),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},)
    )
    seen = torch.rand(3, rows.shape[1] - 2)
    torch.testing.assert_close(program.module()(seen), policy.actors()[0](seen))


@pytest.mark.parametrize("algorithm", [PPO, MPO, POCA, MAPPO])
def test_the_critic_can_have_its_own_extractor(algorithm):
    model = small(algorithm, policy_kwargs={**OWN, "share_features_extractor": False})
    before = [each.layers[0].weight.clone() for each in modules(model.policy, Extractor)]
    after = [each.layers[0].weight for each in modules(model.learn(16).policy, Extractor)]
    assert len(after) == 2 and all((new != old).all() for new, old in zip(after, before, strict=True))


@pytest.mark.parametrize("algorithm", [MPO, DQN, RNDDDPG, PPO, POCA, MaskablePPO, MAPPO, QMIX])
@pytest.mark.parametrize(
    ("policy", "observations", "extractor"),
    [("CnnPolicy", IMAGE, NatureCNN), ("MultiInputPolicy", spaces.Dict(picture=IMAGE, rest=VECTOR), CombinedExtractor)],
)
def test_images_go_through_a_convolution(algorithm, policy, observations, extractor):
    if algorithm in (POCA, MAPPO) and policy == "MultiInputPolicy":
        with pytest.raises(ValueError, match="MultiInputPolicy"):
            small(algorithm, env_for(algorithm, observations), policy)
        return
    model = small(algorithm, env_for(algorithm, observations), policy)
    before = modules(model.policy, nn.Conv2d)[0].weight.clone()
    model.learn(16)
    assert modules(model.policy, extractor) and (modules(model.policy, nn.Conv2d)[0].weight != before).any()
    assert model.predict(observations.sample())[0] in model.action_space


def test_a_users_policy_class_is_used_as_it_is():
    class Mine(ActorCriticPolicy):
        def __init__(self, *args, **kwargs):
            self.note = kwargs.pop("note")
            super().__init__(*args, **kwargs)

    model = small(PPO, policy=Mine, policy_kwargs={"note": "mine"})
    assert weights(model) != weights(model.learn(16)) and model.policy.note == "mine"


def test_under_vec_normalize_replay_is_raw_and_updates_see_present_statistics(monkeypatch):
    env = VecNormalize(many(lambda: Corridor(spaces.Discrete(2), times_out=True), 1))
    model = small(DQN, env, sequence_length=3, train_freq=6).learn(60)
    replay = model.replay_buffer
    assert replay.observations[:6].flatten().tolist() == [0, 1, 2] * 2 and (replay.rewards[:60] == 1).all()

    drawn = []
    monkeypatch.setattr(model, "_targets", lambda sequences, learner: drawn.append(sequences) or {})
    next(model._period(0, 3))
    (sequences,) = drawn
    led_to = sequences.observations[sequences.following[:, 0]]
    np.testing.assert_allclose(led_to, env.normalize_obs(np.array([[1.0], [2], [3]])), atol=1e-4)
    np.testing.assert_allclose(sequences.rewards, env.normalize_reward(np.ones(1))[0], rtol=1e-6)


def test_vec_normalize_takes_some_keys_of_a_dict_and_must_be_outermost():
    space = spaces.Dict(far=spaces.Box(100, 101, (2,)), choice=spaces.Discrete(3))
    model = small(MPO, VecNormalize(env_for(MPO, space), norm_obs_keys=["far"])).learn(32)
    raw = model.replay_buffer.sample(4, 4, torch.arange(2))
    normal = model._normalized(raw).observations
    assert raw.observations[:, :2].min() > 99 and normal[:, :2].abs().max() < 5
    assert torch.equal(normal[:, 2:], raw.observations[:, 2:])
    with pytest.raises(ValueError, match="VecNormalize"):
        small(MPO, VecFrameStack(VecNormalize(env_for(MPO)), 2))
