"""The interface that EPyMARL calls. Where EPYMARL_HOME names a checkout, EPyMARL itself runs too."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
import torch
import yaml
from click.testing import CliRunner

from soccer_envs import TASKS
from soccer_envs.adapters.epymarl import EPyMARLEnv
from soccer_envs.adapters.epymarl.__main__ import main
from tests.adapters.scenes import GOAL, TEAM_TASK, TIME, goal_or_time_out

ROOT = Path(__file__).parents[2]
DISCRETE_TASKS = ["hfo_2v2", "hfo_3v3", "hfo_4v5", "hfo_2v2_partial", "twos_scripted", "twos_champion", "twos_strikers"]


@pytest.mark.parametrize("name", DISCRETE_TASKS)
def test_the_env_info_gives_the_shapes_of_the_data(name):
    env = EPyMARLEnv(name, seed=0)
    sizes = env.get_env_info()  # EPyMARL asks before any reset.
    env.reset()
    env.step(np.argmax(env.get_avail_actions(), axis=1))
    assert env.get_obs().shape == (sizes["n_agents"], sizes["obs_shape"])
    assert env.get_state().shape == (sizes["state_shape"],)
    assert env.get_avail_actions().shape == (sizes["n_agents"], sizes["n_actions"])
    assert sizes["episode_limit"] == pettingzoo.make("parallel", TASKS[name].id).max_cycles > 0


@pytest.mark.parametrize(
    ("settings", "goal_reward"),
    [({}, 2), ({"reward_scalarisation": "mean"}, 1), ({"common_reward": False}, [1, 1])],
)
def test_episodes_are_those_of_pettingzoo_to_their_last_step(settings, goal_reward):
    env = EPyMARLEnv("hfo_2v2", seed=5, start=goal_or_time_out, **settings)
    reference = pettingzoo.make("parallel", TEAM_TASK, start=goal_or_time_out)
    agents, outcomes = reference.possible_agents, set()

    def assert_same_view(obs, infos):
        np.testing.assert_array_equal(env.get_state(), reference.state())
        for number, agent in enumerate(agents):
            np.testing.assert_array_equal(env.get_obs_agent(number), obs[agent])
            np.testing.assert_array_equal(env.get_avail_agent_actions(number), infos[agent]["action_mask"])

    for episode in range(8):
        env.reset()
        assert_same_view(*reference.reset(seed=None if episode else 5))
        while reference.agents:
            actions = torch.tensor(env.get_avail_actions()).argmax(1)
            _, reward, terminated, truncated, info = env.step(actions)
            obs, *_, infos = reference.step(dict(zip(agents, actions.tolist(), strict=True)))
            assert_same_view(obs, infos)
            outcome = infos[agents[0]]["outcome"]
            assert (terminated, truncated) == (outcome not in (0, TIME), outcome == TIME)
            assert info == {"episode_limit": outcome == TIME, "battle_won": outcome == GOAL}
            np.testing.assert_array_equal(reward, np.multiply(goal_reward, outcome == GOAL))
        outcomes.add(outcome)
    assert outcomes >= {GOAL, TIME}
    with pytest.raises(ValueError, match="call reset"):
        env.step(actions)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"key": name}, f"those of {name} have real parameters") for name in TASKS if name not in DISCRETE_TASKS),
        ({"key": "hfo"}, "unknown task 'hfo'"),
        ({"key": "hfo_2v2", "messages": "observation"}, "have messages"),
        ({"key": "hfo_2v2", "flat_actions": False}, "flat_actions must be True"),
        ({"key": "hfo_2v2", "time_limit": 100}, "unknown option 'time_limit'"),
        ({"key": "hfo_2v2", "reward_scalarisation": "max"}, "unknown reward_scalarisation 'max'"),
    ],
)
def test_what_epymarl_cannot_train_on_is_refused_by_name(settings, cause):
    with pytest.raises(ValueError, match=cause):
        EPyMARLEnv(**settings)


def test_the_shipped_config_makes_the_task_as_it_is():
    config = yaml.safe_load((ROOT / "soccer_envs" / "adapters" / "epymarl" / "soccer.yaml").read_text("utf-8"))
    env = EPyMARLEnv(**config["env_args"], seed=0, common_reward=True, reward_scalarisation="sum")
    assert (env.n_agents, env.batch.game.reward) == (2, TASKS["hfo_2v2"].options["reward"])


def test_the_command_says_what_is_missing(tmp_path):
    def error(*arguments):
        result = CliRunner().invoke(main, [str(tmp_path), *arguments])
        assert result.exit_code == 2
        return result.output

    assert "has no src/main.py" in error("--config=qmix")
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "main.py").touch()
    assert "as in --config=qmix" in error()
    assert "leave out --env-config" in error("--config=qmix", "--env-config=gymma")


@pytest.fixture
def checkout(tmp_path):
    """A copy, since EPyMARL writes its results beside its sources."""
    home = os.environ.get("EPYMARL_HOME")
    if not home:
        pytest.skip("EPYMARL_HOME is not set")
    shutil.copytree(Path(home) / "src", tmp_path / "src")
    return tmp_path


@pytest.mark.parametrize("algorithm", ["qmix", "mappo"])
def test_epymarl_trains_and_is_paid_for_its_goals(algorithm, checkout):
    sizes = ["t_max=1500", "batch_size=2", "buffer_size=2", "test_nepisode=2", "runner_log_interval=1", "seed=0"]
    if algorithm == "mappo":
        sizes += ["batch_size_run=2", "env_args.reward=sparse"]
    command = [sys.executable, "-m", "soccer_envs.adapters.epymarl", checkout, f"--config={algorithm}", "with", *sizes]
    result = subprocess.run([*command, "use_cuda=False"], cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr[-3000:]
    (path,) = checkout.rglob("metrics.json")
    metrics = {name: np.array(series["values"]) for name, series in json.loads(path.read_text()).items()}
    assert metrics["battle_won_mean"].any()
    np.testing.assert_allclose(metrics["return_mean"], 2 * metrics["battle_won_mean"])
    assert np.isfinite(metrics["loss" if algorithm == "qmix" else "critic_loss"]).all()
