"""`state()`: the true state as a row of floats."""

from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test.state_test import state_test

from soccer_envs import make_batch, make_game, make_sb3_vec
from soccer_envs.core.batch import ResetNeeded
from tests.contract.cases import HFO, TWOS, action_script, both_games, every_case


def in_game_units(batch):
    layout = batch.game.state_layout
    return {name: values * layout.parts[name].unit for name, values in layout.split(batch.state()).items()}


def expected_parts(batch):
    """Every part, from `get_state`."""
    state, game = batch.get_state(), batch.game
    angle = state["yaw" if game.id == TWOS else "body"]
    parts = {**state, "heading": np.stack([np.sin(angle), np.cos(angle)], axis=-1)}
    if game.id == TWOS:
        return parts | {
            "ball_vel": state["ball_vel"] + state["pending_kick"],
            "last_touch": state["last_touch"][:, None] == np.arange(4),
            "time": state["tick"] / 5000,
            "kick_along_centres": state.get("kick_along_centres", np.zeros(batch.num_envs)),
        }
    players = np.column_stack([game.roster["side"], game.roster["number"]])
    holder = (state["holder"][:, None] == players).all(axis=-1)
    return parts | {"holder": holder, "time": state["frame"] / 1000, "untouched": state["untouched"] / 100}


@every_case
def test_play_keeps_the_state_near_unit_size(env_id, options):
    batch = make_batch(env_id, 16, **options)
    batch.reset(seed=0)
    for actions in action_script(batch, 60):
        batch.step(actions)
        states = batch.state()
        assert states.dtype == np.float32 and np.abs(states).max() < 4 and batch.state_space.contains(states[0])


@pytest.mark.parametrize(("env_id", "options"), [(TWOS, {"kick": "random"}), (HFO, {"defense_agents": 2})])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_any_state_reads_back_from_its_parts_and_stays_in_the_space(env_id, options, seed):
    batch, rng = make_batch(env_id, 4, **options), np.random.default_rng(seed)
    batch.reset(seed=seed)
    limits, fields = batch._state_table().limits, batch.get_state()
    del fields["format"], fields["rng"]

    def drawn(name, largest):
        low, high = np.clip(limits[name], -largest, largest)
        values = rng.uniform(low, high, fields[name].shape)
        return values if fields[name].dtype.kind == "f" else values.round()

    batch.set_state({name: drawn(name, 9) for name in fields})
    expected = expected_parts(batch)
    for name, values in in_game_units(batch).items():
        np.testing.assert_allclose(values, expected[name], atol=1e-5, err_msg=name)
    batch.set_state({name: drawn(name, 1e18) for name in fields})
    assert all(map(batch.state_space.contains, batch.state()))


@both_games
def test_the_final_state_is_the_one_before_the_restart(env_id):
    restarting, waiting = (make_batch(env_id, 3, max_cycles=4, autoreset=mode) for mode in ("same_step", "next_step"))
    with pytest.raises(ResetNeeded, match=r"state\(\)"):
        restarting.state()
    for batch in (restarting, waiting):
        batch.reset(seed=0)
    with pytest.raises(ValueError, match="keep_final_state"):
        restarting.final_state()
    restarting.keep_final_state()
    for actions in action_script(waiting, 4):
        truncated = [batch.step(actions)[3] for batch in (restarting, waiting)]
        np.testing.assert_array_equal(restarting.final_state(), waiting.state())
    assert np.all(truncated) and (restarting.state() != waiting.state()).any(axis=1).all()
    restarting.reset()
    np.testing.assert_array_equal(restarting.final_state(), restarting.state())


@both_games
def test_every_view_gives_the_batchs_state(env_id):
    (batch := make_batch(env_id, 3)).reset(seed=0)
    states = batch.state()
    singles = [pettingzoo.make(kind, env_id) for kind in ("parallel", "aec")] + [gymnasium.make(env_id).unwrapped]
    for env in singles:
        env.reset(seed=0)
        assert env.state_space == batch.state_space and env.state().tolist() == states[0].tolist()
    (vector := gymnasium.make_vec(env_id, 3)).reset(seed=0)
    np.testing.assert_array_equal([vector.state(), vector.call("state")], [states, states])
    (slots := make_sb3_vec(env_id, 3, seed=0)).reset()
    per_slot = states.repeat(len(batch.agents), axis=0)
    np.testing.assert_array_equal([slots.state(), slots.env_method("state")], [per_slot, per_slot])


@both_games
def test_pettingzoo_has_the_state_in_which_an_episode_ended(env_id):
    state_test(pettingzoo.make("aec", env_id), pettingzoo.make("parallel", env_id), num_cycles=20)
    env = pettingzoo.make("parallel", env_id, max_cycles=3)
    env.reset(seed=0)
    while env.agents:
        env.step({agent: env.action_space(agent).sample() for agent in env.agents})
    assert env.unwrapped.batch.game.state_layout.split(env.state())["time"] >= 1


@pytest.mark.parametrize(("page", "env_id"), [("soccer_twos", TWOS), ("hfo", HFO)])
def test_the_games_page_lists_the_parts_in_order_with_their_units(page, env_id):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text("utf-8").split("### The state vector")[1]
    places = [
        text.index(f"| `{name}` | {part.unit:g} |") for name, part in make_game(env_id).state_layout.parts.items()
    ]
    assert places == sorted(places)


@pytest.mark.parametrize("method", ["state", "keep_final_state"])
def test_a_real_engine_refuses_it_by_name(method):
    batch = make_batch(TWOS, backend="unity", executable="editor")
    with pytest.raises(ValueError, match=r"backend='unity'.*state\(\)"):
        getattr(batch, method)()
