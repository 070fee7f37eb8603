"""Staged scenes. The figures are Unity's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from baselines.judging.matches import play_both_sides, wins_draws_losses
from soccer_envs import load_policy, make_batch, make_game
from tests.twos.recordings import TWOS, distance_to_boxes, newest_rays

EAST = np.pi / 2
PARKED = [(-10, 5), (-10, -5), (10, 5), (10, -5)]
BALL, OWN_GOAL, OTHER_GOAL, WALL, TEAMMATE, OPPONENT, NOTHING = range(7)


def scene(players=None, options=None, **fields):
    """Everyone faces +x, and those not in `players` stand aside."""
    pos = [(players or {}).get(index, spot) for index, spot in enumerate(PARKED)]
    batch = make_batch(TWOS, 1, autoreset="next_step", **options or {})
    obs, _ = batch.reset(seed=0, options={"state": {"ball_pos": (0, 3), "pos": pos, "yaw": [EAST] * 4, **fields}})
    return batch, obs[0]


def act(batch, action=(0, 0, 0), player=0, times=1):
    actions = batch.zero_actions()
    actions[0, player] = action
    return [batch.step(actions) for _ in range(times)][-1]


def state(batch, name):
    return batch.get_state()[name][0]


@pytest.mark.parametrize(
    ("action", "moved", "velocity"),
    [
        ((1, 0, 0), (0.5030, 0), (8.0514, 0)),
        ((2, 0, 0), (-0.5030, 0), (-8.0514, 0)),
        ((0, 1, 0), (0, -0.1384), (0, -2.2150)),
        ((1, 2, 0), (0, 0.1384), (0, 2.2150)),
    ],
)
def test_a_player_from_rest(action, moved, velocity):
    batch, _ = scene({0: (0, 0)})
    act(batch, action)
    np.testing.assert_allclose([state(batch, "pos")[0], state(batch, "vel")[0]], [moved, velocity], atol=1e-4)


@pytest.mark.parametrize(("choice", "degrees"), [(1, 80), (2, 100)])
def test_a_turn_is_ten_degrees(choice, degrees):
    batch, _ = scene()
    act(batch, (0, 0, choice))
    assert np.degrees(state(batch, "yaw")[0]) == pytest.approx(degrees)


@pytest.mark.parametrize(("decisions", "distance", "speed"), [(1, 0.7481, 8.7159), (10, 4.1557, 2.2433)])
def test_a_sliding_ball(decisions, distance, speed):
    batch, _ = scene(ball_vel=(10, 0))
    act(batch, times=decisions)
    np.testing.assert_allclose([state(batch, "ball_pos")[0], state(batch, "ball_vel")[0]], [distance, speed], atol=2e-4)


def test_only_running_forward_arms_the_kick_and_only_a_new_contact_fires_it():
    def ball_speed(action, **fields):
        batch, _ = scene({0: (-1.13, 3)}, **fields)
        act(batch, action)
        return state(batch, "ball_vel")[0]

    assert ball_speed((1, 1, 0)) > 11
    assert ball_speed((0, 1, 0)) < 1
    assert ball_speed((1, 1, 0), touching=[1, 0, 0, 0]) < 1


def test_the_ball_bounces_off_a_wall_and_a_player_does_not():
    batch, _ = scene({0: (5, 6.9)}, ball_pos=(0, 6.6), ball_vel=(0, 10), vel=[(0, 10), (0, 0), (0, 0), (0, 0)])
    act(batch)
    assert -8 < state(batch, "ball_vel")[1] < -5
    assert abs(state(batch, "vel")[0, 1]) < 0.01


@pytest.mark.parametrize(("x", "outcome"), [(15.1, 1), (-15.1, 2)])
def test_a_goal_pays_less_the_later_it_falls(x, outcome):
    batch, _ = scene(ball_pos=(x, 0), tick=999)
    _, rewards, terminated, truncated, info = act(batch)
    assert terminated[0] and not truncated[0] and info["outcome"][0] == outcome
    np.testing.assert_allclose(rewards[0], [0.8, 0.8, -1, -1] if outcome == 1 else [-1, -1, 0.8, 0.8])
    act(batch)
    assert state(batch, "tick") == 0


def test_the_ticks_left_after_a_goal_count_towards_the_next_episode():
    batch, _ = scene(ball_pos=(15.1, 0))
    act(batch, times=2)
    assert state(batch, "tick") == 4


def test_the_thousandth_decision_truncates_without_reward():
    batch, _ = scene(ball_pos=(15.09, 0), tick=4990)
    assert not act(batch)[4]["outcome"][0]
    _, rewards, terminated, truncated, _ = act(batch)
    assert truncated[0] and not terminated[0] and not rewards.any()


def test_kick_offs():
    batch = make_batch(TWOS, 2000)
    batch.reset(seed=0)
    start = batch.get_state()
    for values, middle, reach in (
        (start["ball_pos"], 0, 2.5),
        (start["pos"][..., 0], [-8.19] * 2 + [8.19] * 2, 5),
        (np.degrees(start["yaw"]), [90, 90, -90, -90], 10),
    ):
        np.testing.assert_allclose(
            [(values - middle).min(0), (values - middle).max(0)] / np.array([[-reach], [reach]]), 1, atol=0.01
        )
    assert (start["pos"][..., 1] == [1.2, -1.2, 1.2, -1.2]).all()


def test_what_rays_meet():
    _, obs = scene({0: (0, 0), 1: (-5, 0), 2: (2, -2 * np.tan(np.radians(60)))}, ball_pos=(5, 0))
    tags, fractions = newest_rays(obs)
    assert tags[0, [0, 9, 10, 11]].tolist() == [BALL, OPPONENT, WALL, TEAMMATE]
    np.testing.assert_allclose(
        20 * fractions[0, [0, 9, 10, 11]],
        [5 - 1.006858, 4 - 0.866025, 7.00807 / np.sin(np.pi / 3), 5 - 0.866025],
        atol=1e-4,
    )


def test_the_goals_are_own_and_other_by_team():
    tags, fractions = newest_rays(scene({0: (0, 0), 2: (-6, 2)})[1])
    assert tags[0, [0, 11]].tolist() == [OTHER_GOAL, OWN_GOAL]
    assert tags[2, 11] == OTHER_GOAL
    assert 20 * fractions[0, 0] == pytest.approx(17.406 - 0.55, abs=1e-4)


def test_a_player_pressed_into_a_wall_sees_through_it():
    looks = [newest_rays(scene({0: (0, z)}, yaw=[0] * 4)[1]) for z in (7.0, 7.01)]
    assert [tags[0, 0] for tags, _ in looks] == [WALL, NOTHING]
    assert looks[1][1][0, 0] == 1


def test_frames_are_stacked_oldest_first_per_sensor():
    batch, first = scene()
    second = act(batch, (1, 0, 1))[0][0]
    for sensor in (slice(0, 264), slice(264, 336)):
        before, after = first[0, sensor].reshape(3, -1), second[0, sensor].reshape(3, -1)
        assert not before[:2].any() and not after[0].any()
        assert np.array_equal(after[1], before[2]) and not np.array_equal(after[2], before[2])


def test_passes_interceptions_and_shots():
    def events(last_touch, ball_x):
        batch, _ = scene({0: (ball_x - 1.13, 0)}, ball_pos=(ball_x, 0), last_touch=last_touch)
        act(batch, (1, 0, 0))
        return {name: values[0].tolist() for name, values in batch.events.items()}

    passed, taken = events(1, -5), events(2, 9)
    assert passed["pass"] == [0, 1, 0, 0] and not any(passed["interception"] + passed["shot"])
    assert taken["interception"] == taken["shot"] == taken["touch"] == [1, 0, 0, 0] and not any(taken["pass"])
    assert taken["possession"] == [1, 1, 0, 0]
    assert taken["progress"][0] == -taken["progress"][2] > 0


def spots(count):
    return arrays(float, (count, 2), elements=st.floats(-1, 1)).map(lambda unit: unit * (9, 7))


@given(places=spots(5), yaw=arrays(float, 4, elements=st.floats(-3, 3)))
def test_both_teams_see_alike(places, yaw):
    places = places * (0.3, 0.95) + np.arange(5)[:, None] * 1e-3
    swap = [2, 3, 0, 1]
    _, obs = scene(dict(enumerate(places[:4])), ball_pos=places[4], yaw=yaw)
    _, turned = scene(dict(enumerate(-places[swap])), ball_pos=-places[4], yaw=yaw[swap] + np.pi)
    # Unity's two goals differ by 0.04, so each player's ray may graze one and miss the other.
    assert (np.abs(obs - turned[swap]).reshape(4, -1, 8).max(-1) > 0.005).sum(1).max() <= 2


@given(
    places=spots(5),
    speeds=spots(5),
    squeeze=st.sampled_from([0, 0.05, 1]),
    corner=st.sampled_from([(0, 0), (13.3, 6.7), (-14.4, 3.6)]),
)
def test_bodies_stay_in_the_arena_from_any_state(places, speeds, squeeze, corner):
    places = np.array(corner) + places * (squeeze if corner == (0, 0) else 0.01 * squeeze)
    batch, _ = scene(dict(enumerate(places[:4])), ball_pos=places[4], vel=4 * speeds[:4], ball_vel=15 * speeds[4])
    for _ in range(10):
        obs = act(batch, (1, 0, 0))[0]
        x, z = np.abs(np.vstack([state(batch, "pos"), state(batch, "ball_pos")])).T
        assert obs.min() >= 0 and obs.max() <= 1
        assert (((z < 7.74) & (0.866 * x + 0.5 * z < 15.73)) | ((z < 4.2) & (x < 17.44))).all()


def test_rays_end_on_the_nearest_box():
    batch = make_batch(TWOS, 500)
    rng = np.random.default_rng(0)
    pos, yaw = rng.uniform((-16.5, -3.5), (16.5, 3.5), (500, 4, 2)), rng.uniform(-3, 3, (500, 4))
    tags, fractions = newest_rays(batch.set_state({"pos": pos, "yaw": yaw}))
    heading = np.stack([np.sin(yaw), np.cos(yaw)], -1)
    along = pos[:, :, None] + (20 * fractions[..., :1] * np.linspace(0, 1, 60))[..., None] * heading[:, :, None]
    clearance = distance_to_boxes(along)
    assert clearance.min() > 0.5 - 1e-3
    np.testing.assert_allclose(clearance[np.isin(tags[..., 0], [OWN_GOAL, OTHER_GOAL, WALL]), -1], 0.5, atol=1e-3)


@pytest.mark.parametrize("opponent", ["random", "still"])
def test_the_scripted_team_is_competent(opponent):
    game = make_game(TWOS)
    assert wins_draws_losses(game, play_both_sides(game, ["scripted"], [opponent], 500, seed=0))[0] > 400


def test_both_kicks_share_out_the_matches():
    balls = {}
    for kick in ("contact", "centres", "both"):
        batch = make_batch("soccer/soccer_twos-v0", 8, kick=kick)
        obs, policy = batch.reset(seed=0)[0], load_policy("scripted", batch.game)
        for _ in range(25):
            obs = batch.step(policy(obs.reshape(32, -1)).reshape(8, 4, 3))[0]
        balls[kick] = batch.get_state()["ball_pos"]
    assert (balls["contact"] != balls["centres"]).any(1).sum() > 4
    np.testing.assert_array_equal(
        balls["both"], np.where(np.arange(8)[:, None] % 2, balls["centres"], balls["contact"])
    )
