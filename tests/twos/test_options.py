"""Flat actions, and a kick that each episode draws."""

import itertools

import gymnasium
import numpy as np
import pytest

from soccer_envs import NetworkPolicy, load_policy, make_batch, make_game, make_sb3_vec
from tests.contract.cases import TWOS, same

CHOICES = np.array(list(itertools.product(range(3), repeat=3)))


def test_a_flat_action_is_its_branches_in_c_order():
    flat, branched, rng = make_batch(TWOS, 8, flat_actions=True), make_batch(TWOS, 8), np.random.default_rng(0)
    assert flat.game.action_spaces["blue_0"] == gymnasium.spaces.Discrete(27)
    assert same(flat.reset(seed=0), branched.reset(seed=0))
    for actions in rng.integers(0, 27, (20, 8, 4)):
        assert same(flat.step(actions), branched.step(CHOICES[actions]))
    with pytest.raises(ValueError, match="from 0 to 26"):
        flat.step(np.full((8, 4), 27))
    assert make_sb3_vec(TWOS).action_space == gymnasium.spaces.MultiDiscrete([3, 3, 3])


def joint_scores(game):
    return NetworkPolicy(
        lambda inputs: {"scores": inputs["observation"][:, 183::2][:, :27]}, game, "purple", stochastic=True
    )


class Model:
    """As a Stable-Baselines3 model that was trained under one form of the actions."""

    def __init__(self, game):
        self.policy = load_policy("scripted", game)

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return self.policy(observation), None


@pytest.mark.parametrize("make_player", [lambda game: "champion", lambda game: "random", joint_scores, Model])
def test_every_player_plays_alike_under_either_form(make_player):
    states = []
    for made_flat, played_flat in itertools.product([False, True], repeat=2):
        player = make_player(make_game(TWOS, flat_actions=made_flat))
        batch = make_batch(TWOS, 4, opponent=player, flat_actions=played_flat)
        batch.reset(seed=0)
        for _ in range(8):
            batch.step(batch.zero_actions())
        states.append(batch.state())
    assert np.ptp(states, axis=0).max() == 0 and batch.get_state()["vel"][:, 2:].any()


def test_each_episode_of_a_single_env_draws_its_kick():
    env, kicks = gymnasium.make(TWOS, kick="random", max_cycles=1).unwrapped, []
    env.reset(seed=0)
    for _ in range(200):
        env.reset()
        kicks.append(env.get_state()["kick_along_centres"][0])
    assert 70 < sum(kicks) < 130 and 70 < np.count_nonzero(np.diff(kicks)) < 130


def test_a_drawn_kick_is_one_of_the_two_and_is_saved():
    scene = {
        "ball_pos": [[0.0, 0.6]] * 2,
        "pos": [[[-1.5, 0], [-9, 3], [9, 3], [9, -3]]] * 2,
        "yaw": np.full((2, 4), 1.57),
    }
    ends = []
    for kick, drawn in (("both", {}), ("random", {"kick_along_centres": [False, True]})):
        batch = make_batch(TWOS, 2, kick=kick)
        batch.reset(seed=0, options={"state": scene | drawn})
        saved, batch = batch.get_state(), make_batch(TWOS, 2, kick=kick)
        batch.set_state(saved)
        for _ in range(3):
            batch.step(np.tile([1, 0, 0], (2, 4, 1)))
        ends.append(batch.get_state()["ball_vel"])
    assert same(*ends) and np.abs(ends[0][0] - ends[0][1]).max() > 0.1
