"""What a command's arguments stand for: names, ONNX files, and the folders of runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines.judging.matches import Team
from baselines.training.folder import SETTINGS, policy_files, read_settings, without_programs
from baselines.training.names import ENVS
from baselines.training.tables import merged
from soccer_envs import Game, make_game


def team_of(*arguments: str) -> Team:
    """A folder stands for the policies in it."""
    return [str(player) for each in arguments for player in (policy_files(Path(each)) if _is_run(each) else [each])]


def opponents_of(game: Game, opponent: str) -> Team:
    if opponent != "scripted":
        game.require_opponents()
    return team_of(opponent)


def game_for(arguments: Sequence[str], env: str | None, options: dict[str, Any]) -> tuple[Game, str]:
    """The game, and the side of the first entrant. A run brings the settings that it was trained with.

    The backend is not among them.
    """
    stored = read_settings(Path(arguments[0])) if Path(arguments[0], SETTINGS).is_file() else {}
    if env and stored.get("env", env) != env:
        raise ValueError(f"{arguments[0]} was trained on {stored['env']}, not on {env}")
    dropped = {"backend", "fullstate"} | (
        {"reward", "kick", "max_cycles"} if options.get("backend") == "unity" else set()
    )
    trained = {key: value for key, value in without_programs(stored)["game"].items() if key not in dropped}
    game = make_game(ENVS[env or stored.get("env", "soccer_twos")], **merged(trained, options))
    return game, stored.get("side") or game.sides[0]


def _is_run(argument: str) -> bool:
    # A folder that happens to be called "random" or "champion" does not hide the built-in policy.
    return Path(argument, SETTINGS).is_file() or any(Path(argument).glob("policy*.onnx"))
