"""python -m baselines.export"""

from pathlib import Path
from typing import Any

import click
import numpy as np
import onnx
import onnx.version_converter
from onnx import TensorProto, helper, numpy_helper

from baselines.common.cli import Command
from baselines.common.files import new_file, write_atomically
from baselines.judging.entrants import team_of
from soccer_envs import load_policy, make_game

GAME = make_game("soccer/soccer_twos-v0")
BRANCHES = GAME.choice_counts("blue")
# Sentis reads opsets 7 to 15.
OPSET = 14
SENSORS = {"obs_0": 264, "obs_1": 72}
# ML-Agents reads these from the model's outputs. Version 3 is that of its package 2.0 and later.
CONSTANTS: dict[str, Any] = {"version_number": [3], "memory_size": [0], "discrete_action_output_shape": [BRANCHES]}
ACTIONS = "discrete_actions", "deterministic_discrete_actions"


def for_unity(policy: onnx.ModelProto, stochastic: bool) -> onnx.ModelProto:
    """A SoccerTwos policy of ours, between the inputs and outputs that ML-Agents' Unity package expects."""
    own = onnx.version_converter.convert_version(policy, OPSET).graph
    node, branches = helper.make_node, range(len(BRANCHES))
    nodes = [
        node("Concat", list(SENSORS), ["observation"], axis=1),
        *own.node,
        node("Mul", ["action_masks", "unity_bar"], ["unity_allowed"]),
        node("Sub", ["unity_allowed", "unity_bar"], ["unity_barred"]),
        node("Add", ["scores", "unity_barred"], ["unity_scores"]),
        node("Split", ["unity_scores"], [f"unity_branch_{each}" for each in branches], axis=1),
        *(node("ArgMax", [f"unity_branch_{each}"], [f"unity_best_{each}"], axis=1) for each in branches),
        node("Concat", [f"unity_best_{each}" for each in branches], [ACTIONS[1]], axis=1),
        *(node("Identity", [f"unity_{name}"], [name]) for name in CONSTANTS),
    ]
    for each in branches if stochastic else ():
        nodes.append(node("LogSoftmax", [f"unity_branch_{each}"], [f"unity_log_{each}"], axis=1))
        nodes.append(node("Multinomial", [f"unity_log_{each}"], [f"unity_drawn_{each}"], dtype=TensorProto.INT64))
    played = [f"unity_{'drawn' if stochastic else 'best'}_{each}" for each in branches]
    nodes.append(node("Concat", played, [ACTIONS[0]], axis=1))

    constants = {**CONSTANTS, "bar": 1e9}
    weights = [numpy_helper.from_array(np.array(value, "f"), f"unity_{name}") for name, value in constants.items()]
    value = helper.make_tensor_value_info
    widths = {**SENSORS, "action_masks": sum(BRANCHES)}
    inputs = [value(name, TensorProto.FLOAT, ["batch", width]) for name, width in widths.items()]
    outputs = [value(name, TensorProto.FLOAT, np.shape(constant)) for name, constant in CONSTANTS.items()]
    outputs += [value(name, TensorProto.INT64, ["batch", len(BRANCHES)]) for name in ACTIONS]
    graph = helper.make_graph(nodes, "SoccerTwos", inputs, outputs, [*own.initializer, *weights])
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])


@click.command(cls=Command)
@click.argument("policy")
@click.argument("out", type=click.Path(path_type=Path))
def main(policy: str, out: Path) -> None:
    """Write a SoccerTwos team as a new ONNX file OUT, for the Model of an agent's Behavior Parameters in Unity.

    POLICY is `champion`, a policy file or a run's folder.
    """
    source, *others = team_of(policy)
    if others:
        raise ValueError(f"{policy} has a policy per agent: export each of its files")
    network = load_policy(source, GAME) if isinstance(source, str) else source
    if not hasattr(network, "stochastic"):
        raise ValueError(f"{policy} is not a network that soccer-envs trained")
    new_file(out, "team", (".onnx",))
    write_atomically(out, for_unity(network.model, network.stochastic).SerializeToString())  # type: ignore[attr-defined]
    click.echo(f"Wrote {out}")


if __name__ == "__main__":
    main()
