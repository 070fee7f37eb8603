"""Built-in players for the agents' seats. They play from the features, with whichever actions are listed."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.compiled.trig import length, wrapped
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.features import KICKABLE, X_MIDDLE, X_SCALE, Y_SCALE
from soccer_envs.hfo.menu import Menu

# The conditions under which to take an action, its name, and its parameters in HFO's units.
Rule = tuple[int, str, tuple[Any, ...]]
ALWAYS, ON_BALL, OFF_BALL, GOAL_IN_RANGE, BALL_IN_CATCHING_RANGE, FACING_AWAY = 0, 1, 2, 4, 8, 16
# As parameters, these stand for the bearings from the body.
TO_GOAL, TO_BALL = "to goal", "to ball"

_SHOOTING_RANGE = 0.3 * c.DIAGONAL
_CATCHING_RANGE = 1.25
# The centre of the goal, as a target of mid-level actions.
_GOAL = ((c.HALF_LENGTH - X_MIDDLE) / X_SCALE, 0.0)
_LOW_KICKABLE, _HIGH_KICKABLE = KICKABLE["low"], KICKABLE["high"]
_NO_MASK = np.zeros((0, 0), bool)


class PriorityScript:
    """Plays, for each row, the first rule whose action is listed, whose conditions hold and that the mask allows."""

    def __init__(self, menu: Menu, feature_set: str, rules: Iterable[Rule], wants_mask: bool = True) -> None:
        listed = [rule for rule in rules if rule[1] in menu.kinds]
        self.wants_mask, self._low = wants_mask, feature_set == "low"
        self._conditions = np.array([when for when, _, _ in listed], np.int64)
        self._kinds = np.array([menu.kinds.index(name) for _, name, _ in listed], np.int64)
        # Per rule and parameter: a constant, and the factors of the two bearings.
        self._terms = np.zeros((len(listed), len(menu.parameter_kinds), 3))
        for terms, kind, (_, name, values) in zip(self._terms, self._kinds, listed, strict=True):
            for index, ((_, low, high), value) in enumerate(zip(menu.actions[name].parameters, values, strict=True)):
                constant = 0 if value in (TO_GOAL, TO_BALL) else value
                given = np.array([constant - (low + high) / 2, value == TO_GOAL, value == TO_BALL])
                terms[menu.parameter_kinds.index(kind) + index] = given * (2 / (high - low))

    def __call__(self, features: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        kinds = np.zeros((len(features), 1), np.int64)
        params = np.zeros((len(features), self._terms.shape[1]), np.float32)
        rules = self._conditions, self._kinds, self._terms
        _apply_first_rule(features, self._low, _NO_MASK if mask is None else mask, *rules, kinds, params)
        return kinds, params


@inlined
def _situation(own: Any, low: bool) -> tuple[int, float, float]:
    """The conditions that hold, and the bearings of the goal and the ball in degrees."""
    if low:
        to_goal, to_ball = math.degrees(math.atan2(own[13], own[14])), math.degrees(math.atan2(own[51], own[52]))
        goal_distance, ball_distance = (1 - own[15]) * (c.DIAGONAL / 2), (1 - own[53]) * (c.DIAGONAL / 2)
    else:
        dx, dy, body = (own[3] - own[0]) * X_SCALE, (own[4] - own[1]) * Y_SCALE, 180 * own[2]
        to_goal, to_ball = wrapped(180 * own[7] - body, 360.0), wrapped(math.degrees(math.atan2(dy, dx)) - body, 360.0)
        goal_distance, ball_distance = (1 + own[6]) * (c.DIAGONAL / 2), length(dx, dy)
    true_now = ON_BALL if own[_LOW_KICKABLE if low else _HIGH_KICKABLE] > 0 else OFF_BALL
    true_now |= GOAL_IN_RANGE * (goal_distance < _SHOOTING_RANGE) | FACING_AWAY * (abs(to_ball) > 10)
    return true_now | BALL_IN_CATCHING_RANGE * (ball_distance < _CATCHING_RANGE), to_goal, to_ball


@kernel
def _apply_first_rule(
    features: Any, low: bool, mask: Any, conditions: Any, rule_kinds: Any, terms: Any, kinds: Any, params: Any
) -> None:
    """Fill `kinds` and `params` from the first rule that applies to each row."""
    for row in range(len(features)):
        true_now, to_goal, to_ball = _situation(features[row], low)
        for rule in range(len(rule_kinds)):
            if not conditions[rule] & ~true_now and (not len(mask) or mask[row, rule_kinds[rule]]):
                kinds[row, 0] = rule_kinds[rule]
                for index in range(params.shape[1]):
                    term = terms[rule, index]
                    params[row, index] = min(max(term[0] + term[1] * to_goal + term[2] * to_ball, -1.0), 1.0)
                break


def still() -> Iterator[Rule]:
    """Does nothing: an idle action if one is listed, or else one that has no effect."""
    yield from ((ALWAYS, "noop", ()), (ALWAYS, "reorient", ()), (ALWAYS, "turn", (0,)), (ALWAYS, "dash", (0, 0)))
    yield from ((ALWAYS, "kick", (0, 0)), (ALWAYS, "kick_to", (0, 0, 0)), (ALWAYS, "catch", ()))
    yield from ((OFF_BALL, "shoot", ()), (ALWAYS, "move", ()))


def scripted(side: int) -> Iterator[Rule]:
    """Runs to the ball. An attacker kicks it at the goal; a defender catches it if it may, or stays by it."""
    if side == c.OFFENSE:
        can_score = ON_BALL | GOAL_IN_RANGE
        yield from ((can_score, "kick", (100, TO_GOAL)), (ON_BALL, "kick", (40, TO_GOAL)), (can_score, "shoot", ()))
        yield from ((can_score, "kick_to", (*_GOAL, c.BALL_MAX_SPEED)), (ON_BALL, "kick_to", (*_GOAL, 1)))
        yield from ((ON_BALL, "dribble", ()), (ON_BALL, "shoot", ()), (ALWAYS, "dribble_to", _GOAL))
    else:
        yield BALL_IN_CATCHING_RANGE, "catch", ()
    yield from ((FACING_AWAY, "turn", (TO_BALL,)), (ALWAYS, "dash", (100, TO_BALL)))
    yield from ((ALWAYS, name, ()) for name in ("intercept", "go_to_ball", "move"))


def steered(keys: Collection[str]) -> Iterator[Rule]:
    """The rules for the keys that a person holds down."""
    if "space" in keys:
        yield from ((ON_BALL, "kick", (100, TO_GOAL)), (ON_BALL, "shoot", ()), (ON_BALL, "kick_to", (*_GOAL, 3)))
    if "s" in keys:
        yield from ((ON_BALL, "kick", (30, 0)), (ON_BALL, "dribble", ()), (ON_BALL, "kick_to", (*_GOAL, 0.8)))
    if ("left" in keys) != ("right" in keys):
        yield ALWAYS, "turn", (-20 if "left" in keys else 20,)
    if ("up" in keys) != ("down" in keys):
        yield ALWAYS, "dash", (100 if "up" in keys else -100, 0)
    if "up" in keys:
        yield from ((ALWAYS, name, ()) for name in ("intercept", "go_to_ball", "move"))
    yield from still()
