"""HFO's actions, and the list of them that one side chooses from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soccer_envs.core.checks import one_of
from soccer_envs.hfo import constants as c

# The condition under which a kind has an effect. Two are never met: NO_KIND marks padding, and GOALIE marks a
# field player's catch.
NO_KIND, NOTHING, BALL, ANOTHER_ON_BALL, GOALIE = range(5)


class Action(NamedTuple):
    id: int
    # The name and HFO's range of each parameter.
    parameters: tuple[tuple[str, float, float], ...] = ()
    needs: int = NOTHING


MIN_DASH_POWER = -100
_DIRECTION = ("direction", -180, 180)
_TARGET = ("x", -1, 1), ("y", -1, 1)
ACTIONS = {
    "dash": Action(c.DASH, (("power", MIN_DASH_POWER, 100), _DIRECTION)),
    "turn": Action(c.TURN, (("angle", -180, 180),)),
    "tackle": Action(c.TACKLE, (_DIRECTION,)),
    "kick": Action(c.KICK, (("power", 0, 100), _DIRECTION), BALL),
    "kick_to": Action(c.KICK_TO, (*_TARGET, ("speed", 0, c.BALL_MAX_SPEED)), BALL),
    "move_to": Action(c.MOVE_TO, _TARGET),
    "dribble_to": Action(c.DRIBBLE_TO, _TARGET),
    "intercept": Action(c.INTERCEPT),
    "move": Action(c.MOVE),
    "shoot": Action(c.SHOOT, needs=BALL),
    "pass": Action(c.PASS, needs=BALL),
    "dribble": Action(c.DRIBBLE, needs=BALL),
    "catch": Action(c.CATCH),
    "noop": Action(c.NOOP),
    "reduce_angle_to_goal": Action(c.REDUCE_ANGLE_TO_GOAL),
    "mark_player": Action(c.MARK_PLAYER, needs=ANOTHER_ON_BALL),
    "defend_goal": Action(c.DEFEND_GOAL),
    "go_to_ball": Action(c.GO_TO_BALL),
    "reorient": Action(c.REORIENT),
}
_LOW, _MID = ("dash", "turn", "tackle", "kick"), ("kick_to", "move_to", "dribble_to", "intercept")
PRESETS: dict[int, dict[str, tuple[str, ...]]] = {
    c.OFFENSE: {"low": _LOW, "mid": _MID, "high": ("move", "shoot", "dribble", "pass")},
    c.DEFENSE: {
        "low": (*_LOW, "catch"),
        "mid": (*_MID, "catch"),
        "high": ("move", "go_to_ball", "reduce_angle_to_goal", "defend_goal", "mark_player", "catch"),
    },
}

# One kind of one agent. Parameter i is `centre[i] + spread[i] * params[column[i]]`, and has no spread if unused.
KIND = np.dtype(
    [
        ("action", "i4"),
        ("needs", "i4"),
        ("teammates", "u4"),
        ("column", "u4", (3,)),
        ("centre", "f8", (3,)),
        ("spread", "f8", (3,)),
    ],
    align=True,
)


class Menu:
    """The kinds of action that the agents of one side choose from.

    `pass` has a kind per teammate and `mark_player` one per opponent, by rising uniform number: `pass_0` and so on.
    """

    def __init__(
        self, option: str, listed: str | Sequence[str], side: int, roster: np.ndarray, min_dash_power: float
    ) -> None:
        dash = Action(c.DASH, (("power", min_dash_power, 100), _DIRECTION))
        # Every action by name, with the ranges that its parameters have here.
        self.actions = ACTIONS | {"dash": dash}
        if isinstance(listed, str):
            listed = PRESETS[side][one_of(f"{option} preset", listed, PRESETS[side])]
        if not isinstance(listed, list | tuple):
            raise TypeError(f"{option} must be a preset or a list of action names, not {listed!r}")
        for name in listed:
            one_of(f"action (in {option})", name, ACTIONS)
        if not listed or len(set(listed)) < len(listed):
            raise ValueError(f"{option} must list at least one action, and each only once: {list(listed)}")
        self._team, self._opponents = (roster["number"][roster["side"] == each] for each in (side, -side))
        per_player = {"pass": len(self._team) - 1, "mark_player": len(self._opponents)}
        self._entries = [(name, index) for name in listed for index in range(per_player.get(name, 1))]
        if not self._entries and len(self._team):
            raise ValueError(f"{option} leaves nothing to choose: there is nobody to {' or '.join(listed)}")
        self.kinds = [f"{name}_{index}" if name in per_player else name for name, index in self._entries]
        self.parameter_names = [f"{name}_{each[0]}" for name in listed for each in ACTIONS[name].parameters]
        self.parameter_kinds = tuple(self.kinds.index(name) for name in listed for _ in ACTIONS[name].parameters)
        self.has_planners = not set(listed) <= {*_LOW, "catch", "noop"}

    def table(self, player: np.void) -> np.ndarray:
        """A KIND record per kind, for this row of the roster."""
        table = np.zeros(len(self.kinds), KIND)
        named = {"pass": self._team[self._team != player["number"]], "mark_player": self._opponents}
        for kind, (name, which) in enumerate(self._entries):
            action, record = self.actions[name], table[kind]
            record["action"] = action.id
            record["needs"] = GOALIE if name == "catch" and not player["goalie"] else action.needs
            record["teammates"] = len(self._team) - 1
            for index, (_, low, high) in enumerate(action.parameters):
                record["column"][index] = self.parameter_kinds.index(kind) + index
                record["centre"][index], record["spread"][index] = (low + high) / 2, (high - low) / 2
            if name in named:
                record["centre"][0] = named[name][which]
        return table
