"""Positions and events, as far as they follow from the features."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import kernel, part
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.events import ball_progress, note_step
from soccer_envs.hfo.features import MISSING, X_MIDDLE, X_SCALE, Y_SCALE

SIGHTING = np.dtype([("own", "f8", (2,)), ("ball", "f8", (2,)), ("valid", "u1")], align=True)


@part
def _to_landmark(f: Any, at: int) -> complex:
    return complex(f[at + 1], f[at]) * complex(f[6], f[5]) * ((1 - f[at + 2]) * (c.DIAGONAL / 2))


@kernel
def locate(features: Any, low: bool, sides: Any, sightings: Any) -> None:
    """Where each agent of one match sees itself and the ball. Without the full state, it may not know."""
    for agent in range(len(sides)):
        f, seen, side = features[agent], sightings[agent], sides[agent]
        if low:
            own = c.HALF_LENGTH - _to_landmark(f, 13)
            ball, seen.valid = own + _to_landmark(f, 51), f[0] > 0 and f[50] > 0
        else:
            own = X_MIDDLE + side * complex(f[0] * X_SCALE, f[1] * Y_SCALE)
            ball = X_MIDDLE + side * complex(f[3] * X_SCALE, f[4] * Y_SCALE)
            seen.valid = f[0] != MISSING and f[3] != MISSING
        seen.own[0], seen.own[1], seen.ball[0], seen.ball[1] = own.real, own.imag, ball.real, ball.imag


@kernel
def note_motion(before: Any, after: Any, sides: Any, outcome: int, events: Any) -> None:
    """An agent that lacks either sighting is taken to have seen no motion."""
    for agent in range(len(sides)):
        was = before[agent]
        now = after[agent] if was.valid and after[agent].valid else was
        progress = ball_progress(was.ball, now.ball)
        note_step(events[agent], sides[agent], outcome, progress, (was.ball, now.ball), (was.own, now.own))
