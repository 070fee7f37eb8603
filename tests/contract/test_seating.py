"""Seated players in every view: who is an agent, what each seat remembers, and what a saved state holds."""

import json
import pickle
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo import test as checks

from soccer_envs import NetworkPolicy, Seats, load_policy, make_batch, make_game, make_sb3_vec
from soccer_envs.core.trees import Layout
from tests.contract.cases import HFO, TWOS, both_games, leaves, same
from tests.networks import Counter, constant_file, counting_network

VIEWS = {
    "batch": lambda **options: make_batch(TWOS, 2, **options),
    "parallel": lambda **options: pettingzoo.make("parallel", TWOS, **options),
    "aec": lambda **options: pettingzoo.make("aec", TWOS, **options),
    "single": lambda **options: gymnasium.make(TWOS, **options).unwrapped,
    "vector": lambda **options: gymnasium.make_vec(TWOS, 2, **options),
    "sb3": lambda **options: make_sb3_vec(TWOS, 2, **options),
}
every_view = pytest.mark.parametrize("view", VIEWS)


def counting_policy():
    return NetworkPolicy(counting_network, make_game(TWOS), "blue", stochastic=True, memory_size=3)


def begin(view, env, seed):
    if view == "sb3":
        env.seed(seed)
        return env.reset()
    return env.reset(seed=seed)


def stand_still(view, env, steps):
    """Play some steps in an env whose only learner is blue_0, and return the state."""
    for _ in range(steps):
        shape = {"batch": (2, 1, 3), "vector": (2, 3), "sb3": (2, 3)}.get(view, (3,))
        env.step({"blue_0": np.zeros(shape, int)} if view == "parallel" else np.zeros(shape, int))
    return env.get_state()


@every_view
@pytest.mark.parametrize("players", [("random", "champion"), (Counter(), counting_policy())], ids=["draw", "remember"])
def test_a_seed_and_a_saved_state_replay_with_seated_players(view, players):
    env, other = (VIEWS[view](teammate=players[0], opponent=players[1]) for _ in range(2))
    begin(view, env, 0), begin(view, other, 0)
    saved = stand_still(view, env, 4)
    assert same(stand_still(view, other, 4), saved)
    assert {len(values) for values in saved.values()} == {env.batch.num_envs}
    copy = pickle.loads(pickle.dumps(env))
    expected = stand_still(view, env, 6)
    assert same(stand_still(view, copy, 6), expected)
    for target in (env, VIEWS[view](teammate=players[0], opponent=players[1])):
        target.set_state(json.loads(json.dumps({name: values.tolist() for name, values in saved.items()})))
        assert same(stand_still(view, target, 6), expected)


def test_a_state_without_the_players_fields_clears_their_memory_and_replays():
    env = VIEWS["single"](teammate=Counter(), opponent="random")
    env.reset(seed=0)
    stand_still("single", env, 2)
    saved, replays = env.batch.get_state(), []
    for _ in range(2):
        env.reset(options={"state": saved})
        replays.append(stand_still("single", env, 3))
    assert same(*replays) and replays[0]["policy_memory"][0, 1, 0] == 3
    env.set_state({"ball_pos": [1, 1]})
    assert env.get_state()["policy_memory"][0, 1, 0] == 3
    env.set_state(saved)
    assert not env.get_state()["policy_memory"].any()


MATCHES = st.lists(st.booleans(), min_size=3, max_size=3).map(np.array)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(["same_step", "next_step"]),
    st.lists(st.tuples(st.sampled_from(["step", "step", "step", "reset", 0, 1, 2]), MATCHES), max_size=16),
)
def test_no_memory_crosses_an_episode_or_a_seat(autoreset, moves):
    players = Counter(), Counter(), counting_policy()
    seats = Seats(make_batch(TWOS, 3, max_cycles=3, autoreset=autoreset), np.zeros((3, 4), bool))
    seats.seat(players[0], "blue"), seats.seat(players[2], "purple")
    seats.reset(seed=0)
    played = np.zeros((3, 4))
    for move, matches in moves:
        if move == "step":
            waiting = seats.batch.waiting
            seats.step()
            played += 1
            played[waiting if autoreset == "next_step" else seats.outcome != 0] = 0
        elif move == "reset":
            seats.reset(options={"reset_mask": matches})
            played[matches] = 0
        else:
            seats.seat(players[move], "purple", matches[:, None])
            played[matches, 2:] = 0
        assert np.array_equal(seats.get_state()["policy_memory"].max(axis=2, initial=0), played)


class Remembering:
    """Stands still, and returns `advance(state, rows)` as its state. It ignores `episode_start`."""

    def __init__(self, advance):
        self.advance, self.given = advance, []

    def predict(self, obs, state=None, episode_start=None, deterministic=False):
        self.given.append(state)
        return np.zeros((len(obs), 3), int), self.advance(state, len(obs))


def test_a_memory_of_tensors_is_cleared_and_saved():
    import torch

    player = Remembering(lambda state, rows: torch.ones(1, rows, 3, requires_grad=True) if state is None else state + 1)
    env = VIEWS["vector"](teammate=player)
    env.reset(seed=0)
    stand_still("vector", env, 2)
    env.reset(options={"reset_mask": np.array([True, False])})
    saved = stand_still("vector", env, 1)
    assert player.given[-1].tolist() == [[[0] * 3, [2] * 3]] and player.given[-1].dtype == torch.float32
    expected = stand_still("vector", env, 2)
    env.set_state(saved)
    assert same(stand_still("vector", env, 2), expected) and player.given[-1][0, :, 0].tolist() == [2, 4]


def test_a_memory_may_grow():
    env = VIEWS["vector"](
        teammate=Remembering(lambda state, rows: np.c_[np.ones((rows, 3)) if state is None else state, np.ones(rows)])
    )
    env.reset(seed=0)
    for _ in range(3):
        stand_still("vector", env, 1)
        env.reset(options={"reset_mask": np.array([True, False])})
    assert stand_still("vector", env, 1)["policy_memory"][:, 1].sum(axis=1).tolist() == [1, 7]


def test_a_memory_without_rows_never_reaches_another_episode():
    player = Remembering(lambda state, rows: (state or 0) + 1)
    env = VIEWS["single"](teammate=player, opponent=player)
    env.reset(seed=0)
    saved = stand_still("single", env, 2)
    for options in ({"state": saved}, {"opponent": "still"}):
        stand_still("single", env, 2)
        env.reset(options=options)
        stand_still("single", env, 2)
        assert player.given[-2:] == [None, 1]


def test_a_refused_call_leaves_the_players_as_they_were():
    env = VIEWS["parallel"](teammate=Counter(), opponent=counting_policy())
    env.reset(seed=0)
    before = stand_still("parallel", env, 2)
    for call, words in (
        (lambda: env.step({"blue_0": [7, 0, 0]}), "blue_0"),
        (lambda: env.reset(options={"teammate": "still", "opponent": "nobody"}), "nobody"),
        (lambda: env.reset(options={"teammate": "still", "state": {"ball_pos": [1e9, 0]}}), "ball_pos"),
        (lambda: env.set_state({"ball_pos": [1, 1], "policy_rng": [1]}), "policy_rng"),
        (lambda: env.set_state({**before, "policy_memory": np.ones((1, 4, 9))}), "other players"),
    ):
        with pytest.raises(ValueError, match=words):
            call()
        assert same(env.get_state(), before)


@pytest.mark.parametrize(
    ("env_id", "options", "agents"),
    [
        (TWOS, {"opponent": "champion"}, ["blue_0", "blue_1"]),
        (TWOS, {"teammate": "random"}, ["blue_0", "purple_0", "purple_1"]),
        (HFO, {"defense_agents": 2, "opponent": "scripted", "messages": 2}, ["offense_0", "offense_1"]),
        (HFO, {"defense_agents": 1, "teammate": "random", "features": "high"}, ["offense_0", "defense_0"]),
        (HFO, {"defense_agents": 2, "side": "defense", "teammate": "still", "opponent": "random"}, ["defense_0"]),
    ],
)
def test_only_the_learners_are_agents(env_id, options, agents):
    options = {**options, "max_cycles": 4, "reward": {"distance": {agents[-1]: 1}}}
    batch, env = make_batch(env_id, **options), pettingzoo.make("parallel", env_id, **options)
    assert batch.agents == env.possible_agents == agents
    batch.reset(seed=1), env.reset(seed=1)
    idle = {agent: Layout([env.action_space(agent)]).zeros() for agent in agents}
    obs, rewards, _, _, info = batch.step(batch.zero_actions())
    assert rewards[0].tolist() == list(env.step(idle)[1].values()) and same(batch.get_state(), env.get_state())
    assert same(rewards, batch.events["distance"] * (np.array(agents) == agents[-1]))
    per_agent = [obs, batch.events, batch.info(obs), {key: info[key] for key in info.keys() - {"outcome"}}]
    assert {leaf.shape[:2] for leaf in leaves(per_agent)} == {(1, len(agents))}
    with warnings.catch_warnings(action="ignore"):
        checks.parallel_api_test(env, num_cycles=6)
        checks.api_test(pettingzoo.make("aec", env_id, **options), num_cycles=6)


def test_a_folder_with_a_policy_per_agent_gives_each_its_own(tmp_path):
    options = {"offense_agents": 3, "actions": ["noop", "turn", "dash"], "deterministic": True}
    game = make_game(HFO, **options)
    for agent, kind in zip(game.agents, (0, 0, 2), strict=True):
        constant_file(tmp_path / f"policy_{agent}.onnx", game, "offense", kind)
    env = make_sb3_vec(HFO, teammate=tmp_path, **options)
    env.reset()
    env.step(np.zeros((1, *env.action_space.shape)))
    assert env.get_state()["vel"][0].any(axis=1).tolist() == [False, False, True]
    with pytest.raises(ValueError, match="each of 3 agents"):
        make_batch(HFO, teammate=tmp_path, **{**options, "offense_agents": 2, "offense_npcs": 1})


def test_a_policy_that_was_loaded_for_other_options_is_refused():
    policy = load_policy("scripted", HFO, actions=["shoot", "dribble", "go_to_ball"])
    make_batch(HFO, teammate=policy, actions=["shoot", "dribble", "go_to_ball"], flat_actions=True)
    with pytest.raises(ValueError, match="loaded for actions="):
        make_batch(HFO, teammate=policy, actions=["dribble", "go_to_ball", "shoot"])
    with pytest.raises(ValueError, match="is for soccer/hfo-v0"):
        make_batch(TWOS, teammate=policy)


def test_a_callable_wrapper_of_a_model_keeps_its_memory():
    class Wrapper(Counter):
        def predict(self, obs, **keywords):
            return super().predict(obs, **keywords)

        def __call__(self, obs):
            return self.predict(obs)[0]

    env = VIEWS["single"](teammate=Wrapper())
    env.reset(seed=0)
    assert stand_still("single", env, 3)["policy_memory"][0, 1, 0] == 3


def test_other_libraries_models_take_seats():
    import torch
    from sb3_contrib import MaskablePPO, RecurrentPPO

    small = {"policy_kwargs": {"lstm_hidden_size": 4, "net_arch": []}, "n_steps": 4, "batch_size": 4, "device": "cpu"}
    env = VIEWS["vector"](teammate=RecurrentPPO("MlpLstmPolicy", make_sb3_vec(TWOS), **small))
    env.reset(seed=0)
    saved, learners_stream = stand_still("vector", env, 2), torch.get_rng_state()
    expected = stand_still("vector", env, 5)
    env.set_state(saved)
    assert same(stand_still("vector", env, 5), expected) and saved["policy_memory"].shape == (2, 4, 8)
    assert torch.equal(torch.get_rng_state(), learners_stream)

    options = {"actions": ["shoot", "dribble", "go_to_ball"], "features": "high"}
    model = MaskablePPO("MlpPolicy", make_sb3_vec(HFO, **options), device="cpu")
    by_model, by_rule = (make_batch(HFO, 8, teammate=player, **options) for player in (model, "scripted"))
    for batch in (by_model, by_rule):  # Away from the ball the mask leaves one kind, so both must play it.
        batch.reset(seed=0, options={"state": {"ball_pos": np.tile([45.0, 30.0], (8, 1))}})
        for _ in range(3):
            batch.step(batch.zero_actions())
    assert same(by_model.get_state()["pos"], by_rule.get_state()["pos"])


@pytest.mark.parametrize("flat_actions", [False, True])
@pytest.mark.parametrize("answer", [{"kind": 0, "params": np.eye(6)[0]}, np.array([1.0, 0, 0, 0, 1, 0, 0, 0, 0, 0])])
def test_a_model_may_answer_in_either_action_format(flat_actions, answer):
    class Runner:
        def predict(self, obs, state=None, episode_start=None, deterministic=False):
            return np.array([answer] * len(obs)), state

    batch = make_batch(HFO, 2, teammate=Runner(), flat_actions=flat_actions, deterministic=True)
    batch.reset(seed=0)
    batch.step(batch.zero_actions())
    assert batch.get_state()["vel"].any(axis=2).tolist() == [[False, True]] * 2


def test_a_player_that_does_not_speak_says_zeros():
    by_object, by_name = (
        make_batch(HFO, messages=2, teammate=each) for each in (load_policy("scripted", HFO), "scripted")
    )
    by_object.reset(seed=0), by_name.reset(seed=0)
    obs = by_object.step(by_object.zero_actions())[0]
    assert same(obs, by_name.step(by_name.zero_actions())[0]) and obs["heard"].all() and not obs["messages"].any()


@every_view
def test_settings_take_effect_or_are_refused(view):
    env = VIEWS[view](teammate="still", opponent="still")
    env.opponent = lambda rows: np.tile([1, 0, 0], (len(rows), 1))
    env.start = lambda rng, count: {"ball_pos": np.tile([0.0, 6.0], (count, 1))}
    paid = []
    env.reward = lambda events: paid.append(1) or events["goal"]
    begin(view, env, 0)
    state = stand_still(view, env, 1)
    assert state["vel"][0].any(axis=1).tolist() == [False, False, True, True]
    assert state["ball_pos"][0].tolist() == [0, 6] and paid == [1]
    with pytest.raises(AttributeError, match="'kick' cannot be changed"):
        env.kick = "centres"
    with pytest.raises(ValueError, match="oponent"):
        env.set_options({"oponent": "random"}) if view == "sb3" else env.reset(options={"oponent": "random"})


@pytest.mark.parametrize(("view", "name"), [("vector", "autoreset_mode"), ("vector", "copy"), ("sb3", "threads")])
def test_a_vector_env_refuses_to_change_its_batch_options(view, name):
    with pytest.raises(AttributeError, match=f"'{name}' cannot be changed"):
        setattr(VIEWS[view](), name, 1)


@pytest.mark.parametrize("kind", ["parallel", "aec"])
def test_pettingzoos_max_cycles_takes_effect_at_the_next_reset(kind):
    env = VIEWS[kind](teammate="still", opponent="random", max_cycles=2)
    env.opponent, env.max_cycles = "still", 3
    env.reset(seed=0)
    assert not stand_still(kind, env, 2)["outcome"][0] and env.max_cycles == 3
    state = stand_still(kind, env, 1)
    assert state["outcome"][0] == env.batch.game.time_outcome and not state["vel"].any()


def test_gymnasiums_ways_to_set_an_attribute():
    env = gymnasium.make(HFO)
    env.set_wrapper_attr("teammate", "still")
    assert env.get_wrapper_attr("teammate") == "still"
    for name in ("ball_x_min", "team_mate", "max_cycles"):
        with pytest.raises(AttributeError, match=name):
            env.set_wrapper_attr(name, 1)
    for mode in (None, "sync"):
        envs = gymnasium.make_vec(TWOS, 2, vectorization_mode=mode, teammate="still")
        envs.set_attr("opponent", ["still", "scripted"])
        envs.reset(seed=0)
        envs.step(np.zeros((2, 3), int))
        states = [envs.get_state()] if mode is None else envs.call("get_state")
        assert np.concatenate([state["vel"] for state in states]).any(axis=(1, 2)).tolist() == [False, True]


def test_get_attr_gives_each_match_its_own_player():
    envs = VIEWS["vector"](teammate="still")
    envs.set_attr("opponent", ["still", "random"])
    with pytest.raises(ValueError, match="nobody"):
        envs.set_attr("opponent", ["random", "nobody"])
    assert envs.get_attr("opponent") == ("still", "random")
    envs.reset(seed=0)
    assert not stand_still("vector", envs, 2)["vel"][0].any()
    envs.reset(options={"opponent": "scripted"})
    assert envs.get_attr("opponent") == ("scripted", "scripted")
    vec = VIEWS["sb3"](opponent="still")
    vec.set_attr("opponent", "random", indices=[0, 1])
    assert vec.get_attr("opponent") == vec.env_method("get_wrapper_attr", "opponent") == ["random"] * 2 + ["still"] * 2


def test_a_new_vec_env_takes_one_match_with_its_memories():
    env, vec = (VIEWS[view](teammate=Counter(), opponent="still") for view in ("single", "sb3"))
    env.reset(seed=0)
    vec.set_options([{}, {"state": stand_still("single", env, 2)}])
    vec.reset()
    assert stand_still("sb3", vec, 1)["policy_memory"][:, 1, 0].tolist() == [1, 3]


def test_the_vec_env_sets_single_matches():
    vec = make_sb3_vec(TWOS, 3, opponent="still", seed=0)
    vec.set_attr("opponent", "scripted", indices=[0, 1])
    vec.set_options([{}] * 2 + [{"opponent": "scripted"}] * 2 + [{"state": {"ball_pos": [12.0, 1.0]}}] * 2)
    vec.reset()
    assert (vec.get_state()["ball_pos"][:, 0] == 12).tolist() == [False, False, True]
    vec.step(np.zeros((6, 3), int))
    assert vec.get_state()["vel"].any(axis=(1, 2)).tolist() == [True, True, False]
    vec.env_method("set_wrapper_attr", "reward", "shaped")
    assert vec.env_method("get_wrapper_attr", "reward", indices=0) == ["shaped"]
    for call, words in (
        (lambda: vec.set_attr("max_cycles", 5), "max_cycles"),
        (lambda: vec.set_attr("anything", 5), "anything"),
        (lambda: vec.set_attr("opponent", "random", indices=0), "slots of a match"),
        (lambda: vec.set_attr("reward", "sparse", indices=[0, 1]), "all of them"),
        (lambda: vec.set_attr("teammate", "random"), "Pass teammate="),
        (lambda: vec.env_method("set_reward", "sparse", indices=0), "all of them"),
        (lambda: vec.set_options([{"opponent": "still"}, {"opponent": "random"}] * 3), "same options"),
        (lambda: vec.set_options({"reset_mask": np.ones(3, bool)}), "reset_mask"),
        (lambda: make_sb3_vec(HFO, offense_agents=1, teammate="random"), "nobody to play"),
        (lambda: make_sb3_vec(TWOS, side="purple"), "side= needs"),
    ):
        with pytest.raises((ValueError, AttributeError), match=words):
            call()


@pytest.mark.parametrize("mode", ["NextStep", "Disabled"])
def test_a_partial_reset_is_that_of_gymnasiums_own_vector_env(mode):
    options = {"max_cycles": 4, "teammate": "random", "opponent": "champion"}
    ours = gymnasium.make_vec(TWOS, 3, autoreset_mode=mode, **options)
    stock = gymnasium.make_vec(TWOS, 3, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert same(ours.reset(seed=[1, 2, 3])[0], stock.reset(seed=[1, 2, 3])[0])
    actions, mask = np.ones((3, 3), int), np.array([False, True, False])
    for step in range(4 if mode == "Disabled" else 8):
        if step == 2:
            assert same(
                *(envs.reset(options={"reset_mask": mask, "teammate": "scripted"})[0] for envs in (ours, stock))
            )
        assert same(ours.step(actions)[:4], stock.step(actions)[:4])
    if mode == "Disabled":
        with pytest.raises(ValueError, match="match 0 is over"):
            ours.step(actions)


@both_games
def test_a_plain_batch_takes_a_state_that_was_saved_with_players_seated(env_id):
    seated, plain = make_batch(env_id, 2, teammate="random"), make_batch(env_id, 2)
    seated.reset(seed=0)
    saved = seated.get_state()
    plain.set_state(saved)
    assert "policy_rng" in saved and same(plain.get_state(), seated.batch.get_state())


@both_games
def test_a_state_from_json_is_taken_before_the_first_reset(env_id):
    source, fresh = make_batch(env_id, 2), make_batch(env_id, 2)
    source.reset(seed=0, options={"state": {"rng": np.array([2**64 - 3, 5], np.uint64)}})
    fresh.set_state({name: values.tolist() for name, values in source.get_state().items()})
    assert same(fresh.get_state(), source.get_state())


def test_seats_play_a_game_without_agents_and_the_views_refuse_it():
    options = {"offense_agents": 0, "offense_npcs": 2}
    seats = Seats(make_batch(HFO, 3, max_cycles=2, **options), np.zeros((3, 0), bool))
    seats.reset(seed=0)
    for _ in range(2):
        seats.step()
    assert seats.outcome.tolist() == [4, 4, 4]
    for make in (gymnasium.make, make_sb3_vec, lambda *ids, **given: pettingzoo.make("parallel", *ids, **given)):
        with pytest.raises(ValueError, match="no agents"):
            make(HFO, **options)
