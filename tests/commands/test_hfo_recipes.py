import numpy as np
import pytest
import torch

import soccer_envs
from baselines import PPO, RNDDDPG, MaskablePPO, train
from baselines.judging.entrants import lineup_for
from baselines.training.recipes import recipe_names, resolve_settings
from baselines.training.sides import by_side, open_sides
from tests.commands.conftest import run
from tests.contract.cases import HFO

ON_BALL = {"offense_agents": 1, "offense_on_ball": 1, "ball_x_min": 0.8, "ball_x_max": 0.85, "features": "high"}
ON_BALL |= {"ball_y_min": -0.3, "ball_y_max": 0.3}


@pytest.mark.parametrize("name", [name for name in recipe_names() if name.startswith("hfo")])
def test_every_recipe_takes_a_step(name, tmp_path):
    with open_sides(by_side(resolve_settings(name, {"num_envs": 8, "threads": 1}), tmp_path)) as learners:
        assert all(learner.model.learn(1).num_timesteps >= 8 for learner in learners.values())


def test_ppo_learns_to_aim_a_parameterized_kick(tmp_path):
    vec = soccer_envs.make_sb3_vec(HFO, 128, actions=["kick_to", "noop"], reward="sparse", max_cycles=10, **ON_BALL)
    PPO("MlpPolicy", vec, learning_rate=5e-3, n_steps=12, batch_size=512, seed=0).learn(40_000).save(tmp_path / "ppo")
    model, obs, outcomes = PPO.load(tmp_path / "ppo"), vec.reset(), []
    for _ in range(24):
        obs, _, _, infos = vec.step(model.predict(obs, deterministic=True)[0])
        outcomes += [info["outcome"] for info in infos if info["outcome"]]
    assert np.mean(np.equal(outcomes, 1)) > 0.9


def test_an_exported_maskable_policy_keeps_to_the_masks_unasked(tmp_path):
    run(train, "--recipe", "hfo-2v1-maskable", "--set", "num_envs=4", "--steps", 600, "--threads", 1, "--out", "run")
    game = lineup_for(["run"], None, {"offense_on_ball": 1}).game
    obs, info = soccer_envs.Batch(game, 200).reset(seed=0)
    kinds = soccer_envs.load_policy("run/policy.onnx", game, seed=0)(obs.reshape(400, -1)).reshape(200, 2)
    assert info["kind_mask"][0].tolist() == [[1, 1, 1, 1], [1, 0, 0, 0]]
    assert set(kinds[:, 0]) == {0, 1, 2, 3} and np.take_along_axis(info["kind_mask"], kinds[..., None], 2).all()


def test_a_run_and_its_policy_file_are_judged_under_the_view_cone_that_they_learned_with():
    options = ["--set", "game.fullstate=false", "--set", "num_envs=4", "--steps", 8, "--threads", 1]
    run(train, "--recipe", "hfo-maskable-ppo", *options, "--out", "run")
    for entrant in ("run", "run/policy.onnx"):
        assert not lineup_for([entrant], None, {}).game.fullstate
        assert soccer_envs.load_policy(entrant, lineup_for([entrant], None, {"fullstate": True}).game)


def test_maskable_ppo_refuses_parameters():
    with pytest.raises(ValueError, match="needs actions without parameters"):
        MaskablePPO("MlpPolicy", soccer_envs.make_sb3_vec(HFO))


def test_ddpg_tunes_a_rare_kind_only_where_it_was_played_and_exports_what_it_plays():
    vec = soccer_envs.make_sb3_vec(HFO, 4)
    model = RNDDDPG("MlpPolicy", vec, rare_kinds=[3], upper_half=[0], seed=0)
    obs, learner = vec.reset(), model.policy.learners[0]
    actions = torch.zeros(8, 10)
    actions[:4, 3] = actions[4:, 0] = 1
    proposal = torch.full((8, 6), 0.3, requires_grad=True)
    learner.evaluate(torch.tensor(obs), actions, proposal)[1].sum().backward()
    assert proposal.grad[:4, 4:].all() and not proposal.grad[4:, 4:].any() and proposal.grad[:, :3].all()
    played, exported = model.predict(obs, deterministic=True)[0][:, 4:], model.policy.actors()[0](torch.tensor(obs))[1]
    np.testing.assert_allclose(played, exported.detach(), atol=1e-6)
    assert played[:, 0] == pytest.approx(0.5, abs=0.1)


def test_the_bonus_fades_and_its_predictor_then_rests():
    model = RNDDDPG("MlpPolicy", soccer_envs.make_sb3_vec(HFO, 4), seed=0).learn(700, log_interval=None)
    logged = model.logger.name_to_value
    assert logged["train/bonus_size"] > 0 < logged["train/rnd_loss"]
    model.bonus_scale = 0
    model.learn(300, reset_num_timesteps=False)
    weights = model.curiosity[0].predictor[-1].weight
    before = weights.clone()
    assert model.learn(300, reset_num_timesteps=False).logger.name_to_value.get("train/bonus_size") == 0
    assert torch.equal(weights, before)


def test_settings_that_index_the_actions_go_with_them():
    assert "rare_kinds" in resolve_settings("hfo-ddpg", {}).model
    assert not {"rare_kinds", "upper_half"} & set(resolve_settings("hfo-ddpg", {"game": {"actions": "mid"}}).model)


def test_a_real_backend_resizes_any_recipe_and_is_not_changed_on_resume(hfo_run, tmp_path):
    (tmp_path / "own.toml").write_text('extends = "hfo-2v1"')
    assert resolve_settings("own.toml", {"game": {"backend": "server"}}).num_envs == 4
    assert resolve_settings("soccer_twos-champion", {"game": {"backend": "unity"}}).game["kick"] == "contact"
    assert "keeps its backend" in run(train, "--resume", hfo_run, "--backend", "server", fails=True)
