import copy
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soccer_envs import make_batch
from soccer_envs.core.trees import take, tree_map, unpadding_slices
from tests.contract.cases import HFO, TWOS, action_script, both_games, every_case, leaves, rows, same


def played(batch, script, seed=0):
    return [batch.reset(seed=seed), *(batch.step(actions) for actions in script)]


@every_case
def test_values_fit_their_spaces(env_id, options):
    batch = make_batch(env_id, 4, max_cycles=7, **options)
    batch.reset(seed=0)
    for actions in action_script(batch, 15):
        obs, rewards, terminated, truncated, info = batch.step(actions)
        assert (rewards.shape, rewards.dtype) == ((4, len(batch.agents)), np.float32)
        assert terminated.shape == truncated.shape == info["outcome"].shape == (4,)
        for column, space in enumerate(batch.game.observation_spaces.values()):
            assert take(obs, (0, column), unpadding_slices(space)) in space
            padding = copy.deepcopy(rows(obs, (0, column)))
            tree_map(lambda leaf, window: leaf[window].fill(0), padding, unpadding_slices(space))
            assert not any(leaf.any() for leaf in leaves(padding))


@every_case
def test_a_seed_fixes_the_matches_whatever_the_threads(env_id, options):
    one, three = (make_batch(env_id, 7, threads=threads, max_cycles=9, **options) for threads in (1, 3))
    script = action_script(one, 25)
    assert same(played(one, script), played(three, script))
    assert not same(played(one, script), played(one, script, seed=1))


@pytest.mark.parametrize(
    ("env_id", "size", "options"),
    [
        (TWOS, 800, {}),
        (TWOS, 100, {"autoreset": "next_step", "reward": lambda events: events["distance"] + 1}),
        (HFO, 2100, {}),
        (HFO, 2100, {"copy": False}),
    ],
)
def test_a_large_batch_on_threads_plays_as_its_parts_do(env_id, size, options):
    whole, part = (make_batch(env_id, n, threads=k, max_cycles=4, **options) for n, k in ((size, 2), (9, 1)))
    some, clock = slice(size // 2 - 4, size // 2 + 5), "tick" if env_id == TWOS else "frame"
    whole.reset(seed=0)
    whole.set_state({clock: np.arange(size) % 4 * (5 if env_id == TWOS else 1)})
    part.set_state(rows(whole.get_state(), some))
    for actions in action_script(whole, 9):
        result = whole.step(actions)
        assert same([leaf[some] for leaf in leaves(result)], part.step(rows(actions, some)))
        if "final_obs" in result[-1]:
            assert np.array_equal(result[-1]["final_obs"].any((1, 2)), result[-1]["outcome"] != 0)
        for leaf in leaves(result) if whole.copy else ():
            leaf.fill(1)


@every_case
def test_a_match_does_not_depend_on_its_neighbours(env_id, options):
    many, alone = (make_batch(env_id, size, max_cycles=9, **options) for size in (5, 1))
    script = action_script(many, 25)
    first_rows = [[leaf[:1] for leaf in leaves(step)] for step in played(many, script)]
    assert same(first_rows, played(alone, [rows(actions, slice(1)) for actions in script]))


@both_games
def test_starts_vary_between_matches_and_episodes(env_id):
    batch = make_batch(env_id, 20)
    starts = []
    for seed in (0, None, 1):
        batch.reset(seed=seed)
        starts.extend(batch.get_state()["ball_pos"].tolist())
    assert len(np.unique(starts, axis=0)) == 60


@every_case
def test_a_saved_state_replays_exactly(env_id, options):
    batch, other = (make_batch(env_id, 6, max_cycles=8, **options) for _ in range(2))
    script = action_script(batch, 25)
    obs = played(batch, script[:5])[-1][0]
    as_lists = {name: values.tolist() for name, values in batch.get_state().items()}
    assert same(other.set_state(batch.get_state()), obs)
    assert same(other.set_state(as_lists), obs) and same(other.get_state(), batch.get_state())
    assert same([batch.step(each) for each in script[5:]], [other.step(each) for each in script[5:]])


@every_case
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_goes_on_alike_and_apart(env_id, options, clone):
    batch = make_batch(env_id, 4, threads=2, max_cycles=8, **options)
    script = action_script(batch, 15)
    played(batch, script[:3])
    twin = clone(batch)
    assert same([batch.step(each) for each in script], [twin.step(each) for each in script])


@both_games
def test_fields_that_are_not_given_keep_their_values(env_id):
    batch = make_batch(env_id, 2)
    played(batch, action_script(batch, 3))
    before = batch.get_state()
    batch.set_state({"ball_pos": [[1, 2], [3, 4]]})
    after = batch.get_state()
    assert after["ball_pos"].tolist() == [[1, 2], [3, 4]]
    assert all(same(after[name], before[name]) for name in ("pos", "vel", "ball_vel", "rng"))


@every_case
def test_the_final_observation_is_the_true_last_one(env_id, options):
    short, long = (make_batch(env_id, 2, max_cycles=limit, **options) for limit in (4, 50))
    script = action_script(short, 4)
    *earlier, (obs, _, terminated, truncated, info) = played(short, script)
    assert truncated.all() and not terminated.any()
    assert (info["outcome"] == short.game.time_outcome).all()
    assert same(info["final_obs"], played(long, script)[-1][0])
    assert not same(info["final_obs"], obs)
    assert not any(step[-1]["outcome"].any() for step in earlier)


@every_case
def test_next_step_mode_spends_a_step_on_the_restart(env_id, options):
    now, later = (make_batch(env_id, 2, max_cycles=3, autoreset=mode, **options) for mode in ("same_step", "next_step"))
    script = action_script(now, 4)
    at_once, delayed = played(now, script[:3]), played(later, script)
    assert same(delayed[3][0], at_once[3][-1]["final_obs"])
    assert same(delayed[4][0], at_once[3][0])
    assert not any(part.any() for part in delayed[4][1:4])


@every_case
def test_results_are_the_callers_own_unless_copy_is_off(env_id, options):
    own, shared = (make_batch(env_id, 2, max_cycles=2, copy=flag, **options) for flag in (True, False))
    script = action_script(own, 5)
    results = played(own, script)
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(leaves(results[-2:]), 2))
    shared.reset(seed=0)
    for actions, result in zip(script, results[1:], strict=True):
        assert same(shared.step(actions), result)


def test_a_large_result_stays_intact_while_any_view_of_it_is_kept():
    batch = make_batch(TWOS, 64, max_cycles=2)
    batch.reset(seed=0)
    kept = []
    for step, actions in enumerate(action_script(batch, 12)):
        obs, *_, info = batch.step(actions)
        assert info["final_obs"].any() == step % 2
        if step % 3:
            kept += [(view, view.copy()) for view in (obs[3:, 1].T, info["final_obs"][5])]
    assert all(np.array_equal(*pair) for pair in kept)


@both_games
@given(weights=st.lists(st.floats(-10, 10), min_size=3, max_size=3))
def test_rewards_are_weighted_events_and_change_nothing_else(env_id, weights):
    terms = dict(zip(("approach", "distance", "goal"), weights, strict=True))
    rewards = (terms, lambda events: sum(weight * events[name] for name, weight in terms.items()), "sparse")
    batches = [make_batch(env_id, 2, reward=reward) for reward in rewards]
    weighted, computed, sparse = (played(batch, action_script(batch, 3))[-1] for batch in batches)
    np.testing.assert_allclose(weighted[1], computed[1], atol=1e-5)
    assert same(weighted[0], sparse[0])


def test_weights_can_differ_between_players():
    batch = make_batch(TWOS, 1, reward={"distance": {"blue_1": 2.0}, "approach": [0, 0, 0, 1]})
    batch.reset(seed=0)
    rewards = batch.step(np.tile([1, 0, 0], (1, 4, 1)))[1][0]
    np.testing.assert_allclose(rewards, [0, 2 * batch.events["distance"][0, 1], 0, batch.events["approach"][0, 3]])


@every_case
def test_a_picture_shows_the_match(env_id, options):
    batch = make_batch(env_id, 2, render_mode="rgb_array", **options)
    batch.reset(seed=0)
    picture = batch.render()
    assert (picture.dtype, picture.ndim, picture.shape[2]) == (np.uint8, 3, 3)
    assert not np.array_equal(picture, batch.render(1))


@pytest.mark.parametrize(("env_id", "overlay"), [(TWOS, "rays"), (HFO, "stamina"), (HFO, "messages")])
def test_overlays_add_to_the_picture(env_id, overlay):
    options = {"messages": 1} if env_id == HFO else {}
    plain, marked = (make_batch(env_id, 1, overlays=overlays, **options) for overlays in ((), [overlay]))
    for batch in (plain, marked):
        played(batch, action_script(batch, 1))
    assert not np.array_equal(plain.picture(), marked.picture())
