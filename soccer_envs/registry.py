"""The games and tasks by id, and their registration with PettingZoo and Gymnasium."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

import gymnasium
import pettingzoo

from soccer_envs.core.checks import one_of
from soccer_envs.core.game import Game
from soccer_envs.tasks import FREE_OPTIONS, TASKS_BY_ID

GAMES = {
    "soccer/soccer_twos-v0": "soccer_envs.twos.game:SoccerTwos",
    "soccer/strikers_vs_goalie-v0": "soccer_envs.twos.strikers.game:StrikersVsGoalie",
    "soccer/hfo-v0": "soccer_envs.hfo.game:HalfFieldOffense",
}


def game_class(env_id: str) -> type[Game]:
    """The class of a game, or of a task's game."""
    task = TASKS_BY_ID.get(one_of("game", env_id, (*GAMES, *TASKS_BY_ID)))
    return pkgutil.resolve_name(GAMES[task.game if task else env_id])


def make_game(env_id: str, **options: Any) -> Game:
    """The spaces, teams and rules of a game under these options. It starts no match.

    For a task, it is the whole game under the task's options, with the opponent's agents too.
    """
    return game_class(env_id)(**_game_options(env_id, options))


def make_limited_game(env_id: str, options: Mapping[str, Any], max_cycles: int) -> Game:
    """As `make_game`, with this `max_cycles` even in a task. PettingZoo's tools assign to it in any env."""
    limited: dict[str, Any] = {**_game_options(env_id, options), "max_cycles": max_cycles}
    return game_class(env_id)(**limited)


def _game_options(env_id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The caller's options joined with a task's. Unknown ones are refused, and so is a change to a frozen one."""
    parameters = inspect.signature(game_class(env_id)).parameters
    for name in options:
        one_of("option", name, parameters)
    task = TASKS_BY_ID.get(env_id)
    if task is None:
        return dict(options)
    for name, value in options.items():
        if name not in FREE_OPTIONS:
            task.require(name, task.options.get(name, parameters[name].default), value)
    return {**task.options, **{name: value for name, value in options.items() if name in FREE_OPTIONS}}


def register_views() -> None:
    """Register every game and task with PettingZoo and Gymnasium. The views are imported when one is made."""
    views = "soccer_envs.views"
    for env_id in (*GAMES, *TASKS_BY_ID):
        which = {"env_id": env_id}
        pettingzoo.register("parallel", env_id, f"{views}.parallel:SoccerParallelEnv", kwargs=which)
        pettingzoo.register("aec", env_id, f"{views}.aec:SoccerAECEnv", kwargs=which)
        gymnasium.register(
            env_id,
            entry_point=f"{views}.single:SoccerEnv",
            vector_entry_point=f"{views}.vector:SoccerVectorEnv",
            kwargs=which,
            order_enforce=False,  # The view itself refuses a step before a reset.
        )
