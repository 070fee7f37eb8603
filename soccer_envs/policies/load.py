"""Finding a policy by its name, its file or its folder."""

import inspect
import os
import re
from pathlib import Path
from typing import Any

from soccer_envs.core.game import Game
from soccer_envs.policies.policy import Policy, RandomPolicy, ScriptedPolicy
from soccer_envs.registry import make_game

Source = str | os.PathLike[str]


def load_policy(
    source: Source,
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
    policy, *others = load_team(source, game, side, seed, deterministic)
    if others:
        names = ", ".join(path.name for path in policy_files(source))
        raise ValueError(f"{os.fspath(source)} has a policy per agent: name one of {names}")
    return policy


def load_team(source: Source, game: Game, side: str | None, seed: int | None, deterministic: bool) -> list[Policy]:
    """The one policy that `source` names, or one per agent if it is a folder that has those."""
    playing_side = game.playing_side(side)
    scripts = game.scripts(playing_side)
    # A name that stands for a policy on each side has the files NAME.SIDE.onnx.
    files = Path(inspect.getfile(type(game))).parent.glob("*.onnx")
    shipped = {path.stem.removesuffix(f".{playing_side}"): path for path in files}
    shipped = {name: path for name, path in shipped.items() if "." not in name}

    if source == "random":
        return [RandomPolicy(game, playing_side, seed, deterministic)]
    if isinstance(source, str) and source in scripts:
        return [ScriptedPolicy(scripts[source], game, playing_side, seed, deterministic)]
    path = shipped[source] if isinstance(source, str) and source in shipped else Path(source).expanduser()
    if not source or not path.exists():
        names = ", ".join(["random", *scripts, *shipped])
        raise ValueError(f"no policy {os.fspath(source)!r}: it is neither an ONNX file nor one of {names}")

    if (path / playing_side / "settings.json").is_file():  # A run in which both sides learned.
        path /= playing_side

    from soccer_envs.policies.onnx_files import read_policy  # Here, because ONNX is slow to import.

    return [read_policy(file, game, side, seed, deterministic) for file in policy_files(path)]


def policy_files(folder: Source) -> list[Path]:
    """The policy files that a folder holds: one for a whole team, or one per agent in their order.

    They are `policy.onnx`, or `policy_AGENT.onnx` for every agent, or the `BEHAVIOR.onnx` of an ML-Agents results
    folder. The path of a file gives that file. Anything else raises a ValueError that says what is there.
    """
    path = Path(folder).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise ValueError(f"there is no policy file or folder {path}")
    if (path / "policy.onnx").is_file():
        return [path / "policy.onnx"]
    files = sorted(file for file in path.glob("*.onnx") if file.is_file())
    per_agent = [match for file in files if (match := re.fullmatch(r"(policy_[a-z]+)_(\d+)\.onnx", file.name))]
    if per_agent:
        # A single file is the remainder of a team: one agent alone would have policy.onnx.
        team = [path / f"{per_agent[0][1]}_{number}.onnx" for number in range(max(len(per_agent), 2))]
        if missing := [file.name for file in team if file not in files]:
            raise ValueError(f"{path} has a policy per agent, but lacks {missing[0]}")
        return team
    if (path / "settings.json").is_file():
        raise ValueError(f"{path} has no policy yet: finish the run with --resume")
    if len(files) == 1:
        return files
    # ML-Agents keeps its checkpoints as BEHAVIOR/BEHAVIOR-STEPS.onnx. The latest have the longest names.
    found = files or sorted(path.glob("*/*.onnx"), key=lambda file: (len(file.name), file))
    if not found:
        raise ValueError(f"{path} holds no policy: it has no .onnx file")
    names = ", ".join(file.relative_to(path).as_posix() for file in found[-8:])
    raise ValueError(
        f"{path} has {'several policies' if files else 'policies only in subfolders'}: name one of {names}"
    )


def policy_options(source: Source) -> tuple[str, dict[str, Any], str]:
    """The game's id, options and side that fit one of our policy files, or the files of a run's folder."""
    from soccer_envs.policies.onnx_files import read_options  # Here, because ONNX is slow to import.

    return read_options(policy_files(source)[0])
