"""The tasks: their frozen definitions, and that each works in every interface."""

import dataclasses
import inspect
import json
import pickle
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checks

from baselines.common.rows import features_of
from soccer_envs import GAMES, TASKS, load_policy, make_batch, make_game, make_sb3_vec
from soccer_envs.tasks import FREE_OPTIONS
from tests.contract.cases import HFO, STRIKERS, TWOS, rows, same
from tests.contract.test_views import STANDING

every_task = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)

# A task also rests on the defaults that it leaves alone. To change any of this, release it under a new id.
DEFAULTS = {
    HFO: {
        **{"offense_agents": 2, "offense_npcs": 0, "defense_agents": 0, "defense_npcs": 0, "agent_play_goalie": False},
        **{"features": "low", "actions": "low", "defense_actions": "low", "min_dash_power": -100},
        **{"max_cycles": None, "frames_per_trial": None, "untouched_time": 100, "offense_on_ball": 0},
        **{"ball_x_min": 0, "ball_x_max": 0.2, "ball_y_min": -0.8, "ball_y_max": 0.8},
        **{"deterministic": False, "fullstate": True, "blind": None, "immobile": None},
    },
    TWOS: {"kick": "contact", "max_cycles": 1000, "team_size": 2, "sensors": "front+back"},
    STRIKERS: {"kick": "contact", "max_cycles": 1000},
}
UNIT = np.hypot(52.5, 68) / 2
WEIGHTS = {
    (HFO, "published"): {
        **{"goal": 5, "first_reach": 1},
        **{"free_approach": 1 / UNIT, "held_progress": 3 / UNIT, "lost_progress": 0.6 / UNIT},
    },
    (HFO, "shaped"): {"goal": 5, "stop": 5, "first_kick": 1, "approach": 1 / UNIT, "progress": 3 / UNIT},
    (HFO, "sparse"): {"goal": 1, "stop": 1},
    (HFO, "dense"): {"goal": 1, "stop": 1, "approach": 0.01, "progress": 0.01},
    (TWOS, "shaped"): {"goal": 1, "progress": 1 / 30, "approach": 1 / 60},
    (STRIKERS, "shaped"): {"goal": 1, "time": 1, "progress": 1 / 30, "approach": [1 / 60, 1 / 60, 0]},
}
ALONE = {"offense_agents": 1, "actions": "dash+turn+kick", "min_dash_power": 0, "frames_per_trial": 500}
KEEPER = {"defense_npcs": 1, "offense_on_ball": 1, "ball_x_min": 0.6, "ball_x_max": 0.6}
HIGH = {"features": "high", "actions": "high", "flat_actions": True, "reward": "sparse"}
GUIDED = {"blind": "offense_0", "immobile": "offense_1", "min_dash_power": 0, "messages": 4}
RANDOM_KICK = {"kick": "random", "reward": "shaped"}
# The options, the opponent, and millions of steps.
DEFINITIONS = {
    "hfo_empty_goal": ({**ALONE, "reward": "published"}, None, 12),
    "hfo_keeper": ({**ALONE, **KEEPER, "reward": "published"}, None, 50),
    "hfo_pair": ({"offense_agents": 2, "reward": "shaped"}, None, 12),
    "hfo_pair_sparse": ({"offense_agents": 2, "reward": "sparse"}, None, 30),
    "hfo_2v2": ({"offense_agents": 2, "defense_npcs": 2, **HIGH}, None, 12),
    "hfo_3v3": ({"offense_agents": 3, "defense_npcs": 3, **HIGH}, None, 12),
    "hfo_4v5": ({"offense_agents": 4, "defense_npcs": 5, **HIGH}, None, 12),
    "hfo_2v2_low": ({"offense_agents": 2, "defense_npcs": 2, "reward": "dense"}, None, 12),
    "hfo_2v2_partial": ({"offense_agents": 2, "defense_npcs": 2, **HIGH, "fullstate": False}, None, 12),
    "hfo_guide": ({"offense_agents": 2, **GUIDED, "reward": "shaped"}, None, 20),
    "twos_scripted": (RANDOM_KICK, "scripted", 15),
    "twos_champion": (RANDOM_KICK, "champion", 15),
    "twos_strikers": ({**RANDOM_KICK, "max_cycles": 100}, "champion", 15),
}


def parameterized(kinds, parameters, **others):
    return spaces.Dict(kind=spaces.Discrete(kinds), params=spaces.Box(-1, 1, (parameters,), np.float32), **others)


# The learners, their features, their actions, the state's size, and the most decisions.
SPACES = {
    "hfo_empty_goal": (1, 59, parameterized(3, 5), 22, 499),
    "hfo_keeper": (1, 68, parameterized(3, 5), 37, 499),
    "hfo_pair": (2, 68, parameterized(4, 6), 37, 999),
    "hfo_pair_sparse": (2, 68, parameterized(4, 6), 37, 999),
    "hfo_2v2": (2, 24, spaces.Discrete(4), 67, 999),
    "hfo_3v3": (3, 33, spaces.Discrete(5), 97, 999),
    "hfo_4v5": (4, 45, spaces.Discrete(6), 142, 999),
    "hfo_2v2_low": (2, 86, parameterized(4, 6), 67, 999),
    "hfo_2v2_partial": (2, 24, spaces.Discrete(4), 67, 999),
    "hfo_guide": (2, 68, parameterized(4, 6, message=spaces.Box(-1, 1, (4,), np.float32)), 37, 999),
    "twos_scripted": (2, 336, spaces.MultiDiscrete([3, 3, 3]), 41, 1000),
    "twos_champion": (2, 336, spaces.MultiDiscrete([3, 3, 3]), 41, 1000),
    "twos_strikers": (2, 294, spaces.MultiDiscrete([3, 3, 3]), 33, 100),
}

MAKERS = {
    "parallel": lambda env_id, **options: pettingzoo.make("parallel", env_id, **options),
    "aec": lambda env_id, **options: pettingzoo.make("aec", env_id, **options),
    "single": gymnasium.make,
    "vector": gymnasium.make_vec,
    "batch": make_batch,
    "sb3": make_sb3_vec,
}
every_view = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def test_the_tasks_are_these_and_cannot_be_changed():
    assert list(TASKS) == list(DEFINITIONS) and list(GAMES) == [TWOS, STRIKERS, HFO]
    task = TASKS["hfo_2v2"]
    with pytest.raises(TypeError):
        TASKS["mine"] = task
    with pytest.raises(TypeError):
        task.options["defense_npcs"] = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        task.steps = 1
    assert pickle.loads(pickle.dumps(task)) == task


@every_task
def test_a_tasks_definition_is_pinned(task):
    options, opponent, millions = DEFINITIONS[task.name]
    game_id = HFO if task.name.startswith("hfo") else STRIKERS if task.name == "twos_strikers" else TWOS
    assert (task.id, task.game) == (f"soccer/{task.name}-v0", game_id)
    assert (task.options, task.opponent, task.steps) == (options, opponent, millions * 10**6)
    assert json.loads(json.dumps(dict(task.options))) == task.options
    game = make_game(task.id)
    parameters = inspect.signature(type(game)).parameters
    assert {name: each.default for name, each in parameters.items() if name not in FREE_OPTIONS} == DEFAULTS[game.id]
    weights = [WEIGHTS[game.id, options["reward"]].get(event, 0) for event in game.event_names]
    np.testing.assert_allclose(
        game.rewards.weights, np.stack([np.broadcast_to(each, len(game.agents)) for each in weights], 1), rtol=1e-6
    )


@every_task
def test_a_tasks_spaces_are_pinned_in_every_interface(task):
    learners, features, actions, state_size, max_cycles = SPACES[task.name]
    game, env, batch = make_game(task.id), pettingzoo.make("parallel", task.id), make_batch(task.id, 3)
    assert env.possible_agents == batch.agents == game.agents[:learners]
    assert len(game.agents) == learners + {TWOS: 2, STRIKERS: 1, HFO: 0}[task.game]
    assert (env.state_space.shape, env.max_cycles) == ((state_size,), max_cycles)
    for agent in env.possible_agents:
        assert (features_of(env.observation_space(agent)).shape, env.action_space(agent)) == ((features,), actions)
    assert gymnasium.make(task.id).action_space == gymnasium.make_vec(task.id, 2).single_action_space == actions
    assert features_of(make_sb3_vec(task.id, 3).reset()).shape == (3 * learners, features)
    obs, info = batch.reset(seed=0)
    assert features_of(obs).shape == (3, learners, features)
    assert ("action_mask" in info) == isinstance(actions, spaces.Discrete)
    assert actions.contains(load_policy("scripted", task.id)(rows(obs, (0, 0))))


@every_task
def test_pettingzoos_and_gymnasiums_checks(task):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", f".*({STANDING})")
        checks.parallel_api_test(pettingzoo.make("parallel", task.id), num_cycles=30)
        checks.api_test(pettingzoo.make("aec", task.id), num_cycles=30)
        checks.parallel_seed_test(lambda: pettingzoo.make("parallel", task.id), num_cycles=10)
        checks.seed_test(lambda: pettingzoo.make("aec", task.id), num_cycles=10)
        check_env(gymnasium.make(task.id).unwrapped, skip_render_check=True)


@every_task
def test_a_task_is_its_game_under_its_options(task):
    results = []
    for batch in (make_batch(task.id, 2), make_batch(task.game, 2, opponent=task.opponent, **task.options)):
        batch.reset(seed=1)
        results.append([batch.step(batch.zero_actions()) for _ in range(40)])
    assert same(*results)


@every_view
@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("hfo_2v2", "defense_npcs", 1),
        ("hfo_2v2", "untouched_time", 500),
        ("hfo_2v2", "max_cycles", 10),
        ("hfo_2v2_partial", "fullstate", True),
        ("hfo_keeper", "actions", ["dash", "kick"]),
        ("twos_champion", "kick", "contact"),
        ("twos_champion", "opponent", "scripted"),
        ("twos_scripted", "opponent", lambda obs: obs),
        ("twos_scripted", "side", "purple"),
    ],
)
def test_a_frozen_option_is_refused_by_name(make, name, option, value):
    with pytest.raises(ValueError, match=f"{name}-v0 has {option}=.* frozen"):
        make(TASKS[name].id, **{option: value})


@every_view
def test_frozen_options_may_be_repeated_and_free_ones_given(make):
    make(TASKS["hfo_keeper"].id, actions=["dash", "turn", "kick"], untouched_time=100, flat_actions=True)
    make(TASKS["hfo_2v2"].id, reward="dense", messages=2, hearing="hfo", teammate="still", render_mode="rgb_array")
    make(TASKS["twos_scripted"].id, opponent="scripted", side="blue", flat_actions=True, start=lambda rng, count: {})


def test_free_options_take_effect():
    game = make_game(TASKS["hfo_2v2"].id, reward={"touch": 2}, flat_actions=False)
    assert game.rewards.weights.sum() == 4 and isinstance(game.action_spaces["offense_0"], spaces.Dict)
    assert make_batch(TASKS["twos_champion"].id, teammate="still").agents == ["blue_0"]


def test_the_opponent_of_a_running_task_stays():
    env = pettingzoo.make("parallel", TASKS["twos_champion"].id).unwrapped
    env.max_cycles = 5  # This makes a new batch.
    env.reset()
    for attempt in (
        lambda: setattr(env, "opponent", "still"),
        lambda: env.set_players(opponent="still"),
        lambda: env.reset(options={"opponent": "still"}),
    ):
        with pytest.raises(ValueError, match="opponent='champion' frozen"):
            attempt()
    assert env.opponent == "champion"


@every_task
def test_the_page_of_tasks_is_current(task):
    learners, features, *_ = SPACES[task.name]
    rows = [
        line
        for line in (Path(__file__).parent.parent / "docs" / "tasks.md").read_text("utf-8").splitlines()
        if line.startswith(f"| `{task.name}` |")
    ]
    assert f"| {learners} | {features} |" in rows[1]
    assert f'| `"{task.options["reward"]}"` | {task.steps // 10**6} M |' in rows[1]
