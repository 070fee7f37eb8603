import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from soccer_envs import load_policy, make_game, policy_metadata
from tests.contract.cases import HFO, TWOS

# Choices 2, 0 and 1 have probability 0.9 if the first and the last input are 1.
LOGITS = np.log([1, 1, 18, 18, 1, 1, 1, 18, 1]).astype(np.float32)
ONES = np.ones((4000, 336), np.float32)


def save(path, nodes, inputs, outputs, weights, metadata=None):
    def values(widths, kind):
        return [helper.make_tensor_value_info(name, kind, ["batch", width]) for name, width in widths.items()]

    kind = TensorProto.INT64 if any(node.op_type == "Multinomial" for node in nodes) else TensorProto.FLOAT
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "policy", values(inputs, TensorProto.FLOAT), values(outputs, kind), tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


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


def new_layout(path):
    node = helper.make_node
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
    outputs = {"discrete_actions": 3, "deterministic_discrete_actions": 3}
    return save(path, nodes, {"obs_0": 264, "obs_1": 72, "action_masks": 9}, outputs, weights())


@pytest.mark.parametrize("write", [ours, old_layout, new_layout])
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
