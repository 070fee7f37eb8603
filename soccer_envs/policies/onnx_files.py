"""Policies from ONNX files: which game a file fits, and the policy that plays it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from soccer_envs.core.checks import one_of
from soccer_envs.core.game import Game
from soccer_envs.policies.metadata import METADATA_KEY, Label, read_label
from soccer_envs.policies.mlagents import MLAgentsPolicy
from soccer_envs.policies.network import NetworkPolicy
from soccer_envs.policies.onnx_graph import OnnxGraph
from soccer_envs.policies.policy import Policy
from soccer_envs.registry import GAMES, game_class, make_game

MAX_MEMORY_SIZE = 2**20


class OnnxPolicy(NetworkPolicy):
    """One of our policy files. Its graph shows whether it listens, speaks and remembers."""

    network: OnnxGraph

    def __init__(
        self, graph: OnnxGraph, label: Label, game: Game, side: str, seed: int | None, deterministic: bool
    ) -> None:
        self.name, self.onnx_model = str(graph.path), graph.model
        memory_shape = graph.inputs.get("memory", (0,))
        if "memory" in graph.inputs and not (len(memory_shape) == 1 and 0 < memory_shape[0] <= MAX_MEMORY_SIZE):
            raise ValueError(f"{graph.path} must give memory the shape (rows, size), with a fixed size")
        graph.wanted = [name for name in ("scores", "params", "message", "next_memory") if name in graph.outputs]
        super().__init__(
            graph,
            game,
            side,
            stochastic=label.stochastic,
            masked=label.masked,
            listens=_listens(graph),
            memory_size=memory_shape[0],
            sees_last_action="last_action" in graph.inputs,
            seed=seed,
            deterministic=deterministic,
        )

    def seed(self, seed: int | None) -> None:
        super().seed(seed)
        self.network.seed(self.rng)


def read_policy(path: Path, game: Game, side: str | None, seed: int | None, deterministic: bool) -> Policy:
    """The policy in a file of ours or of ML-Agents. Without `side`, it plays the first side that it fits."""
    graph = OnnxGraph(path)
    label = _label(graph)
    policy: Policy
    if label is None:
        policy = MLAgentsPolicy(graph, game, side, seed, deterministic)
    else:
        policy = OnnxPolicy(graph, label, game, _fitting_side(graph, label, game, side), seed, deterministic)
    # A broken file fails now, rather than in the middle of a match.
    shapes = {**game.input_shapes(policy.side), "memory": (policy.memory_size,)}
    blank = {name: np.zeros((2, *shape), np.float32) for name, shape in shapes.items()}
    policy.act(blank, None, deterministic, np.random.default_rng(0))
    return policy


def read_options(path: Path) -> tuple[str, dict[str, Any], str]:
    """The id of a game, options under which this file plays it, and the file's side."""
    graph = OnnxGraph(path)
    label = _label(graph)
    if label is None:
        raise ValueError(f"{path} has no policy label, so it does not say which game it plays")
    one_of(f"game (in {path})", label.game, GAMES)
    options = _fitting_options(graph, label)
    if options is None:
        raise ValueError(f"{path} has a damaged policy label")
    return label.game, options, _fitting_side(graph, label, make_game(label.game, **options), None)


def _label(graph: OnnxGraph) -> Label | None:
    texts = [entry.value for entry in graph.model.metadata_props if entry.key == METADATA_KEY]
    return read_label(texts[0], graph.path) if texts else None


def _listens(graph: OnnxGraph) -> bool:
    return "messages" in graph.inputs or "heard" in graph.inputs


def _fitting_side(graph: OnnxGraph, label: Label, game: Game, side: str | None) -> str:
    """The side that the file can play. If there is none, the error names the differences and options that fit."""
    if label.game != game.id:
        raise ValueError(f"{graph.path} is a policy for {label.game}, not for {game.id}")
    sides = [side] if side else game.sides
    differences = {each: _differences(graph, label, game, each) for each in sides}
    closest = min(sides, key=lambda each: len(differences[each]))
    if not differences[closest]:
        return closest
    options = _fitting_options(graph, label)
    advice = f". These game options fit it: {_as_words(options)}" if options else ""
    raise ValueError(f"{graph.path} was made for {', '.join(differences[closest])}{advice}")


def _differences(graph: OnnxGraph, label: Label, game: Game, side: str) -> list[str]:
    found = game.interface_differences(side, label.interface)
    if not _listens(graph) and "message" not in graph.outputs:
        return found
    team = _team(graph, label)
    if not game.messages or team.get("messages", game.messages) != game.messages:
        found.append(f"messages={team.get('messages', 'any')!r} (here {game.messages!r})")
    elif _heard_teammates(graph) not in (0, len(game.teams[side]) - 1):
        found.append(f"hearing {_heard_teammates(graph)} teammates (here {len(game.teams[side]) - 1})")
    return found


def _heard_teammates(graph: OnnxGraph) -> int:
    """How many teammates the file hears. 0 if it hears none, or any number."""
    shape = graph.inputs.get("messages") or graph.inputs.get("heard") or (0,)
    return shape[0]


def _team(graph: OnnxGraph, label: Label) -> dict[str, Any]:
    """The label's team, with the messages and the number of agents that the graph needs."""
    team = dict(label.team)
    if not _listens(graph) and "message" not in graph.outputs:
        return {key: value for key, value in team.items() if key not in ("messages", "hearing")}
    said, heard = graph.outputs.get("message") or (0,), graph.inputs.get("messages") or (0,)
    hears_observations = heard[-1:] == graph.inputs.get("observation") and team.get("messages") != heard[-1]
    size: int | str | None
    if said[-1]:
        size = said[-1]
    elif hears_observations:
        size = "observation"
    else:  # The graph may leave the size open, and the label then decides.
        size = heard[-1] or team.pop("messages", None)
    if size:
        team["messages"] = size
    if _heard_teammates(graph):
        team["agents"] = _heard_teammates(graph) + 1
    return team


def _fitting_options(graph: OnnxGraph, label: Label) -> dict[str, Any] | None:
    """None if the label describes no game that can be made."""
    try:
        options = game_class(label.game).options_for(label.interface, _team(graph, label))
        make_game(label.game, **options)
    except KeyError, TypeError, ValueError:
        return None
    return options


def _as_words(options: Mapping[str, Any]) -> str:
    """`key=value` words that need no quotes in any shell."""

    def word(value: Any) -> str:
        return "+".join(map(str, value)) if isinstance(value, list) else json.dumps(value).strip('"')

    return " ".join(
        _as_words({f"{key}.{inner}": each for inner, each in value.items()})
        if isinstance(value, dict)
        else f"{key}={word(value)}"
        for key, value in options.items()
    )
