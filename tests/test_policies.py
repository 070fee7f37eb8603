import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

from soccer_envs import (
    NetworkPolicy,
    Predictor,
    load_policy,
    make_batch,
    make_game,
    policy_files,
    policy_metadata,
    policy_options,
)
from tests.contract.cases import HFO, TWOS
from tests.networks import constant_file, node, save

# Choices 2, 0 and 1 have probability 0.9 if the first and the last input are 1.
LOGITS = np.log([1, 1, 18, 18, 1, 1, 1, 18, 1]).astype(np.float32)
ONES = np.ones((4000, 336), np.float32)


def weights(size=336):
    matrix = np.zeros((size, 9), np.float32)
    matrix[[0, -1]] = LOGITS / 2
    return {"w": matrix}


def ours(path, stochastic=True, **label):
    metadata = policy_metadata(make_game(TWOS), "blue", stochastic)
    metadata = {
        key: text.replace('"format": 2', f'"format": {label.get("format", 1)}') for key, text in metadata.items()
    }
    return save(
        path,
        [helper.make_node("MatMul", ["observation", "w"], ["scores"])],
        {"observation": 336},
        {"scores": 9},
        weights(),
        metadata,
    )


def old_layout(path, size=336):
    nodes = [helper.make_node("MatMul", ["vector_observation", "w"], ["discrete_actions"])]
    return save(path, nodes, {"vector_observation": size, "action_masks": 9}, {"discrete_actions": 9}, weights(size))


def new_layout(path, greedy_output=True, recurrent=False):
    nodes = [
        node("Concat", ["obs_0", "obs_1"], ["obs"], axis=1),
        node("MatMul", ["obs", "w"], ["raw"]),
        node("Log", ["action_masks"], ["barred"]),
        node("Add", ["raw", "barred"], ["logits"]),
        node("Split", ["logits"], list("abc"), axis=1),
        *(node("Multinomial", [branch], [f"drawn_{branch}"], dtype=TensorProto.INT64) for branch in "abc"),
        *(node("ArgMax", [branch], [f"best_{branch}"], axis=1) for branch in "abc"),
        node("Concat", [f"drawn_{branch}" for branch in "abc"], ["discrete_actions"], axis=1),
        node("Concat", [f"best_{branch}" for branch in "abc"], ["deterministic_discrete_actions"], axis=1),
    ]
    inputs = {"obs_0": 264, "obs_1": 72, "action_masks": 9}
    outputs = {"discrete_actions": 3, **({"deterministic_discrete_actions": 3} if greedy_output else {})}
    if recurrent:
        nodes.append(node("Add", ["recurrent_in", "one"], ["recurrent_out"]))
        inputs["recurrent_in"] = outputs["recurrent_out"] = (1, 4)
    return save(path, nodes, inputs, outputs, {**weights(), "one": [1]})


def sampling_only(path):
    return new_layout(path, greedy_output=False)


def format_1(path):
    return ours(path, format=1)


@pytest.mark.parametrize("write", [ours, format_1, old_layout, new_layout, sampling_only])
def test_every_layout_samples_repeatably_and_can_be_greedy_or_masked(tmp_path, write):
    path = write(tmp_path / "équipe une.onnx")
    drawn = load_policy(path, TWOS, seed=1)(ONES)
    np.testing.assert_allclose((drawn == [2, 0, 1]).mean(0), 0.9, atol=0.02)
    assert np.array_equal(drawn, load_policy(str(path), TWOS, seed=1)(ONES))
    assert not np.array_equal(drawn, load_policy(path, TWOS, seed=2)(ONES))
    greedy = pickle.loads(pickle.dumps(load_policy(path, TWOS, deterministic=True)))
    assert (greedy(ONES) == [2, 0, 1]).all() and greedy(ONES[0]).tolist() == [2, 0, 1]
    assert greedy(ONES[:1], mask=[[0, 1, 0, 1, 1, 1, 1, 1, 1]]).tolist() == [[1, 0, 1]]


def test_a_policy_that_is_not_stochastic_plays_its_best_score(tmp_path):
    assert (load_policy(ours(tmp_path / "q.onnx", stochastic=False), TWOS)(ONES) == [2, 0, 1]).all()


def test_bad_files_are_refused_in_one_line(tmp_path):
    good = ours(tmp_path / "good.onnx")
    (tmp_path / "cut.onnx").write_bytes(good.read_bytes()[:5000])
    (tmp_path / "empty.onnx").write_bytes(b"")
    (tmp_path / "notes.onnx").write_text("not a network")
    foreign = save(tmp_path / "f.onnx", [helper.make_node("Relu", ["x"], ["y"])], {"x": 3}, {"y": 3}, {})
    cases = [
        *((tmp_path / f"{name}.onnx", TWOS, "not an ONNX file") for name in ("cut", "empty", "notes")),
        (tmp_path / "missing.onnx", TWOS, "missing.onnx"),
        ("scriptid", TWOS, "scripted"),
        (foreign, TWOS, "neither"),
        (good, HFO, "a policy for soccer/soccer_twos-v0"),
        (old_layout(tmp_path / "goalie.onnx", 738), TWOS, "738 inputs"),
        (ours(tmp_path / "later.onnx", format=3), TWOS, "format 3"),
    ]
    for source, env_id, words in cases:
        with pytest.raises(ValueError, match=words) as refusal:
            load_policy(source, env_id)
        assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(("obs", "words"), [(np.zeros((2, 68)), "shape"), (np.full((1, 336), np.nan), "finite")])
def test_bad_observations_are_refused(obs, words):
    with pytest.raises(ValueError, match=words):
        load_policy("scripted", TWOS)(obs)


def ours_with_memory(path):
    nodes = [node("MatMul", ["observation", "w"], ["scores"]), node("Add", ["memory", "one"], ["next_memory"])]
    metadata = policy_metadata(make_game(TWOS), "blue", True)
    shapes = {"observation": 336, "memory": 4}, {"scores": 9, "next_memory": 4}
    return save(path, nodes, *shapes, {**weights(), "one": [1]}, metadata)


@pytest.mark.parametrize("write", [ours_with_memory, lambda path: new_layout(path, recurrent=True)])
def test_a_recurrent_file_carries_its_memory_through_predict(tmp_path, write):
    policy = load_policy(write(tmp_path / "memory.onnx"), TWOS)
    assert isinstance(policy, Predictor)
    _, first = policy.predict(ONES[:3])
    actions, second = policy.predict(ONES[:3], first, np.array([False, True, False]), deterministic=True)
    assert (first == 1).all() and second.tolist() == [[2] * 4, [1] * 4, [2] * 4] and (actions == [2, 0, 1]).all()
    with pytest.raises(TypeError, match="has memory"):
        policy(ONES[:3])
    with pytest.raises(ValueError, match="state must have shape"):
        policy.predict(ONES[:2], second)


@pytest.mark.skipif("SOCCER_ENVS_REFERENCE" not in os.environ, reason="needs Unity's Hallway policy")
def test_unitys_own_recurrent_file_plays_as_it_does_unchanged(monkeypatch):
    import onnxruntime

    path = Path(os.environ["SOCCER_ENVS_REFERENCE"], "soccer_twos", "Hallway.onnx")
    game = make_game(TWOS)
    monkeypatch.setattr(game, "input_shapes", lambda side: {"observation": (108,)})
    monkeypatch.setattr(game, "sensor_sizes", lambda side: (105, 3))
    monkeypatch.setattr(game, "choice_counts", lambda side: (5,))
    policy, unchanged = load_policy(path, game, seed=0), onnxruntime.InferenceSession(path)
    obs = np.tile(np.random.default_rng(0).random(108, np.float32), (3000, 1))
    feed = {"obs_0": obs[:, :105], "obs_1": obs[:, 105:], "action_masks": np.ones((3000, 5), "f")}
    state, memory = None, np.zeros((3000, 1, 128), "f")
    for _ in range(2):
        actions, state = policy.predict(obs, state)
        expected, memory = unchanged.run(["discrete_actions", "recurrent_out"], {**feed, "recurrent_in": memory})
        memory = memory.reshape(3000, 1, 128)
    np.testing.assert_allclose(state, memory[:, 0], atol=1e-5)
    np.testing.assert_allclose((actions == range(5)).mean(0), (expected == range(5)).mean(0), atol=0.06)


def test_a_graph_that_always_samples_cannot_be_deterministic(tmp_path):
    nodes = [
        node("MatMul", ["vector_observation", "w"], ["logits"]),
        node("RandomUniformLike", ["logits"], ["noise"]),
        node("Add", ["logits", "noise"], ["action"]),
    ]
    path = save(tmp_path / "noisy.onnx", nodes, {"vector_observation": 336}, {"action": 9}, weights())
    assert np.array_equal(load_policy(path, TWOS, seed=1)(ONES), load_policy(path, TWOS, seed=1)(ONES))
    with pytest.raises(ValueError, match="cannot be deterministic"):
        load_policy(path, TWOS, deterministic=True)


def test_joint_scores_are_in_c_order_and_obey_the_mask():
    scores = np.zeros(27)
    scores[[2 * 9 + 0 * 3 + 1, 1 * 9 + 2 * 3 + 0]] = 50, 25
    policy = NetworkPolicy(lambda inputs: {"scores": scores[None]}, make_game(TWOS), "blue", stochastic=True, seed=0)
    assert policy(ONES[0]).tolist() == [2, 0, 1]
    assert policy(ONES[0], mask=[1, 1, 1, 1, 1, 1, 1, 0, 1]).tolist() == [1, 2, 0]


@pytest.mark.parametrize("flat_actions", [False, True])
def test_a_file_listens_and_speaks_through_the_channel(tmp_path, flat_actions):
    path = constant_file(tmp_path / "relay.onnx", make_game(HFO, messages=2), "offense", relays=True)
    batch = make_batch(HFO, messages=2, flat_actions=flat_actions, teammate=path)
    batch.reset(seed=0)
    actions = batch.zero_actions()
    (actions if flat_actions else actions["message"])[..., -2:] = 0.5, -0.5
    assert [batch.step(actions)[0]["messages"].ravel().tolist() for _ in range(2)] == [[0.25, 0.25], [0.75, -0.25]]
    with pytest.raises(ValueError, match="whole Dict observation"):
        load_policy(path, batch.game)(np.zeros(batch.game.input_shapes("offense")["observation"]))


@pytest.mark.parametrize(
    "here", [{}, {"messages": 3}, {"messages": "observation"}, {"messages": 2, "offense_agents": 2, "offense_npcs": 1}]
)
def test_a_file_that_listens_needs_its_messages(tmp_path, here):
    game = make_game(HFO, offense_agents=3, messages=2, hearing="hfo")
    path = constant_file(tmp_path / "relay.onnx", game, "offense", relays=True)
    with pytest.raises(ValueError, match="fit it: offense_agents=3 offense_npcs=0 .* messages=2 hearing=hfo$"):
        load_policy(path, HFO, **{"offense_agents": 3, **here})


@pytest.mark.parametrize(
    ("team", "version", "goalies"),
    [
        ({"defense_agents": 1, "defense_npcs": 1}, 2, [0]),
        ({"defense_agents": 1, "defense_npcs": 2, "agent_play_goalie": True}, 2, [1]),
        ({"defense_agents": 2}, 2, [1, 0]),
        ({"defense_agents": 1, "defense_npcs": 1}, 1, [0]),
        ({"defense_agents": 1}, 1, [1]),
    ],
)
def test_the_options_that_fit_a_defender_keep_its_role(tmp_path, monkeypatch, team, version, goalies):
    game = make_game(HFO, offense_agents=0, offense_npcs=2, defense_actions=["move", "mark_player"], **team)
    if version == 1:
        monkeypatch.setattr(game, "policy_team", lambda side: {})
    path = constant_file(tmp_path / "defender.onnx", game, "defense")
    env_id, options, side = policy_options(path)
    roster = make_game(env_id, **options).roster
    assert side == "defense" and roster["goalie"][roster["agent"] >= 0].tolist() == goalies
    with pytest.raises(ValueError, match="defense_actions=move\\+mark_player") as refusal:
        load_policy(path, HFO)
    assert re.fullmatch(r"[\w=+ ]+", str(refusal.value).split("fit it: ")[1])
    assert load_policy(path, HFO, **{**options, "defense_actions": "move+mark_player"}).side == "defense"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["policy.onnx", "policy_old.onnx"], ["policy.onnx"]),
        (
            ["policy_offense_1.onnx", "policy_offense_0.onnx", "policy_x.onnx"],
            ["policy_offense_0.onnx", "policy_offense_1.onnx"],
        ),
        (["SoccerTwos.onnx", "SoccerTwos/SoccerTwos-500.onnx", "configuration.yaml"], ["SoccerTwos.onnx"]),
        (["policy_offense_0.onnx"], "lacks policy_offense_1.onnx"),
        (["policy_offense_0.onnx", "policy_offense_2.onnx"], "lacks policy_offense_1.onnx"),
        (["Goalie.onnx", "Striker.onnx"], "Goalie.onnx, Striker.onnx"),
        (["SoccerTwos/SoccerTwos-500.onnx"], "SoccerTwos/SoccerTwos-500.onnx"),
        (["settings.json"], "no policy yet"),
        ([], "no .onnx file"),
    ],
)
def test_the_policy_files_of_a_folder(tmp_path, names, expected):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            policy_files(tmp_path)
    else:
        assert [path.name for path in policy_files(tmp_path)] == expected
