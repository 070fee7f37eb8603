"""The vectorized TorchRL env, against TorchRL's own checks and against the batch."""

import numpy as np
import pytest
import torch
from tensordict import TensorDict
from torchrl.envs import check_env_specs

from soccer_envs import TASKS, make_batch
from soccer_envs.adapters.torchrl import BatchEnv
from tests.adapters.scenes import GOAL, TEAM_TASK, TIME, goal_or_time_out
from tests.contract.cases import HFO, TWOS

UNEQUAL_SIDES = {"defense_agents": 1, "features": "high", "actions": "high", "defense_actions": "low"}
GAMES = {
    "twos": (TWOS, {"max_cycles": 4, "reward": "shaped"}),
    "twos-purple": (TWOS, {"max_cycles": 4, "opponent": "scripted", "side": "purple"}),
    "hfo-messages": (HFO, {"max_cycles": 4, "messages": 2}),
    "hfo-unequal-sides": (HFO, {"max_cycles": 4, **UNEQUAL_SIDES}),
    "hfo-teammate": (HFO, {"max_cycles": 4, "defense_agents": 1, "teammate": "scripted", "flat_actions": True}),
    "hfo_2v2": (TEAM_TASK, {"start": goal_or_time_out}),
}


@pytest.mark.parametrize(("env_id", "options"), [*GAMES.values(), *((task.id, {}) for task in TASKS.values())])
def test_torchrl_accepts_the_specs(env_id, options):
    check_env_specs(BatchEnv(env_id, 3, **options), seed=0)


def assert_same(tensors, arrays, index):
    """`tensors` equal `arrays[index]`, less the batch's padding."""
    if isinstance(arrays, dict):
        for key in arrays:
            assert_same(tensors[key], arrays[key], index)
    else:
        own = arrays[index]
        np.testing.assert_array_equal(tensors, own[tuple(map(slice, tensors.shape))])


def write(arrays, index, tensors):
    if isinstance(arrays, dict):
        for key in arrays:
            write(arrays[key], index, tensors[key])
    else:
        arrays[index][tuple(map(slice, tensors.shape))] = tensors


@pytest.mark.parametrize("name", GAMES)
def test_a_rollout_is_what_the_batch_plays(name):
    """The batch restarts by itself here, and the env through TorchRL's partial resets."""
    env_id, options = GAMES[name]
    torch.manual_seed(0)
    env = BatchEnv(env_id, 5, seed=3, **options)
    rollout = env.rollout(12, break_when_any_done=False)
    assert rollout["next", "truncated"].any()

    batch = make_batch(env_id, 5, **options)
    batch.keep_final_state()
    obs, info = batch.reset(seed=3)
    columns = {side: batch.agents.index(agents[0]) for side, agents in env.group_map.items()}
    groups = {side: np.s_[:, first : first + len(env.group_map[side])] for side, first in columns.items()}
    assert [agent for agents in env.group_map.values() for agent in agents] == batch.agents
    for step in rollout.unbind(1):
        actions, after = batch.zero_actions(), step["next"]
        assert_same(step["state"], batch.state(), ...)
        for side, index in groups.items():
            assert_same(step[side, "observation"], obs, index)
            for key in env.game.info_spaces[env.group_map[side][0]]:
                assert_same(step[side, key], info[key], index)
            write(actions, index, step[side, "action"])
        obs, rewards, terminated, truncated, info = batch.step(actions)
        done = terminated | truncated
        for key, flags in {"terminated": terminated, "truncated": truncated, "done": done}.items():
            assert_same(after[key][:, 0], flags, ...)
        assert_same(after["outcome"][:, 0], info["outcome"], ...)
        assert_same(after["state"], batch.final_state(), ...)
        for side, index in groups.items():
            assert_same(after[side, "reward"][..., 0], rewards, index)
            assert_same(after[side, "observation"][torch.tensor(done)], info["final_obs"], (done, index[1]))


def test_a_goal_terminates_and_pays_and_a_time_out_truncates():
    after = BatchEnv(TEAM_TASK, 16, seed=0, start=goal_or_time_out).rollout(12, break_when_any_done=False)["next"]
    goals, time_outs = after["outcome"] == GOAL, after["outcome"] == TIME
    assert goals.any() and time_outs.any()
    assert after["terminated"][goals].all() and not after["truncated"][goals].any()
    assert after["truncated"][time_outs].all() and not after["terminated"][time_outs].any()
    assert (after["offense", "reward"][goals[..., 0]] == 1).all()


def test_a_partial_reset_leaves_the_other_matches():
    env = BatchEnv(TEAM_TASK, 3, seed=0)
    before = env.step_mdp(env.rollout(3)[:, -1])
    after = env.reset(before.clone().set("_reset", torch.tensor([[False], [True], [False]])))
    assert (after["state"] == before["state"]).all(1).tolist() == [True, False, True]
    assert_same(after["state"], env.batch.state(), ...)


def test_a_seed_holds_for_the_next_reset_only():
    env = BatchEnv(TEAM_TASK, 2, seed=1)
    first, second = env.reset()["state"], env.reset()["state"]
    env.set_seed(1)
    assert torch.equal(env.reset()["state"], first) and not torch.equal(first, second)


def test_a_rollout_can_wait_for_every_match():
    rollout = BatchEnv(TEAM_TASK, 8, seed=0, start=goal_or_time_out).rollout(50, break_when_all_done=True)
    assert rollout.shape[1] < 10 and rollout["next", "done"][:, -1].all()


@pytest.mark.parametrize("action", [99, -1, 0.5])
def test_a_bad_action_is_refused_by_agent(action):
    env = BatchEnv(TEAM_TASK, 2)
    step = env.reset().update(TensorDict({"offense": {"action": torch.tensor([[0, 0], [0, action]])}}, [2]))
    with pytest.raises(ValueError, match="action of offense_1 is out of range"):
        env.step(step)


@pytest.mark.parametrize(("option", "value"), [("copy", False), ("autoreset", "same_step")])
def test_options_that_would_spoil_the_data_are_refused(option, value):
    with pytest.raises(ValueError, match=f"takes no {option}="):
        BatchEnv(TEAM_TASK, **{option: value})
