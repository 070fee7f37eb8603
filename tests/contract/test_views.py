import signal
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checks

import soccer_envs
from soccer_envs import hfo_v0, make_batch, make_sb3_vec, soccer_twos_v0
from soccer_envs.core.trees import take, unpadding_slices
from tests.contract.cases import HFO, TWOS, action_script, both_games, every_case, rows, same

# What PettingZoo says of any env with Dict or MultiDiscrete spaces, or with sides that differ.
STANDING = (
    "space for each agent probably should be|Observation is not a NumPy array|Agents have different|different shapes"
)


@pytest.fixture(autouse=True)
def warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", f".*({STANDING})")
        yield


@every_case
def test_pettingzoos_checks(env_id, options):
    def make(kind):
        return pettingzoo.make(kind, env_id, max_cycles=20, **options)

    checks.parallel_api_test(make("parallel"), num_cycles=50)
    checks.api_test(make("aec"), num_cycles=50)
    checks.parallel_seed_test(lambda: make("parallel"), num_cycles=30)
    checks.seed_test(lambda: make("aec"), num_cycles=30)


@pytest.mark.parametrize("module", [soccer_twos_v0, hfo_v0])
def test_the_versioned_modules(module):
    checks.max_cycles_test(module)
    checks.render_test(module.env)


@every_case
def test_gymnasiums_check(env_id, options):
    check_env(gymnasium.make(env_id, **options).unwrapped, skip_render_check=bool(options))


@every_case
def test_the_parallel_view_is_a_batch_of_one(env_id, options):
    batch, env = (
        make_batch(env_id, 1, max_cycles=5, **options),
        pettingzoo.make("parallel", env_id, max_cycles=5, **options),
    )

    def by_agent(tree, spaces):
        return {
            agent: take(tree, (0, column), unpadding_slices(spaces[agent])) for column, agent in enumerate(batch.agents)
        }

    assert same(env.reset(seed=3)[0], by_agent(batch.reset(seed=3)[0], env.observation_spaces))
    for actions in action_script(batch, 5):
        _, rewards, *_, info = batch.step(actions)
        own_obs, own_rewards, _, truncations, infos = env.step(by_agent(actions, env.action_spaces))
        assert list(own_rewards.values()) == rewards[0].tolist()
    assert same(own_obs, by_agent(info["final_obs"], env.observation_spaces))
    assert all(truncations.values()) and not env.agents
    assert {each["outcome"] for each in infos.values()} == {batch.game.time_outcome}


@both_games
@pytest.mark.parametrize("kind", ["parallel", "aec"])
def test_a_single_env_takes_a_state(env_id, kind):
    env = pettingzoo.make(kind, env_id)
    env.reset(seed=0, options={"state": {"ball_pos": [5, 1]}})
    assert env.get_state()["ball_pos"].tolist() == [[5, 1]]
    assert set(env.set_state({"ball_pos": [[6, 2]]})) == set(env.possible_agents)
    assert env.get_state()["ball_pos"].tolist() == [[6, 2]]


@pytest.mark.parametrize(
    ("env_id", "options", "learners"),
    [(TWOS, {}, 4), (TWOS, {"opponent": "random"}, 2), (HFO, {"defense_agents": 1}, 2)],
)
def test_the_vec_env_keeps_the_end_of_an_episode(env_id, options, learners):
    def run(seed, max_cycles):
        vec = make_sb3_vec(env_id, 3, max_cycles=max_cycles, **options)
        vec.seed(seed)
        first = vec.reset()
        actions = np.ones((vec.num_envs, *vec.action_space.shape), vec.action_space.dtype)
        return first, [vec.step(actions) for _ in range(4)]

    first, steps = run(1, 4)
    obs, _, dones, infos = steps[-1]
    assert len(first) == 3 * learners == len(np.unique(first, axis=0))
    assert same(run(1, 4)[1][-1][0], obs) and not same(run(2, 4)[0], first)
    assert dones.all() and not steps[-2][2].any()
    assert all(info["TimeLimit.truncated"] and info["outcome"] > 2 and info["episode"]["l"] == 4 for info in infos)
    assert same(np.array([info["terminal_observation"] for info in infos]), run(1, 50)[1][-1][0])


def test_a_goal_is_no_time_out_in_the_vec_env():
    vec = make_sb3_vec(TWOS, 1)
    vec.set_options({"state": {"ball_pos": [15.2, 0]}})
    vec.reset()
    _, rewards, dones, infos = vec.step(np.zeros((4, 3), int))
    assert dones.all() and (np.sign(rewards) == [1, 1, -1, -1]).all()
    assert [(info["outcome"], info["TimeLimit.truncated"]) for info in infos] == [(1, False)] * 4


@every_case
def test_the_vector_env_is_the_single_env_many_times(env_id, options):
    options = {**options, "max_cycles": 4}
    ours = gymnasium.make_vec(env_id, 2, **options)
    stock = gymnasium.make_vec(env_id, 2, vectorization_mode="sync", **options)
    assert ours.unwrapped.batch.num_envs == 2
    assert same(ours.reset(seed=[4, 9])[0], stock.reset(seed=[4, 9])[0])
    ours.action_space.seed(0)
    for _ in range(7):
        actions = ours.action_space.sample()
        result, expected = ours.step(actions), stock.step(actions)
        assert result[0] in ours.observation_space
        assert same(result[:4], expected[:4]) and same(result[4]["outcome"], expected[4]["outcome"])


@both_games
def test_the_vector_env_can_restart_in_the_same_step(env_id):
    modes = gymnasium.vector.AutoresetMode
    now, later = (
        gymnasium.make_vec(env_id, 2, max_cycles=1, autoreset_mode=mode) for mode in (modes.SAME_STEP, modes.NEXT_STEP)
    )
    actions = now.action_space.sample()
    now.reset(seed=0), later.reset(seed=0)
    info = now.step(actions)[-1]
    assert info["_final_obs"].all() and same(info["final_obs"], later.step(actions)[0])


def test_other_players_can_be_replaced_between_episodes():
    seen = []

    def runner(obs):
        seen.append(obs.shape)
        return np.tile([1, 0, 0], (len(obs), 1))

    env = gymnasium.make(TWOS, teammate="still", opponent="still")
    for options, moving in (
        (None, [0, 0, 0, 0]),
        ({"opponent": runner}, [0, 0, 1, 1]),
        ({"teammate": runner}, [0, 1, 1, 1]),
    ):
        env.reset(seed=0, options=options)
        env.step([0, 0, 0])
        assert env.unwrapped.get_state()["vel"][0].any(1).tolist() == moving
    assert seen == [(2, 336), (3, 336)]


@every_case
@pytest.mark.parametrize("name", ["random", "still", "scripted"])
def test_built_in_policies_give_the_envs_own_actions(env_id, options, name):
    batch = make_batch(env_id, 3, **options)
    obs, _ = batch.reset(seed=0)
    for side in batch.game.sides:
        policy = soccer_envs.load_policy(name, env_id, seed=0, side=side, **options)
        column = batch.game.columns(side)[0]
        actions = policy(rows(obs, (slice(None), column)))
        assert all(rows(actions, row) in batch.game.action_spaces[batch.agents[column]] for row in range(3))


@both_games
def test_the_window_opens_and_closes(env_id):
    env = pettingzoo.make("parallel", env_id, render_mode="human")
    env.reset(seed=0)
    window = env.batch._window
    assert env.render() is None and not window.closed
    env.close()
    assert window.closed


def test_a_finished_state_needs_a_reset():
    env = pettingzoo.make("parallel", TWOS)
    env.reset(options={"state": {"outcome": 1}})
    assert env.agents == []


def test_every_seat_needs_a_player():
    seats = soccer_envs.Seats(make_batch(TWOS, 2), np.zeros((2, 4), bool))
    seats.seat("still", "blue")
    seats.reset()
    with pytest.raises(ValueError, match="4 seats have no player"):
        seats.step()


def test_a_player_swapped_in_after_a_seed_repeats_its_match():
    def match():
        env = gymnasium.make(TWOS)
        env.reset(seed=0)
        env.reset(options={"opponent": "random"})
        for _ in range(5):
            env.step([0, 0, 0])
        return env.unwrapped.get_state()["pos"]

    np.testing.assert_array_equal(match(), match())


@both_games
def test_pictures_ring_an_agent_and_caption_the_end(env_id):
    plain = soccer_envs.make_batch(env_id)
    highlighted = soccer_envs.make_batch(env_id, overlays=plain.agents[1])
    plain.reset(seed=0), highlighted.reset(seed=0)
    running = plain.picture()
    plain.set_state({"outcome": [1]})
    assert 100 < (running != highlighted.picture()).any(-1).sum() < (running != plain.picture()).any(-1).sum()


def test_a_process_with_a_window_can_be_terminated():
    program = (
        f"import os, signal, soccer_envs; soccer_envs.make_batch({TWOS!r}, render_mode='human').reset();"
        "os.kill(os.getpid(), signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=100).returncode == -signal.SIGTERM


@pytest.mark.parametrize("kind", ["parallel", "aec"])
@pytest.mark.parametrize("wrapper", ["frame_skip_v0", "black_death_v3", "sticky_actions_v0"])
def test_supersuits_wrappers_play_through_the_end_of_an_episode(kind, wrapper):
    warnings.simplefilter("ignore")
    supersuit = pytest.importorskip("supersuit")
    arguments = {"frame_skip_v0": [4], "sticky_actions_v0": [0.5]}.get(wrapper, [])
    env = getattr(supersuit, wrapper)(pettingzoo.make(kind, TWOS, max_cycles=6), *arguments)
    env.reset(seed=0)
    for _ in range(40):
        if kind == "parallel" and env.agents:
            env.step(dict.fromkeys(env.agents, np.zeros(3, int)))
        elif env.agents:
            env.step(None if any(env.last()[2:4]) else np.zeros(3, int))
    assert not env.agents and env.unwrapped.get_state()["outcome"][0] == env.unwrapped.batch.game.time_outcome


def test_an_aec_wrapper_can_end_the_episode():
    env = pettingzoo.make("aec", HFO, actions="high", flat_actions=True)
    env = pettingzoo.utils.wrappers.TerminateIllegalWrapper(env, illegal_reward=-1)
    env.reset(seed=0)
    env.step(env.last()[4]["action_mask"].argmin())
    assert all(env.terminations.values()) and env.rewards["offense_0"] == -1


def test_the_vec_env_has_what_recorders_read():
    vec = make_sb3_vec(HFO, max_cycles=1, render_mode="rgb_array")
    vec.reset()
    infos = vec.step(np.zeros((2, 10)))[3]
    assert vec.metadata["render_fps"] == 10 and infos[0]["episode"].keys() == {"r", "l", "t"}
    assert vec.get_attr("max_cycles") == [1, 1] and vec.render().ndim == 3
