"""Team sizes, sensors, and StrikersVsGoalie."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

from baselines.cli.command import parse_assignments
from baselines.judging.matches import play
from baselines.training.export import to_onnx
from baselines.wrappers.critic_state import egocentric_state
from baselines.wrappers.ray_encoder import RayEncoder
from soccer_envs import load_policy, make_batch, make_game, policy_options
from soccer_envs.twos import RAY_TAGS
from tests.contract.cases import STRIKERS, TWOS, action_script
from tests.networks import save

sensor = st.fixed_dictionaries(
    {"rays": st.integers(0, 12).map(lambda n: 2 * n + 1), "spread": st.integers(1, 180), "frames": st.integers(1, 4)}
)
sensors = st.dictionaries(st.sampled_from(["front", "back"]), sensor, min_size=1)
team_sizes = st.tuples(st.integers(1, 5), st.integers(1, 5))


def played(env_id, steps=6, matches=3, **options):
    """A batch after some random steps, and the observations of each."""
    batch = make_batch(env_id, matches, **options)
    return batch, [batch.reset(seed=0)[0], *(batch.step(each)[0] for each in action_script(batch, steps))]


def frames_of(game, side, obs):
    """As (frames, rays, floats). A frame that a sensor does not keep is NaN."""
    layout = game.ray_layout(side)
    rays = obs[: layout.size].reshape(-1, layout.floats_per_ray)
    return np.where(layout.slots[..., None] >= 0, rays[layout.slots], np.nan)


def seen(game, side, obs):
    """The name of what each newest ray has met, or None if that has no flag."""
    names = [*game.ray_layout(side).tags, "nothing"]
    return [names[ray.argmax()] if ray.any() else None for ray in frames_of(game, side, obs)[-1, :, :-1]]


@settings(max_examples=25)
@given(team_size=team_sizes, sensors=sensors)
def test_any_sensor_stacks_what_a_lone_ray_would_see_along_each_bearing(team_size, sensors):
    batch, history = played(TWOS, matches=1, team_size=team_size, sensors=sensors)
    game, player = batch.game, len(batch.agents) - 1
    frames = np.array([frames_of(game, "purple", obs[0, player]) for obs in history])
    kept = ~np.isnan(frames[-1])
    np.testing.assert_array_equal(frames[-1][kept], frames[-len(frames[0]) :, -1][kept])

    bearings, state = game.ray_layout("purple").bearings, batch.get_state()
    lone = make_batch(TWOS, len(bearings), team_size=team_size, sensors={"front": {"rays": 1, "frames": 1}})
    turned = {name: state[name].repeat(len(bearings), 0) for name in ("pos", "ball_pos")}
    rays = lone.set_state({**turned, "yaw": state["yaw"] + bearings[:, None]})[:, player]
    np.testing.assert_allclose(frames[-1, -1], rays, atol=1e-4)


@settings(max_examples=10)
@given(team_size=team_sizes, sensors=sensors)
def test_the_compiled_encoder_agrees_with_the_exported_one_on_any_sensors(team_size, sensors):
    batch, history = played(TWOS, team_size=team_size, sensors=sensors)
    encoder, obs = RayEncoder(batch.game.ray_layout("blue")), torch.tensor(history[-1][:, 0])
    torch.testing.assert_close(encoder(obs), encoder.with_tensors(obs), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("side", "column"), [("strikers", 0), ("goalie", 2)])
def test_the_compiled_encoder_agrees_with_the_exported_one_on_fewer_tags(side, column):
    batch, history = played(STRIKERS)
    layout = batch.game.ray_layout(side)
    encoder, obs = RayEncoder(layout), torch.tensor(history[-1][:, column, : layout.size])
    torch.testing.assert_close(encoder(obs), encoder.with_tensors(obs), atol=1e-4, rtol=1e-4)


@settings(max_examples=10)
@given(team_size=team_sizes)
def test_a_critic_is_shown_its_player_and_then_each_team_from_the_nearest_to_the_ball(team_size):
    batch, _ = played(TWOS, matches=1, team_size=team_size)
    state, rows = batch.get_state(), egocentric_state(batch.game, batch.state())[0]
    distances = np.linalg.norm(state["pos"][0] - state["ball_pos"][0], axis=1)
    blue, purple = np.split(distances, team_size[:1])
    for player, expected in (
        (0, [blue[0], *sorted(blue[1:]), *sorted(purple)]),
        (-1, [purple[-1], *sorted(purple[:-1]), *sorted(blue)]),
    ):
        np.testing.assert_allclose(5 * (rows[player, 10::11] + 1), expected, atol=1e-4)


def test_ten_players_in_one_corner_stay_on_the_pitch():
    batch = make_batch(TWOS, 1, team_size=5)
    crowd = np.array([14.0, 4.5]) + np.random.default_rng(0).uniform(-0.4, 0.4, (11, 2))
    batch.reset(seed=0, options={"state": {"pos": crowd[:10], "ball_pos": crowd[10]}})
    for actions in action_script(batch, 20):
        assert np.isfinite(batch.step(actions)[0]).all()
    assert (abs(batch.get_state()["pos"]) < [17.5, 7.6]).all()


@pytest.mark.parametrize(
    "options", [{"team_size": 1}, {"team_size": 3, "sensors": {"front": {"rays": 21, "frames": 1}}}]
)
def test_scripted_follows_the_scene(options):
    results = play(make_game(TWOS, max_cycles=200, **options), {"blue": ["scripted"], "purple": ["still"]}, 60, seed=0)
    assert np.mean(results.outcomes == 1) > 0.5 > 2 * np.mean(results.outcomes == 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(({"team_size": size}, "team_size") for size in (0, 6, (2, 0), (1, 2, 3), 2.0, "two", None)),
        *(({"sensors": each}, "sensor") for each in ({}, [], "side", None, {"front": 3}, [["front"]])),
        ({"sensors": {"front": {"rays": 4}}}, "front.rays must be odd"),
        ({"sensors": {"back": {"rays": 103}}}, "back.rays"),
        ({"sensors": {"front": {"spread": 181}}}, "front.spread"),
        ({"sensors": {"front": {"frames": 0}}}, "front.frames"),
        ({"sensors": {"front": {"stacks": 2}}}, "stacks.*frames"),
        ({"team_size": 3, "backend": "unity"}, "team_size"),
    ],
)
def test_impossible_teams_and_sensors_are_refused_by_name(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make_game(TWOS, **options)


def test_a_policy_plays_in_any_team_and_only_with_its_own_sensors():
    assert load_policy("champion", TWOS, team_size=(4, 1))(np.zeros(336)).shape == (3,)
    with pytest.raises(ValueError, match="sensors"):
        load_policy("champion", TWOS, sensors={"front": {"spread": 90}, "back": {}})


def staged(**fields):
    batch = make_batch(STRIKERS, 1)
    scene = {"pos": [[-9, 5], [-9, -5], [9, 5]], "yaw": [np.pi / 2] * 3, "ball_pos": [0, 0]} | fields
    return batch, batch.reset(seed=0, options={"state": scene})[0][0]


def test_each_role_has_its_own_pushes_and_reward_per_tick():
    batch, _ = staged()
    rewards = batch.step([[[1, 0, 0], [0, 1, 0], [0, 1, 0]]])[1]
    speeds = np.linalg.norm(batch.get_state()["vel"][0], axis=1)
    # From rest, a push of 2 gives 8.0514 after a decision, and one of 0.6 gives 2.2150.
    np.testing.assert_allclose(speeds, [8.0514 + (8.0514 - 2.2150) * 0.6 / 1.4, 2.2150, 8.0514], atol=1e-3)
    np.testing.assert_allclose(rewards[0], [-1e-3, -1e-3, 1e-3], rtol=1e-5)


def test_only_the_goalie_kicks_without_running_forward():
    speeds = []
    for y in (-5, 5):
        batch, _ = staged(pos=[[0, -5], [-9, 0], [0, 5]], ball_pos=[1.3, y], ball_vel=[-6, 0])
        batch.step(batch.zero_actions())
        speeds.append(batch.get_state()["ball_vel"][0, 0])
    assert 0 < speeds[0] < 6 and speeds[1] > speeds[0] + 10


def test_a_wall_closes_the_strikers_goal():
    batch, obs = staged(pos=[[-12, 2], [0, 0], [5, 1]], yaw=[-np.pi / 2] * 3, ball_pos=[-12, -2], ball_vel=[-15, 0])
    assert seen(batch.game, "strikers", obs[0])[0] == "wall"
    assert not any(batch.step(batch.zero_actions())[2].any() for _ in range(10))
    assert batch.get_state()["ball_vel"][0, 0] > 0


def test_the_goalie_sees_all_around():
    batch, obs = staged(pos=[[9, 3], [-9, 5], [9, 0]], yaw=[-np.pi / 2] * 3, ball_pos=[5, 0])
    goalie = seen(batch.game, "goalie", obs[2])
    assert [goalie[ray] for ray in (0, 19, 20, 39, 40)] == ["ball", "opponent", "wall", "own_goal", "own_goal"]
    assert [space.shape for space in batch.game.observation_spaces.values()] == [(294,), (294,), (738,)]
    assert not obs[:2, 294:].any() and set(goalie) <= set(RAY_TAGS)


@pytest.fixture
def official(reference):
    game = make_game(STRIKERS)
    return {
        side: load_policy(reference / "soccer_twos" / name, game)
        for side, name in (("strikers", "Striker.onnx"), ("goalie", "Goalie.onnx"))
    }


def test_unitys_strikers_score_and_its_goalie_delays_them(official):
    game = make_game(STRIKERS, max_cycles=150)
    easy, hard = (
        play(game, {"strikers": [official["strikers"]], "goalie": [each]}, 40, seed=0)
        for each in ("random", official["goalie"])
    )
    assert official["goalie"].side == "goalie"
    assert np.mean(easy.outcomes == 1) >= 0.9 and hard.lengths.mean() > 2 * easy.lengths.mean()


def test_a_file_of_ml_agents_that_does_not_fit_is_told_what_would(reference):
    with pytest.raises(ValueError, match=r"231 \+ 63 inputs.*blue has sensors of 264 \+ 72 floats.*sensors="):
        load_policy(reference / "soccer_twos" / "Striker.onnx", TWOS)


@pytest.mark.parametrize("sensors", ["front", "front+back"])
def test_a_file_of_ml_agents_for_the_front_rays_alone_plays(sensors, tmp_path):
    weights = np.random.default_rng(0).normal(size=(264, 9)).astype(np.float32)
    node = helper.make_node("MatMul", ["obs_0", "weights"], ["discrete_actions"])
    save(tmp_path / "front.onnx", [node], {"obs_0": [264]}, {"discrete_actions": [9]}, {"weights": weights})
    obs = played(TWOS, sensors=sensors)[1][-1][:, 0]
    actions = load_policy(tmp_path / "front.onnx", TWOS, sensors=sensors, deterministic=True)(obs)
    np.testing.assert_array_equal(actions, (obs[:, :264] @ weights).reshape(-1, 3, 3).argmax(2))
    with pytest.raises(ValueError, match="264 inputs.*sensors of 72 floats"):
        load_policy(tmp_path / "front.onnx", TWOS, sensors="back")


def test_the_options_that_fit_a_policy_file_have_its_sensors_and_team(tmp_path):
    game = make_game(TWOS, team_size=(3, 1), sensors={"back": {"rays": 5}})
    (tmp_path / "policy.onnx").write_bytes(to_onnx(torch.nn.Linear(120, 9), game, "blue", stochastic=True))
    env_id, options, _ = policy_options(tmp_path)
    assert make_game(env_id, **options).scene == game.scene
    with pytest.raises(ValueError, match="fit it: (.*)") as refusal:
        load_policy(tmp_path, TWOS)
    words = str(refusal.value).partition("fit it: ")[2].split()
    assert make_game(TWOS, **parse_assignments(words)).scene == game.scene
