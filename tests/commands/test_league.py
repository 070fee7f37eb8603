import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from baselines.common.actors import ActionLayout, PlainActor
from baselines.league.league import League, Opponents
from baselines.league.opponents import share_out
from baselines.wrappers.critic_state import egocentric_state
from baselines.wrappers.ray_encoder import RayEncoder
from baselines.wrappers.rays import mirrored_actions
from soccer_envs import make_batch
from soccer_envs.twos import RayLayout
from soccer_envs.views.infos import SlotInfos
from tests.contract.cases import TWOS, action_script


def league(matches, **opponents):
    env = League(make_batch(TWOS, matches, reward={"goal": -1.0}), Opponents(**opponents), seed=0)
    actor = torch.nn.Linear(336, 9)
    env.start_pool(PlainActor(actor, ActionLayout(env.batch.game, "blue", env.action_space), stochastic=True))
    env.reset()
    return env, actor


def finish(env, scorers):
    env.batch.set_state({"ball_pos": [(15.2 * side, 0) for side in scorers]})
    env.step(np.zeros((env.num_envs, 3), int))


def test_both_teams_learn_only_against_the_latest_policy():
    env, _ = league(10, latest=5, pool=3, fixed={"still": 2})
    assert env.seats.learning.sum(1).tolist() == [4] * 5 + [2] * 5


def test_ratings_and_win_rates_follow_outcomes_whatever_the_reward():
    env, _ = league(4, latest=1, pool=1, fixed={"still": 2}, k_factor=10)
    finish(env, [-1, 1, 1, -1])
    assert (env.pool.rating, env.pool.snapshots[0].rating) == (1205, 1195)
    finish(env, [1, -1, 1, 1])
    assert env.pool.rating == pytest.approx(1205 - 10 / (1 + 10 ** (-10 / 400)))
    assert env.statistics()["win_rate/still"] == 0.75 and env.episodes == 8


def test_snapshots_are_frozen_and_an_opponent_stays_for_its_episode():
    env, actor = league(2, pool=1, pool_size=2, snapshot_steps=4, swap_steps=4)
    first = env.pool.snapshots[0]
    with torch.no_grad():
        actor.bias += 1
    for _ in range(3):
        env.step(np.zeros((4, 3), int))
    assert len(env.pool.snapshots) == 2 and first not in env.pool.snapshots
    assert torch.allclose(env.pool.snapshots[0].actor.network.bias, first.actor.network.bias + 1)
    finish(env, [1, 0])
    assert (
        first.rating < 1200 and env._snapshot_of_match[1] is first and env._snapshot_of_match[0] in env.pool.snapshots
    )


def test_mirror_images_encode_alike_and_act_in_mirror():
    batch, mirror = make_batch(TWOS, 50), make_batch(TWOS, 50)
    batch.reset(seed=0)
    start = batch.get_state()
    mirror.set_state(
        {"pos": start["pos"] * (1, -1), "ball_pos": start["ball_pos"] * (1, -1), "yaw": np.pi - start["yaw"]}
    )
    encoder = RayEncoder(RayLayout())
    for actions in action_script(batch, 3):
        obs, mirror_obs = (
            batch.step(actions)[0],
            mirror.step(mirrored_actions(actions.reshape(-1, 3), np.ones(200)).reshape(actions.shape))[0],
        )
    (features, flipped), (mirror_features, mirror_flipped) = (
        encoder(torch.from_numpy(each).flatten(0, 1)) for each in (obs, mirror_obs)
    )
    assert (flipped != mirror_flipped).float().mean() > 0.95
    assert ((features - mirror_features).abs().amax(1) < 0.01).float().mean() > 0.95
    np.testing.assert_allclose(
        egocentric_state(batch.game, batch.state()), egocentric_state(batch.game, mirror.state()), atol=1e-4
    )


@given(st.lists(st.sampled_from([0, 0.001, 0.3, 5]), min_size=1, max_size=6).filter(any), st.integers(6, 300))
def test_every_opponent_with_a_weight_gets_matches_in_about_that_proportion(weights, matches):
    counts = np.bincount(share_out(weights, matches), minlength=len(weights))
    assert counts.sum() == matches and ((counts > 0) == np.greater(weights, 0)).all()
    assert np.abs(counts - matches * np.divide(weights, sum(weights))).max() <= len(weights)


@given(st.integers(0, 2**32), st.booleans())
def test_the_compiled_ray_encoder_agrees_with_the_exported_one(seed, with_noise):
    batch = make_batch(TWOS, 8)
    obs = torch.from_numpy(batch.reset(seed=seed)[0]).flatten(0, 1)
    if with_noise:
        obs += torch.rand(obs.shape, generator=torch.Generator().manual_seed(seed))
    encoder = RayEncoder(RayLayout())
    torch.testing.assert_close(encoder(obs), encoder.with_tensors(obs))


@given(st.lists(st.integers(-5, 4)), st.booleans())
def test_lazy_infos_are_the_list_of_dicts_whichever_slots_were_changed(changed, iterate_first):
    info = {"outcome": np.zeros(5), "mask": np.arange(5)}
    lazy, whole = SlotInfos(info), SlotInfos(info).to_list()
    for infos in (lazy, whole):
        if iterate_first:
            next(iter(infos))["first"] = True
        for number, slot in enumerate(changed):
            infos[slot]["number"] = number
    assert list(lazy) == whole and lazy[1:3] == whole[1:3] and [each["mask"] for each in lazy] == [0, 1, 2, 3, 4]
    with pytest.raises(IndexError):
        lazy[5]


def test_joint_actions_mirror_as_their_branches_do():
    branches = mirrored_actions(np.argwhere(np.ones((3, 3, 3))), np.ones(27))
    assert mirrored_actions(np.arange(27), np.ones(27)).tolist() == (branches @ [9, 3, 1]).tolist()


def test_a_teammate_plays_beside_each_learner():
    env = League(make_batch(TWOS, 2), Opponents(latest=1, fixed={"scripted": 1}), teammate="still")
    assert env.seats.learning.tolist() == [[True, False, True, False], [True, False, False, False]]
    env.seed(0)
    env.reset()
    env.step(np.ones((3, 3), int))
    assert env.batch.get_state()["vel"].any(-1).tolist() == [[True, False, True, False], [True, False, True, True]]


def test_the_reward_fades_until_another_is_set():
    env = League(make_batch(TWOS, 1, reward={"distance": 1.0}), Opponents(latest=1))
    env.reset()
    for change, weight in ((lambda: None, 0.25), (lambda: env.set_attr("reward", {"distance": 2.0}), 2)):
        change()
        env.fade_reward(0.75)
        rewards = env.step(np.ones((4, 3), int))[1]
        np.testing.assert_allclose(rewards, weight * env.batch.events["distance"][0], rtol=1e-6)
