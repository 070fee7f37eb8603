"""Partial resets, start functions, and rewards that change or see the state."""

import functools
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soccer_envs import Batch, make_batch, make_game
from tests.contract.cases import CASES, HFO, TWOS, action_script, both_games, every_case, rows, same

both_modes = pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
REAL_ENGINES = [(TWOS, {"backend": "unity"}), (HFO, {"backend": "server"})]


def on_a_line(rng, count):
    return {"ball_pos": np.stack([np.full(count, 7.0), rng.uniform(-3, 3, count)], 1)}


def staggered(env_id, size=5, start=None, **options):
    """A batch whose matches reach their time limit at different steps."""
    batch = make_batch(env_id, size, max_cycles=4, **options)
    batch.set_start(start)
    clock, per_step = ("frame", 1) if env_id == HFO else ("tick", 5)
    batch.reset(seed=0, options={"state": {clock: np.arange(size) % 3 * per_step}})
    return batch


@given(case=st.sampled_from(list(CASES.values())), mask=st.lists(st.booleans(), min_size=4, max_size=4))
def test_a_reset_mask_restarts_only_those_matches(case, mask):
    batch, fresh = (make_batch(case[0], 4, **case[1]) for _ in range(2))
    mask, state = np.array(mask), {"ball_vel": np.arange(8.0).reshape(4, 2)}
    batch.reset(seed=0)
    old_obs = [batch.step(actions)[0] for actions in action_script(batch, 3)][-1]
    old_state = batch.get_state()
    obs, _ = batch.reset(seed=1, options={"reset_mask": mask, "state": state})
    fresh_obs, _ = fresh.reset(seed=1, options={"state": state})
    assert same(rows(obs, mask), rows(fresh_obs, mask)) and same(rows(obs, ~mask), rows(old_obs, ~mask))
    assert same(rows(batch.get_state(), mask), rows(fresh.get_state(), mask))
    assert same(rows(batch.get_state(), ~mask), rows(old_state, ~mask))


def test_a_finished_match_outside_the_reset_mask_goes_on_waiting():
    batch = make_batch(TWOS, 2, max_cycles=1, autoreset="next_step")
    batch.reset(seed=0)
    batch.step(batch.zero_actions())
    batch.reset(options={"reset_mask": np.array([True, False])})
    assert batch.waiting.tolist() == [1]


@pytest.mark.parametrize("mask", [[0, 1], [True], "all", [True, False]])
def test_a_bad_or_early_reset_mask_is_refused(mask):
    with pytest.raises(ValueError, match="reset_mask"):
        make_batch(TWOS, 2).reset(options={"reset_mask": mask})


@every_case
@both_modes
def test_every_episode_begins_at_the_start_function(env_id, options, autoreset):
    counts = []
    batch = staggered(
        env_id, start=lambda rng, n: counts.append(n) or on_a_line(rng, n), autoreset=autoreset, **options
    )
    starts = batch.get_state()["ball_pos"].tolist()
    for actions in action_script(batch, 12):
        waiting = batch.waiting
        obs, *_, info = batch.step(actions)
        begun = info["outcome"].nonzero()[0] if autoreset == "same_step" else waiting
        starts += batch.get_state()["ball_pos"][begun].tolist()
        assert same(obs, batch.set_state({}))
        assert all(same(info[key], masks) for key, masks in batch.info(obs).items())
    batch.reset(options={"reset_mask": np.arange(5) == 2})
    starts.append(batch.get_state()["ball_pos"][2].tolist())
    assert {x for x, _ in starts} == {7.0}
    assert len({y for _, y in starts}) == len(starts) == sum(counts) > 10


@both_games
@both_modes
def test_starts_repeat_from_a_seed_and_from_a_saved_state(env_id, autoreset):
    batch, twin, loaded = (staggered(env_id, start=on_a_line, autoreset=autoreset) for _ in range(3))
    script = action_script(batch, 14)
    assert same([batch.step(each) for each in script[:4]], [twin.step(each) for each in script[:4]])
    loaded.reset(seed=9, options={"state": batch.get_state()})
    assert same([batch.step(each) for each in script[4:]], [loaded.step(each) for each in script[4:]])


@both_modes
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda rng, count: None, "dict of arrays"),
        (lambda rng, count: {"ball": 0}, "unknown state field"),
        (lambda rng, count: {"ball_pos": np.zeros((count + 1, 2))}, "shape"),
        (lambda rng, count: {"ball_pos": np.full((count, 2), np.nan)}, "between"),
        (lambda rng, count: {"outcome": np.ones(count)}, "finished"),
        (lambda rng, count: {"rng": np.ones(count, np.uint64)}, "leave out"),
    ],
)
def test_a_bad_start_is_refused_and_the_batch_plays_on(autoreset, bad, cause):
    batch = staggered(TWOS, autoreset=autoreset)
    before = batch.get_state()
    batch.set_start(bad)
    with pytest.raises((TypeError, ValueError), match=f"start function.*{cause}"):
        batch.reset(seed=1)
    assert same(batch.get_state(), before)
    with pytest.raises((TypeError, ValueError), match=f"start function.*{cause}"):
        for _ in range(5):
            batch.step(batch.zero_actions())
    waiting = batch.waiting
    batch.set_start(on_a_line)
    batch.step(batch.zero_actions())
    assert len(waiting) and (batch.get_state()["ball_pos"][waiting, 0] == 7).all()


@both_games
def test_a_reward_function_sees_the_state_before_the_restart(env_id):
    seen = []
    batch = make_batch(env_id, 3, max_cycles=2, reward=lambda events, state: seen.append(state) or events["goal"])
    late = make_batch(env_id, 3, max_cycles=2, autoreset="next_step")
    batch.reset(seed=0), late.reset(seed=0)
    for actions in action_script(batch, 2):
        batch.step(actions), late.step(actions)
        assert same(seen[-1], late.get_state())
    assert seen[-1]["outcome"].all()


@pytest.mark.parametrize(
    "reward",
    [
        lambda events, scale=1: scale * events["distance"],
        lambda *given: given[-1]["distance"],
        functools.partial(lambda name, events: events[name], "distance"),
        operator.itemgetter("distance"),
    ],
)
def test_a_reward_function_that_needs_no_state_gets_none(reward):
    batch = make_batch(TWOS, 2, reward=reward)
    batch.reset(seed=0)
    assert same(batch.step(np.ones((2, 4, 3), int))[1], batch.events["distance"])


def test_set_reward_changes_only_its_own_batch():
    game = make_game(TWOS, reward={"distance": 1})
    changed, other = Batch(game, 2), Batch(game, 2)
    changed.reset(seed=0), other.reset(seed=0)
    changed.set_reward({"distance": {"blue_1": 2}})
    with pytest.raises(TypeError, match="events, state"):
        changed.set_reward(lambda: 0)
    paid, usual = (batch.step(np.ones((2, 4, 3), int))[1] for batch in (changed, other))
    assert usual.all() and same(paid, usual * [0, 2, 0, 0])


@pytest.mark.parametrize(("env_id", "options"), REAL_ENGINES)
def test_real_engines_refuse_what_needs_the_state(env_id, options, monkeypatch):
    monkeypatch.setattr(type(make_game(env_id)), "open", lambda game, pipeline: None)
    with pytest.raises(ValueError, match="reward function"):
        make_batch(env_id, reward=lambda events, state: 0, **options)
    batch = make_batch(env_id, 2, **options)
    with pytest.raises(ValueError, match="start function"):
        batch.set_start(on_a_line)
    with pytest.raises(ValueError, match="no reset_mask"):
        batch.reset(options={"reset_mask": [True, False]})


def test_a_reward_function_gets_the_state_also_where_that_parameter_has_a_default():
    def ball_x(events, state=None):
        return events["goal"] if state is None else events["goal"] + state["ball_pos"][:, :1]

    batch = make_batch(TWOS, 2, reward=ball_x, start=lambda rng, count: {"ball_pos": np.full((count, 2), 6.0)})
    batch.reset(seed=0)
    assert batch.step(batch.zero_actions())[1].tolist() == [[6] * 4] * 2


def test_a_reward_functions_annotations_need_not_be_resolvable():
    def reward(events: OnlyImportedForTypeChecks):  # noqa: F821
        return events["goal"] + 1

    batch = make_batch(TWOS, 1, reward=reward)
    batch.reset(seed=0)
    assert (batch.step(batch.zero_actions())[1] == 1).all()
