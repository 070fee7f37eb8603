"""The benchmark's tasks. A released task never changes under its id."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

# The game options that a caller may give to a task. All others are frozen, also where it leaves the default.
FREE_OPTIONS = frozenset(
    {"reward", "start", "flat_actions", "messages", "hearing", "render_mode", "overlays"}
    | {"backend", "executable", "hfo_home", "private_network", "engine_timeout"}
)


@dataclass(frozen=True)
class Task:
    """A game under frozen options. The learners are the agents of its first side, and the score is their share of wins.

    `game` is the game's id, and `opponent` names the policy that plays the other side's agents, if there are any.
    `steps` is the training budget. A step is one decision of one learning player.
    """

    name: str
    summary: str
    game: str
    option_items: tuple[tuple[str, str | int | float], ...]
    steps: int
    opponent: str | None = None

    @property
    def id(self) -> str:
        return f"soccer/{self.name}-v0"

    @property
    def options(self) -> Mapping[str, Any]:
        """The game's options, read-only. `reward` is always among them."""
        return MappingProxyType(dict(self.option_items))

    def require(self, name: str, frozen: Any, given: Any) -> None:
        """Refuse a value of a frozen setting, unless it is the task's own."""
        listed = isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)
        value = "+".join(given) if listed else given
        if isinstance(value, np.ndarray) or value != frozen:
            raise ValueError(
                f"{self.id} has {name}={frozen!r} frozen, and cannot take {given!r:.80}: for that, use {self.game}"
            )


_HIGH_LEVEL: dict[str, Any] = {"features": "high", "actions": "high", "flat_actions": True, "reward": "sparse"}


def _hfo(name: str, summary: str, steps: int, **options: Any) -> Task:
    return Task(name, summary, "soccer/hfo-v0", tuple(options.items()), steps)


def _hfo_team(attackers: int, defenders: int, steps: int) -> Task:
    return _hfo(
        f"hfo_{attackers}v{defenders}",
        f"{attackers} attackers against {defenders} built-in defenders, with high-level features and actions",
        steps,
        offense_agents=attackers,
        defense_npcs=defenders,
        **_HIGH_LEVEL,
    )


def _twos(opponent: str, steps: int) -> Task:
    summary = f"SoccerTwos: blue learns against the team `{opponent}`, and each episode draws its kick"
    options = ("kick", "random"), ("reward", "shaped")
    return Task(f"twos_{opponent}", summary, "soccer/soccer_twos-v0", options, steps, opponent)


# Hausknecht and Stone (2016), as gym-soccer's SoccerScoreGoal-v0 has it.
_PUBLISHED: dict[str, Any] = {
    "offense_agents": 1,
    "actions": "dash+turn+kick",
    "min_dash_power": 0,
    "frames_per_trial": 500,
    "reward": "published",
}
_TASKS = (
    _hfo("hfo_empty_goal", "One attacker and an empty goal, as published", 12_000_000, **_PUBLISHED),
    _hfo(
        "hfo_keeper",
        "One attacker who starts on the ball, against the built-in goalie",
        50_000_000,
        **_PUBLISHED,
        defense_npcs=1,
        offense_on_ball=1,
        ball_x_min=0.6,
        ball_x_max=0.6,
    ),
    _hfo(
        "hfo_pair",
        "Two attackers and an empty goal, as in the RND-Comm paper",
        12_000_000,
        offense_agents=2,
        reward="shaped",
    ),
    _hfo(
        "hfo_pair_sparse",
        "Two attackers and an empty goal, paid for goals only",
        30_000_000,
        offense_agents=2,
        reward="sparse",
    ),
    _hfo_team(2, 2, 12_000_000),
    _hfo_team(3, 3, 12_000_000),
    _hfo_team(4, 5, 12_000_000),
    _hfo(
        "hfo_2v2_low",
        "2 attackers against 2 built-in defenders, with low-level features and actions",
        12_000_000,
        offense_agents=2,
        defense_npcs=2,
        reward="dense",
    ),
    _hfo(
        "hfo_2v2_partial",
        "2 attackers against 2 built-in defenders, with high-level features and actions, under the view cone",
        12_000_000,
        offense_agents=2,
        defense_npcs=2,
        **_HIGH_LEVEL,
        fullstate=False,
    ),
    _hfo(
        "hfo_guide",
        "A blind attacker must score on the empty goal, guided by a teammate who sees and can only speak",
        20_000_000,
        offense_agents=2,
        blind="offense_0",
        immobile="offense_1",
        min_dash_power=0,  # As in the published 1v0. A learner may else settle on running backwards, and tire.
        messages=4,
        reward="shaped",
    ),
    _twos("scripted", 15_000_000),
    _twos("champion", 15_000_000),
    Task(
        "twos_strikers",
        "StrikersVsGoalie: the strikers have ten seconds to beat the goalie `champion`. Each episode draws its kick",
        "soccer/strikers_vs_goalie-v0",
        (("kick", "random"), ("max_cycles", 100), ("reward", "shaped")),
        15_000_000,
        "champion",
    ),
)

TASKS: Mapping[str, Task] = MappingProxyType({task.name: task for task in _TASKS})
TASKS_BY_ID: Mapping[str, Task] = MappingProxyType({task.id: task for task in _TASKS})
