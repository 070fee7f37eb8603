"""Policies from the ONNX files that ML-Agents exports."""

import math
from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, helper

from soccer_envs.core.game import Game
from soccer_envs.policies.onnx_graph import OnnxGraph
from soccer_envs.policies.policy import Decision, Policy, RandomSource

_GREEDY_OUTPUT = "deterministic_discrete_actions"


class MLAgentsPolicy(Policy):
    """Old exports take one vector and give log-probabilities. New ones take one per sensor and give actions."""

    # Envs pass it no mask, so it plays in a seat as it does in `policy(obs)`.
    wants_mask = False

    def __init__(self, graph: OnnxGraph, game: Game, side: str | None, seed: int | None, deterministic: bool) -> None:
        self._graph = graph
        sensors = [name for name in graph.inputs if name.startswith(("obs_", "vector_observation"))]
        self._sensors = sorted(sensors, key=lambda name: (len(name), name))  # obs_2 comes before obs_10.
        self._actions = next((name for name in ("discrete_actions", "action") if name in graph.outputs), "")
        if not self._sensors or not self._actions:
            raise ValueError(f"{graph.path} is a policy neither of soccer-envs nor of ML-Agents with discrete actions")
        widths = [math.prod(graph.inputs[name]) for name in self._sensors]
        side = _fitting_side(graph, widths, game, side)
        self._noise_inputs = _draw_from_inputs(graph, game.choice_counts(side))
        super().__init__(game, side, seed, deterministic)

        self._splits = np.cumsum(widths)
        self._greedy_actions = _GREEDY_OUTPUT if _GREEDY_OUTPUT in graph.outputs else self._actions
        self._always_samples = self._greedy_actions == self._actions and bool(graph.random_nodes)
        graph.wanted = list({self._actions, self._greedy_actions})
        # The memory is (rows, 1, size): a sequence of one step. A size that the file leaves open counts as 1.
        self._memory_shape = tuple(size or 1 for size in graph.inputs.get("recurrent_in", ()))
        if "recurrent_in" in graph.inputs:
            self.memory_size = math.prod(self._memory_shape)
            graph.wanted.append("recurrent_out")

    def seed(self, seed: int | None) -> None:
        super().seed(seed)
        self._graph.seed(self.rng)

    def act(
        self, inputs: Mapping[str, np.ndarray], mask: np.ndarray | None, greedy: bool, rng: RandomSource
    ) -> Decision:
        features, path = inputs["observation"], self._graph.path
        rows, choice_count = len(features), sum(self.choice_counts)
        if greedy and self._always_samples:
            raise ValueError(f"{path} cannot be deterministic: it draws random numbers, and has no {_GREEDY_OUTPUT}")
        feed = dict(zip(self._sensors, np.hsplit(features, self._splits)[:-1], strict=True))
        feed["action_masks"] = np.ones((rows, choice_count), np.float32) if mask is None else mask.astype(np.float32)
        if self._noise_inputs:
            noise = np.zeros((rows, choice_count)) if greedy else rng.gumbel(size=(rows, choice_count))
            for name, branch in zip(self._noise_inputs, self._branches, strict=True):
                feed[name] = noise[:, branch].astype(np.float32)
        if self.memory_size:
            feed["recurrent_in"] = inputs["memory"].reshape(rows, *self._memory_shape)

        outputs = self._graph(feed)
        if any(np.isnan(values).any() for values in outputs.values()):
            raise ValueError(f"{path} gave NaN: its weights or the observations are not finite")
        result = outputs[self._greedy_actions if greedy else self._actions]
        if result.shape == (rows, choice_count):
            choices = self.choose(result, mask, greedy, rng)
        elif result.shape == (rows, len(self.choice_counts)):
            choices = result.astype(np.int64)
        else:
            raise ValueError(f"{path} is not a policy for this game: it gives actions of shape {result.shape[1:]}")
        memory = outputs.get("recurrent_out")
        if memory is not None and memory.size != rows * self.memory_size:
            raise ValueError(f"{path} must give a recurrent_out of the size of its recurrent_in")
        return Decision(choices, features[:, :0], memory=None if memory is None else memory.reshape(rows, -1))


def _fitting_side(graph: OnnxGraph, widths: list[int], game: Game, side: str | None) -> str:
    """`side`, or the first side, whose players have what the file takes: all their sensors, or the first alone."""
    sensors = {each: game.sensor_sizes(each) for each in ([game.playing_side(side)] if side else game.sides)}
    for each, sizes in sensors.items():
        if sum(widths) in (sum(sizes), sizes[0]) and not game.parameter_kinds(each):
            return each
    expected = "; ".join(
        f"{each} has sensors of {' + '.join(map(str, sizes))} floats" for each, sizes in sensors.items()
    )
    advice = ". With sensors=, a sensor has frames × rays × 8" if "sensors" in game.option_names() else ""
    raise ValueError(
        f"{graph.path} is an ML-Agents policy with {' + '.join(map(str, widths))} inputs, not one for {game.id}, "
        f"where {expected}{advice}"
    )


def _draw_from_inputs(graph: OnnxGraph, choice_counts: tuple[int, ...]) -> list[str]:
    """Replace each branch's Multinomial node by the argmax of its logits plus a new input, and return those inputs.

    Gumbel noise there gives the same distribution, from a stream that can be saved. Zeros give the greedy choice.
    """
    nodes = graph.model.graph.node
    if sum(node.op_type == "Multinomial" for node in nodes) != len(choice_counts):
        return []
    names: list[str] = []
    rewritten = []
    for node in nodes:
        if node.op_type != "Multinomial":
            rewritten.append(node)
            continue
        noise, count = f"soccer_envs_noise_{len(names)}", choice_counts[len(names)]
        dtype = next((each.i for each in node.attribute if each.name == "dtype"), TensorProto.INT32)
        rewritten += [
            helper.make_node("Add", [*node.input, noise], [f"{noise}_scores"]),
            helper.make_node("ArgMax", [f"{noise}_scores"], [f"{noise}_best"], axis=1),
            helper.make_node("Cast", [f"{noise}_best"], node.output, to=dtype),
        ]
        graph.model.graph.input.append(helper.make_tensor_value_info(noise, TensorProto.FLOAT, [None, count]))
        graph.inputs[noise] = (count,)
        names.append(noise)
    del nodes[:]
    nodes.extend(rewritten)
    return names
