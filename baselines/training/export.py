"""From trained networks to the ONNX files that `soccer_envs.load_policy` plays."""

import copy
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from baselines.common.files import write_atomically
from baselines.common.networks import set_bfloat16
from baselines.training.learner import Learner
from soccer_envs import Game, load_policy, policy_metadata


class Sharpened(nn.Module):
    def __init__(self, actor: nn.Module, factor: float) -> None:
        super().__init__()
        self.actor, self.factor = actor, factor

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.factor * self.actor(obs)


def export_policies(learner: Learner, folder: Path) -> list[Path]:
    """Write the policy, and any milestones. Returns the policy's files."""
    for milestone in learner.milestones:
        actors = copy.deepcopy(learner.actors())
        for actor, weights in zip(actors, milestone["weights"], strict=True):
            actor.load_state_dict(weights)
        _write_team(learner, actors, folder / "milestones" / str(milestone["steps"]))
    return _write_team(learner, learner.actors(), folder)


def _write_team(learner: Learner, actors: list[nn.Module], folder: Path) -> list[Path]:
    game, side, policy = learner.league.batch.game, learner.league.side, learner.model.policy
    names = ["policy"] if len(actors) == 1 else [f"policy_{agent}" for agent in game.teams[side]]
    paths = [folder / f"{name}.onnx" for name in names]
    for path, actor in zip(paths, actors, strict=True):
        network = Sharpened(actor, learner.settings.sharpen) if policy.stochastic else actor
        write_atomically(path, to_onnx(network, game, side, policy.stochastic, getattr(policy, "masked", False)))
    return paths


def to_onnx(actor: nn.Module, game: Game, side: str, stochastic: bool, masked: bool = False) -> bytes:
    """`actor` maps rows of the game's features to `scores`, or to `scores` and `params`."""
    example = torch.zeros(2, load_policy("random", game, side=side).feature_count)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            set_bfloat16(copy.deepcopy(actor), False).cpu().eval(),
            (example,),
            input_names=["observation"],
            output_names=["scores", "params"] if game.parameter_kinds(side) else ["scores"],
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph: Any = model.graph
    # The exporter's notes hold stack traces, and so paths of the machine that trained the policy.
    for annotated in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del annotated.metadata_props[:]
    onnx.helper.set_model_props(model, policy_metadata(game, side, stochastic, masked))
    return model.SerializeToString()
