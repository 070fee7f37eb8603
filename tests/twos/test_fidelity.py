"""Against recordings of real Unity, and with Unity's own policy."""

import numpy as np
import pytest

from baselines.judging.matches import play_both_sides, wins_draws_losses
from soccer_envs import make_game
from tests.twos.recordings import TWOS, ray_agreement, replay_trajectory


def test_rays(reference):
    agrees = ray_agreement(reference / "soccer_twos")
    assert agrees.shape == (2978, 14)
    assert agrees.mean() >= 0.999


def test_one_decision_of_dynamics_and_every_goal(reference):
    errors, touched, outcomes, real_outcomes = replay_trajectory(reference / "soccer_twos")
    assert errors["ball_pos"].mean() <= 0.005
    assert errors["pos"].mean() <= 0.005
    assert errors["ball_vel"][touched].mean() < 0.45
    assert np.count_nonzero(real_outcomes) == 10
    np.testing.assert_array_equal(outcomes, real_outcomes)


def test_the_official_policy_beats_random(reference):
    game, official = make_game(TWOS), [reference / "soccer_twos" / "SoccerTwos.onnx"]
    assert wins_draws_losses(game, play_both_sides(game, official, ["random"], 1000, seed=0))[0] >= 975


@pytest.mark.parametrize(("kick", "shortest", "longest"), [("contact", 68, 81), ("centres", 58, 71)])
def test_the_length_of_the_official_policys_self_play(reference, kick, shortest, longest):
    official = [reference / "soccer_twos" / "SoccerTwos.onnx"]
    assert (
        shortest
        <= play_both_sides(make_game(TWOS, kick=kick), official, official, 800, seed=0).lengths.mean()
        <= longest
    )
