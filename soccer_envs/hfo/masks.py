"""Which kinds of action would have an effect. It follows from the features alone, so every backend agrees."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.compiled.stages import span
from soccer_envs.compiled.trig import length
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.features import KICKABLE, X_SCALE, Y_SCALE
from soccer_envs.hfo.menu import ANOTHER_ON_BALL, BALL, NO_KIND, NOTHING

_LOW_KICKABLE, _HIGH_KICKABLE = KICKABLE["low"], KICKABLE["high"]


def kind_masks(
    features: np.ndarray, feature_set: str, players: int, kinds: np.ndarray, pipeline: Pipeline | None = None
) -> np.ndarray:
    """Masks of shape (matches, agents, kinds), from the agents' KIND records. If no kind would apply, all do."""
    masks = np.empty((len(features), *kinds.shape), np.int8)
    arguments = features, feature_set == "low", players - 1, kinds, masks
    if pipeline is None:
        _fill(0, len(features), *arguments)
    else:
        pipeline.run(_fill, *arguments)
    return masks


@inlined
def _low_offset(own: Any, at: int) -> tuple[float, float]:
    """Where the thing is, relative to the player, whose three low-level features begin at `at`."""
    distance = (1 - own[at + 2]) * (c.DIAGONAL / 2)
    return own[at] * distance, own[at + 1] * distance


@inlined
def _another_is_on_ball(own: Any, low: bool, teammates: int, others: int, marked: float) -> bool:
    """Whether the opponent nearest to the ball is within marking range, and is not the one numbered `marked`."""
    holder, nearest = marked, c.MARKING_RANGE
    for rank in range(teammates, others):
        if low:
            number, ball = 100 * own[58 + 8 * others + rank], _low_offset(own, 51)
            opponent = _low_offset(own, 58 + 8 * rank)
            distance = length(opponent[0] - ball[0], opponent[1] - ball[1])
        else:
            at = 10 + 3 * (teammates + rank)
            number, distance = own[at + 2], length((own[at] - own[3]) * X_SCALE, (own[at + 1] - own[4]) * Y_SCALE)
        if number > 0 and distance < nearest:
            holder, nearest = number, distance
    return abs(holder - marked) > 0.5


@kernel
def _fill(start: int, stop: int, features: Any, low: bool, others: int, kinds: Any, masks: Any) -> None:
    kickable = np.uint64(_LOW_KICKABLE if low else _HIGH_KICKABLE)
    for agent in range(len(kinds)):
        has_unconditional_kind = False
        for index in range(kinds.shape[1]):
            kind, needs = kinds[agent, index], kinds[agent, index].needs
            has_unconditional_kind |= needs == NOTHING
            if needs == BALL:
                for match in span(start, stop):
                    masks[match, agent, index] = features[match, agent, kickable] > 0
            elif needs == ANOTHER_ON_BALL:
                for match in span(start, stop):
                    own = features[match, agent]
                    masks[match, agent, index] = _another_is_on_ball(own, low, kind.teammates, others, kind.centre[0])
            else:
                for match in span(start, stop):
                    masks[match, agent, index] = needs == NOTHING
        for match in span(start, start if has_unconditional_kind else stop):
            allowed = 0
            for index in range(kinds.shape[1]):
                allowed += masks[match, agent, index]
            for index in range(0 if allowed else kinds.shape[1]):
                masks[match, agent, index] = kinds[agent, index].needs != NO_KIND
