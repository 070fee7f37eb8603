"""Built-in players for the agents' seats. They play from the features, with whichever actions are listed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from soccer_envs.hfo import constants as c
from soccer_envs.hfo.features import KICKABLE, X_MIDDLE, X_SCALE, Y_SCALE
from soccer_envs.hfo.menu import ACTIONS, Menu

# The rows that want an action, its name, and its parameters in HFO's units.
Wish = tuple[Any, str, tuple[Any, ...]]

_SHOOTING_RANGE = 0.3 * c.DIAGONAL
_CATCHING_RANGE = 1.25
# The centre of the goal, as a target of mid-level actions.
_GOAL = ((c.HALF_LENGTH - X_MIDDLE) / X_SCALE, 0.0)


class Sight:
    """What both feature sets tell. Bearings are in degrees from the body."""

    def __init__(self, features: np.ndarray, feature_set: str) -> None:
        f = features.T
        self.kickable = f[KICKABLE[feature_set]] > 0
        if feature_set == "low":
            # The ball's landmark is 38 after the goal's, and slices are quicker than lists.
            self.goal_bearing, self.ball_bearing = np.degrees(np.arctan2(f[13:52:38], f[14:53:38]))
            self.goal_distance, self.ball_distance = (1 - f[15:54:38]) * (c.DIAGONAL / 2)
        else:
            dx, dy = (f[3] - f[0]) * X_SCALE, (f[4] - f[1]) * Y_SCALE
            directions = np.stack([np.degrees(np.arctan2(dy, dx)), 180 * f[7]])
            self.ball_bearing, self.goal_bearing = (directions - 180 * f[2] + 180) % 360 - 180
            self.ball_distance, self.goal_distance = np.hypot(dx, dy), (1 + f[6]) * (c.DIAGONAL / 2)


@dataclass
class _Script:
    menu: Menu
    feature_set: str
    side: int

    def wishes(self, sight: Sight) -> Iterator[Wish]:
        raise NotImplementedError

    def __call__(self, features: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row gets its first wish that is listed and allowed."""
        kinds, undecided = np.zeros((len(features), 1), np.int64), np.ones(len(features), bool)
        params = np.zeros((len(features), len(self.menu.parameter_kinds)), np.float32)
        for wanted, name, values in self.wishes(Sight(features, self.feature_set)):
            if name not in self.menu.kinds:
                continue
            kind = self.menu.kinds.index(name)
            rows = undecided & wanted if mask is None else undecided & wanted & mask[:, kind]
            if not np.count_nonzero(rows):
                continue
            kinds[rows], undecided = kind, undecided ^ rows
            for index, ((_, low, high), value) in enumerate(zip(ACTIONS[name].parameters, values, strict=True)):
                column = params[:, self.menu.parameter_kinds.index(kind) + index]
                np.copyto(column, (value - low) * (2 / (high - low)) - 1, where=rows)
            if not np.count_nonzero(undecided):
                break
        return kinds, np.minimum(np.maximum(params, -1), 1)


class Still(_Script):
    """A kind that does not apply does nothing, so it serves where no listed kind is idle."""

    # Keeping to the mask could force it to move.
    wants_mask = False

    def wishes(self, sight: Sight) -> Iterator[Wish]:
        yield from ((True, "noop", ()), (True, "reorient", ()), (True, "turn", (0,)), (True, "dash", (0, 0)))
        yield from ((True, "kick", (0, 0)), (True, "kick_to", (0, 0, 0)), (True, "catch", ()))
        yield from ((~sight.kickable, "shoot", ()), (True, "move", ()))


class Scripted(_Script):
    """Runs to the ball. An attacker kicks it at the goal; a defender catches it if it may, or stays by it."""

    def wishes(self, sight: Sight) -> Iterator[Wish]:
        if self.side == c.OFFENSE:
            near = sight.goal_distance < _SHOOTING_RANGE
            yield sight.kickable, "kick", (np.where(near, 100, 40), sight.goal_bearing)
            yield sight.kickable & near, "shoot", ()
            yield sight.kickable, "kick_to", (*_GOAL, np.where(near, c.BALL_MAX_SPEED, 1.0))
            yield from ((sight.kickable, "dribble", ()), (sight.kickable, "shoot", ()), (True, "dribble_to", _GOAL))
        else:
            yield sight.ball_distance < _CATCHING_RANGE, "catch", ()
        yield np.abs(sight.ball_bearing) > 10, "turn", (sight.ball_bearing,)
        yield True, "dash", (100, sight.ball_bearing)
        yield from ((True, "intercept", ()), (True, "go_to_ball", ()), (True, "move", ()))


@dataclass
class Steered(Still):
    keys: Collection[str]

    def wishes(self, sight: Sight) -> Iterator[Wish]:
        keys = self.keys
        yield sight.kickable & ("space" in keys), "kick", (100, sight.goal_bearing)
        yield sight.kickable & ("s" in keys), "kick", (30, 0)
        yield ("left" in keys) != ("right" in keys), "turn", (-20 if "left" in keys else 20,)
        yield ("up" in keys) != ("down" in keys), "dash", (100 if "up" in keys else -100, 0)
        yield from ((sight.kickable & ("space" in keys), *wish) for wish in (("shoot", ()), ("kick_to", (*_GOAL, 3))))
        yield from ((sight.kickable & ("s" in keys), *wish) for wish in (("dribble", ()), ("kick_to", (*_GOAL, 0.8))))
        yield from (("up" in keys, name, ()) for name in ("intercept", "go_to_ball", "move"))
        yield from super().wishes(sight)
