"""The games by id, and their registration with PettingZoo and Gymnasium."""

import pkgutil
from typing import Any

import gymnasium
import pettingzoo

from soccer_envs.core.checks import one_of
from soccer_envs.core.game import Game

GAMES = {
    "soccer/soccer_twos-v0": "soccer_envs.twos.game:SoccerTwos",
    "soccer/hfo-v0": "soccer_envs.hfo.game:HalfFieldOffense",
}


def game_class(env_id: str) -> type[Game]:
    return pkgutil.resolve_name(GAMES[one_of("game", env_id, GAMES)])


def make_game(env_id: str, **options: Any) -> Game:
    """The spaces, teams and rules of a game under these options. It starts no match."""
    game = game_class(env_id)
    for name in options:
        one_of("option", name, game.option_names())
    return game(**options)


def register_views() -> None:
    """Register every game with PettingZoo and Gymnasium. The views are imported when one is made."""
    views = "soccer_envs.views"
    for env_id in GAMES:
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
