"""Finding a policy by its name or its file."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from soccer_envs.core.game import Game
from soccer_envs.policies.policy import Policy, RandomPolicy, ScriptedPolicy
from soccer_envs.registry import make_game

Player = str | os.PathLike[str] | Callable[..., Any]


def load_policy(
    source: str | os.PathLike[str],
    env_id: str | Game,
    *,
    seed: int | None = None,
    deterministic: bool = False,
    side: str | None = None,
    **options: Any,
) -> Policy:
    """A built-in policy by name, or a network from an ONNX file or a run's folder, for a game with these options.

    `side` defaults to the side that a network was made for, and else to the first.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a policy is a name or the path of an ONNX file, not {source!r:.80}")
    if isinstance(env_id, Game) and options:
        raise TypeError(f"a Game has its options already, and cannot take {list(options)}")
    game = env_id if isinstance(env_id, Game) else make_game(env_id, **options)
    plays = game.playing_side(side)
    scripts = game.scripts(plays)
    shipped = {path.stem: path for path in Path(inspect.getfile(type(game))).parent.glob("*.onnx")}

    if source == "random":
        return RandomPolicy(game, plays, seed, deterministic)
    if isinstance(source, str) and source in scripts:
        return ScriptedPolicy(scripts[source], game, plays, seed, deterministic)
    path = shipped[source] if isinstance(source, str) and source in shipped else Path(source).expanduser()
    if (path / "policy.onnx").is_file():
        path /= "policy.onnx"
    if per_agent := sorted(each.name for each in path.glob("policy_*.onnx")):
        raise ValueError(f"{path} has a policy per agent: name one of {', '.join(per_agent)}")
    if not path.is_file():
        names = ", ".join(["random", *scripts, *shipped])
        raise ValueError(f"no policy {os.fspath(source)!r}: it is neither an ONNX file nor one of {names}")

    from soccer_envs.policies.networks import read_network  # Here, because ONNX is slow to import.

    return read_network(path, game, side, seed, deterministic)
