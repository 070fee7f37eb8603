"""What a command's arguments stand for: names, ONNX files, runs' folders and users' objects, and the game they play."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from baselines.common.shell import command_line
from baselines.judging.matches import Team
from baselines.training.folder import has_stale_policy, is_run, read_settings, side_folders, without_launch_options
from baselines.training.names import ENVS, GAME_NAMES, game_of
from baselines.training.references import imported, is_reference, names_user_code, recorded
from baselines.training.settings import BOTH, PLAYER_OPTIONS, require_env
from baselines.training.tables import merged, without
from soccer_envs import TASKS, Game, Player, make_game, policy_files, policy_options

DEFAULT_OPPONENT = "scripted"
_CHANNEL_OPTIONS = "messages", "hearing"


@dataclass(frozen=True)
class Lineup:
    """Who plays what: `team` has `side`, and `opponents` the other. `notes` are for the user."""

    game: Game
    side: str
    team: Team
    opponents: Team
    opponent_name: str
    notes: list[str]

    @property
    def teams(self) -> dict[str, Team]:
        return {**dict.fromkeys(self.game.sides, self.opponents), self.side: self.team}


def _folder_of(entrant: Player) -> Path | None:
    """The entrant as a folder, if it is one that holds a run or ONNX files. Otherwise None, so that an unrelated folder
    called "random" does not hide the built-in policy."""
    if not isinstance(entrant, str | os.PathLike):
        return None
    folder = Path(entrant).expanduser()
    return folder if is_run(folder) or any(folder.glob("*.onnx")) else None


def team_of(*entrants: Player) -> Team:
    """One player for the whole side, or one per agent. A folder stands for the policies in it."""
    folders = [folder for folder in map(_folder_of, entrants) if folder]
    if not folders:
        return [imported(each) if is_reference(each) else each for each in entrants]
    if len(entrants) > 1:
        raise ValueError(
            f"{folders[0]} is a whole team, and takes no other player beside it. Give the other as --opponent or "
            "--teammate, or name a policy file for each agent"
        )
    (folder,) = folders
    if sides := side_folders(folder):
        raise ValueError(f"{folder} has a team for each side: name one of {', '.join(map(str, sides.values()))}")
    if is_run(folder) and has_stale_policy(folder):
        mend = command_line("python", "-m", "baselines.train", "--resume", folder)
        raise ValueError(f"the policy in {folder} is older than its checkpoint: renew it with {mend}")
    return [str(path) for path in policy_files(folder)]


def on_side(entrant: Player, side: str) -> Player:
    """Of a run in which both sides learn, the run of this side. Any other entrant is itself."""
    folder = _folder_of(entrant)
    return side_folders(folder).get(side, entrant) if folder else entrant


def with_teammate(game: Game, side: str, team: Team, teammate: Player | None) -> Team:
    """`team`'s player for the first agent, and `teammate` for the others."""
    if teammate is None:
        return team
    others = len(game.teams[side]) - 1
    if others < 1:
        raise ValueError(f"the teammate has nobody to play: {side} has no second agent")
    mates = team_of(teammate)
    return [team[0], *(mates[1:] if len(mates) > 1 else [*mates] * others)]


def _settings_of_file(entrant: Player | None) -> dict[str, Any]:
    """The env, game options and side that a policy file was made for."""
    if isinstance(entrant, str | os.PathLike) and Path(entrant).is_file():
        with contextlib.suppress(ValueError):  # ML-Agents' files do not say, and a damaged one is named when it loads.
            env_id, options, side = policy_options(entrant)
            return {"env": GAME_NAMES[env_id], "game": options, "side": side}
    return {"game": {}}


def channel_options(players: Sequence[Player | None]) -> dict[str, Any]:
    """The options `messages` and `hearing` of the first of these players that speaks or listens. Empty if none does."""
    for player in players:
        folder = None if player is None else _folder_of(player)
        folder = folder and next(iter(side_folders(folder).values()), folder)
        options = _settings_of_file(policy_files(folder)[0] if folder else player)["game"]
        if options.get("messages"):
            return {key: options[key] for key in _CHANNEL_OPTIONS if key in options}
    return {}


def lineup_for(entrants: Sequence[Player], env: str | None, options: dict[str, Any], side: str | None = None) -> Lineup:
    """`options` are the game's, with `teammate` and `opponent`. A run's folder brings those that it was trained with.

    So does a policy file, if no `env` is given. A folder brings neither its backend nor code: a reward, a start or
    a player that it names as `module:name`. The game has messages if any player needs them.
    """
    folder = _folder_of(entrants[0]) if entrants else None
    stored: dict[str, Any] = {"game": {}}
    if folder and is_run(folder):
        stored = read_settings(folder)
    elif entrants and not env:
        stored = _settings_of_file(entrants[0])
    env = env or stored.get("env", "soccer_twos")
    require_env(env)
    trained_on = stored.get("env", env)
    if game_of(trained_on) != game_of(env):
        raise ValueError(f"{folder} was trained on {trained_on}, not on {env}")

    trained = without(without_launch_options(stored)["game"], "backend")
    if env in TASKS:
        # A task is judged against its own opponent. Of a run on another env, only the messages carry over.
        messages: dict[str, Any] = {key: trained[key] for key in _CHANNEL_OPTIONS if key in trained}
        trained = without(trained, "opponent") if trained_on == env else messages
    elif trained_on in TASKS:
        trained = {**TASKS[trained_on].options, **trained}
    if options.get("backend") == "unity":
        trained = without(trained, "reward", "kick", "max_cycles")
    code = [key for key, value in trained.items() if names_user_code(value)]
    notes = [
        f"{folder} was trained with the {key} {trained[key]}, which is not imported: this uses the game's own {key}."
        for key in code
        if key not in options
    ]
    options = merged({"game": without(trained, *code)}, {"game": options})["game"]
    if "messages" not in options:
        options = channel_options([*entrants, *(options.get(name) for name in PLAYER_OPTIONS)]) | options
    game = make_game(ENVS[env], **imported(without(options, *PLAYER_OPTIONS)))

    if stored.get("side") == BOTH:
        stored["side"] = None
        options.setdefault("opponent", None if env in TASKS else folder)
    opponent = options.get("opponent") or (env in TASKS and TASKS[env].opponent) or DEFAULT_OPPONENT
    if opponent != DEFAULT_OPPONENT:
        game.require_opponents()
    if game.agents:
        side = game.playing_side(side or stored.get("side"))
    elif any(entrant != DEFAULT_OPPONENT for entrant in entrants):
        raise ValueError(f"{recorded(entrants[0])} has nobody to play: every player of this game is built in")
    side = side or next(iter(game.teams))
    team = with_teammate(game, side, team_of(*(on_side(each, side) for each in entrants)), options.get("teammate"))
    return Lineup(game, side, team, team_of(on_side(opponent, game.other_side(side))), recorded(opponent), notes)
