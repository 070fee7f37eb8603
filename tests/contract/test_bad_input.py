import gymnasium
import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soccer_envs import Seats, make_batch
from tests.contract.cases import HFO, TWOS, both_games, same


def started(env_id, **options):
    batch = make_batch(env_id, 2, **options)
    batch.reset(seed=0)
    return batch


def with_entry(value, dtype=float):
    actions = np.zeros((2, 4, 3), dtype)
    actions[1, 2, 0] = value
    return actions


def hfo_actions(kind=0, param=0.0, **extra):
    return {"kind": np.full((2, 2), kind), "params": np.full((2, 2, 6), param), **extra}


@pytest.mark.parametrize(
    ("env_id", "actions", "words"),
    [
        (TWOS, with_entry(3, int), "purple_0 is out of range: 3"),
        (TWOS, with_entry(-1, np.int8), "purple_0 is out of range: -1"),
        (TWOS, with_entry(2**63, np.uint64), "purple_0 is out of range: 9223372036854775808"),
        (TWOS, with_entry(0.5), "0.5 is not a whole number"),
        (TWOS, with_entry(np.nan), "nan"),
        (TWOS, np.zeros((2, 4), int), r"shape \(2, 4, 3\)"),
        (TWOS, "forward", "must hold numbers"),
        (HFO, hfo_actions(kind=4), "'kind' of offense_0 is out of range"),
        (HFO, hfo_actions(param=np.nan), "'params' of offense_0 .* nan is not finite"),
        (HFO, hfo_actions(param=np.inf), "inf is not finite"),
        (HFO, hfo_actions(message=0), "keys"),
        (HFO, np.zeros((2, 2, 10)), "must be a dict"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(env_id, actions, words):
    batch = started(env_id)
    before = batch.get_state()
    with pytest.raises((ValueError, TypeError), match=words):
        batch.step(actions)
    assert same(batch.get_state(), before)


@given(
    st.sampled_from(["kind", "params"]),
    st.sampled_from([np.float16, np.float32, np.float64, np.longdouble]),
    st.sampled_from([np.nan, np.inf, -np.inf]),
    st.integers(1, 70),
    st.integers(0, 10**6),
)
def test_one_bad_number_is_found_wherever_it_is(key, dtype, value, matches, place):
    batch = make_batch(HFO, matches)
    batch.reset(seed=0)
    actions = batch.zero_actions()
    actions["params"] = np.full(actions["params"].shape, np.finfo(dtype).max, dtype)
    batch.step(actions)
    actions[key] = actions[key].astype(dtype)
    place = np.unravel_index(place % actions[key].size, actions[key].shape)
    actions[key][place] = value
    with pytest.raises(ValueError, match=f"'{key}' of offense_{place[1]} is out of range: {value}"):
        batch.step(actions)


def test_a_kind_that_only_the_other_side_has_is_refused():
    batch = started(HFO, defense_agents=1)
    actions = batch.zero_actions()
    actions["kind"][:, 2] = 4
    batch.step(actions)
    actions["kind"][:, 1] = 4
    with pytest.raises(ValueError, match="offense_1"):
        batch.step(actions)


@both_games
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"ball_speed": 1}, "ball_speed"),
        ({"pos": np.zeros((2, 9, 2))}, "'pos' must have shape"),
        ({"ball_vel": np.full((2, 2), np.nan)}, "'ball_vel'.*nan"),
        ({"ball_vel": np.full((2, 2), 1e30)}, "'ball_vel' must lie"),
        ({"outcome": [0.5, 0]}, "whole numbers"),
        ({"format": [9, 9]}, "format 9"),
    ],
)
def test_a_bad_state_is_named_and_changes_nothing(env_id, fields, words):
    batch = started(env_id)
    before = batch.get_state()
    fields = {"ball_pos": np.ones((2, 2)), **fields}
    for attempt in (lambda: batch.set_state(fields), lambda: batch.reset(seed=5, options={"state": fields})):
        with pytest.raises(ValueError, match=words):
            attempt()
        assert same(batch.get_state(), before)


@pytest.mark.parametrize(
    ("env_id", "options", "words"),
    [
        ("soccer/tennis-v0", {}, "tennis"),
        (TWOS, {"kik": "centres"}, "kik"),
        (TWOS, {"kick": "hard"}, "hard"),
        (TWOS, {"reward": "dense"}, "dense"),
        (TWOS, {"reward": {"style": 1}}, "style"),
        (TWOS, {"reward": {"goal": float("nan")}}, "finite"),
        (TWOS, {"reward": {"goal": [1, 2]}}, "one weight for each"),
        (TWOS, {"num_envs": 0}, "num_envs"),
        (TWOS, {"num_envs": 10**9}, "num_envs"),
        (TWOS, {"num_envs": 10**6}, "2 GiB"),
        (TWOS, {"threads": 0}, "threads"),
        (TWOS, {"max_cycles": 1.5}, "max_cycles"),
        (TWOS, {"render_mode": "ansi"}, "ansi"),
        (HFO, {"offense_agents": 11}, "offense_agents"),
        (HFO, {"offense_agents": 0}, "offense_agents"),
        (HFO, {"defense_agents": 12}, "defense_agents"),
        (HFO, {"messages": 10**6}, "messages"),
        (HFO, {"actions": ["dash", "fly"]}, "fly"),
        (HFO, {"actions": ["dash", "dash"]}, "only once"),
        (HFO, {"ball_x_min": 0.5}, "ball_x_min"),
        (HFO, {"deterministic": "no"}, "deterministic"),
    ],
)
def test_a_bad_option_is_named(env_id, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make_batch(env_id, **options)


@both_games
def test_a_step_needs_a_reset(env_id):
    batch = make_batch(env_id, 1)
    steps = [
        (batch, batch.zero_actions()),
        (pettingzoo.make("parallel", env_id), {}),
        (pettingzoo.make("aec", env_id), 0),
    ]
    for env, action in steps:
        with pytest.raises(ValueError, match="reset"):
            env.step(action)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"red_0": [0, 0, 0]}, "red_0"), ({"blue_1": [0, 0]}, "blue_1"), ({"purple_1": [0, 0, 7]}, "purple_1")],
)
def test_the_parallel_view_names_the_agent(change, words):
    env = pettingzoo.make("parallel", TWOS)
    env.reset(seed=0)
    before = env.get_state()
    with pytest.raises(ValueError, match=words):
        env.step({**dict.fromkeys(env.agents, [0, 0, 0]), **change})
    with pytest.raises(ValueError, match="no action for blue_1"):
        env.step({"blue_0": [0, 0, 0]})
    assert same(env.get_state(), before)


def test_a_refused_turn_can_be_taken_again():
    env = pettingzoo.make("aec", TWOS)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="blue_0"):
        env.step([9, 0, 0])
    assert env.agent_selection == "blue_0"


def test_a_reward_function_must_give_a_finite_reward_per_agent():
    for function, words in ((lambda events: 1.0, "shape"), (lambda events: events["goal"] * np.nan, "finite")):
        batch = started(TWOS, reward=function)
        with pytest.raises(ValueError, match=words):
            batch.step(batch.zero_actions())


def test_seats_and_masks_refuse_what_does_not_fit():
    batch = make_batch(HFO, 2, offense_agents=1, defense_agents=2)
    obs, _ = batch.reset(seed=0)
    for call, words in (
        (lambda: Seats(batch, np.ones((2, 3), bool)), "same spaces"),
        (lambda: Seats(batch, np.ones((2, 3), int)), "bool array"),
        (lambda: batch.info(obs[..., :3]), "whole batch"),
        (lambda: batch.game.applicable("offense", obs[:, 0, :3]), "shape"),
        (lambda: make_batch(HFO, hearing="hfo"), "needs messages"),
    ):
        with pytest.raises(ValueError, match=words):
            call()


def test_a_player_that_gives_predicts_pair_is_told_so():
    env = gymnasium.make(TWOS, opponent=lambda rows: (np.zeros((len(rows), 3), int), None))
    env.reset(seed=0)
    with pytest.raises(TypeError, match=r"predict\(obs\)\[0\]"):
        env.step([0, 0, 0])


def test_a_plain_batch_ignores_no_setting():
    batch = make_batch(TWOS)
    with pytest.raises(ValueError, match="unknown reset option 'stat'"):
        batch.reset(options={"stat": {}})
    batch.reward, batch.start = {"distance": 1.0}, lambda rng, count: {"ball_pos": np.full((count, 2), 5.0)}
    batch.reset(seed=0)
    assert batch.get_state()["ball_pos"].tolist() == [[5, 5]]
    np.testing.assert_array_equal(batch.step(batch.zero_actions() + 1)[1], batch.events["distance"])


@pytest.mark.parametrize("players", [{}, {"teammate": "still"}])
def test_a_batch_refuses_the_settings_that_it_cannot_change(players):
    batch = make_batch(TWOS, **players)
    fixed = {"opponent": "random", "kick": "random", "max_cycles": 3, "threads": 2, "autoreset": "next_step"}
    for name, value in fixed.items():
        with pytest.raises((AttributeError, ValueError), match=name):
            setattr(batch, name, value)
    batch.render_mode = "rgb_array"
    assert batch.game.render_mode == "rgb_array"


def test_a_class_is_no_player():
    with pytest.raises(TypeError, match="dict is a class"):
        make_batch(TWOS, opponent=dict)
