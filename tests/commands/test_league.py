import numpy as np
import pytest
import torch

from baselines.encoding.overview import overview
from baselines.encoding.rays import RayEncoder
from baselines.league.league import League, Opponents
from soccer_envs import make_batch
from tests.contract.cases import TWOS, action_script


def league(matches, **opponents):
    env = League(make_batch(TWOS, matches, reward={"goal": -1.0}), Opponents(**opponents), seed=0)
    actor = torch.nn.Linear(336, 9)
    env.follow(actor)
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
    assert torch.allclose(env.pool.snapshots[0].actor.bias, first.actor.bias + 1)
    finish(env, [1, 0])
    assert first.rating < 1200 and env._facing[1] is first and env._facing[0] in env.pool.snapshots


def test_mirror_images_encode_alike_and_act_in_mirror():
    batch, mirror = make_batch(TWOS, 50), make_batch(TWOS, 50)
    batch.reset(seed=0)
    start = batch.get_state()
    mirror.set_state(
        {"pos": start["pos"] * (1, -1), "ball_pos": start["ball_pos"] * (1, -1), "yaw": np.pi - start["yaw"]}
    )
    encoder = RayEncoder()
    for actions in action_script(batch, 3):
        obs, mirror_obs = (
            batch.step(actions)[0],
            mirror.step(encoder.real_actions(actions.reshape(-1, 3), np.ones(200)).reshape(actions.shape))[0],
        )
    (features, flipped), (mirror_features, mirror_flipped) = (
        encoder(torch.from_numpy(each).flatten(0, 1)) for each in (obs, mirror_obs)
    )
    assert (flipped != mirror_flipped).float().mean() > 0.95
    assert ((features - mirror_features).abs().amax(1) < 0.01).float().mean() > 0.95
    np.testing.assert_allclose(overview(batch.get_state()), overview(mirror.get_state()), atol=1e-4)
