"""Small ONNX files and players whose actions can be worked out by hand."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from soccer_envs import policy_metadata

node = helper.make_node


def save(path, nodes, inputs, outputs, weights, metadata=None):
    """`inputs` and `outputs` give each one's width, or the shape of its rows."""

    def values(shapes):
        samples = any(each.op_type == "Multinomial" for each in nodes)
        return [
            helper.make_tensor_value_info(
                name,
                TensorProto.INT64 if samples and name.endswith("discrete_actions") else TensorProto.FLOAT,
                ["batch", *np.atleast_1d(shape).tolist()],
            )
            for name, shape in shapes.items()
        ]

    tensors = [numpy_helper.from_array(np.asarray(array, np.float32), name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "policy", values(inputs), values(outputs), tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def constant_file(path, game, side, kind=0, relays=False):
    """An HFO policy that always plays one kind. One that `relays` says the sum of what it hears, plus a quarter."""
    shapes, kinds, params = game.input_shapes(side), game.choice_counts(side)[0], len(game.parameter_kinds(side))
    inputs, outputs = (
        {"observation": shapes["observation"]},
        {"scores": kinds, **({"params": params} if params else {})},
    )
    nodes, weights = [], {}
    for name, width in outputs.items():
        weights |= {
            f"w_{name}": np.zeros((*shapes["observation"], width)),
            f"b_{name}": np.arange(width) == (kind if name == "scores" else 1),
        }
        nodes.append(node("Gemm", ["observation", f"w_{name}", f"b_{name}"], [name]))
    if relays:
        nodes += [
            node("ReduceSum", ["messages"], ["sum"], axes=[1], keepdims=0),
            node("Add", ["sum", "q"], ["message"]),
        ]
        inputs, outputs, weights = shapes, {**outputs, "message": game.message_size}, {**weights, "q": [0.25]}
    return save(path, nodes, inputs, outputs, weights, policy_metadata(game, side, stochastic=False))


class Counter:
    """A SoccerTwos player that remembers how many steps it has played, with the rows on axis 1 as RecurrentPPO has.

    It ignores `episode_start`, so only the seats can clear its memory. It turns left, right or not by that count.
    """

    def predict(self, obs, state=None, episode_start=None, deterministic=False):
        count = np.zeros((2, len(obs), 2), np.float32) if state is None else state[0]
        actions = np.zeros((len(obs), 3), int)
        actions[:, 0], actions[:, 2] = np.random.randint(3, size=len(obs)), count[0, :, 0] % 3  # noqa: NPY002
        return actions, (count + 1,)


def counting_network(inputs):
    """The same memory as a network, which plays at random."""
    return {"scores": np.zeros((len(inputs["memory"]), 9)), "next_memory": inputs["memory"] + 1}
