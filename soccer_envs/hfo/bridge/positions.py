"""Recovers positions from the server's features, and from them the events that measure movement."""

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.events import ball_progress, holder_for, note_possession, note_step
from soccer_envs.hfo.features import KICKABLE, MISSING, X_MIDDLE, X_SCALE, Y_SCALE

# Where an agent sees itself and the ball. Without the full state it can lose either, and `valid` is then 0.
POSITIONS = np.dtype([("own", "f8", (2,)), ("ball", "f8", (2,)), ("valid", "u1"), ("kickable", "u1")], align=True)

# Indices of low-level features. An angle is a sine and a cosine, and a landmark is an angle and a proximity.
_OWN_POSITION_VALID, _BODY_ANGLE, _GOAL_LANDMARK, _BALL_POSITION_VALID, _BALL_LANDMARK = 0, 5, 13, 50, 51
# Indices of high-level features. Each is an x, with its y next.
_OWN_X, _BALL_X = 0, 3
_LOW_KICKABLE, _HIGH_KICKABLE = KICKABLE["low"], KICKABLE["high"]


@inlined
def _direction(features: np.ndarray, index: int) -> complex:
    return complex(features[index + 1], features[index])


@inlined
def _vector_to_landmark(features: np.ndarray, index: int) -> complex:
    distance = (1 - features[index + 2]) * (c.DIAGONAL / 2)
    return _direction(features, index) * _direction(features, _BODY_ANGLE) * distance


@inlined
def _high_level_position(features: np.ndarray, index: int, side: int) -> complex:
    return X_MIDDLE + side * complex(features[index] * X_SCALE, features[index + 1] * Y_SCALE)


@kernel
def read_positions(obs: np.ndarray, is_low_level: bool, sides: np.ndarray, positions: np.ndarray) -> None:
    """Fill a POSITIONS record per agent from one match's (agents, features) observations."""
    for agent in range(len(sides)):
        features, seen = obs[agent], positions[agent]
        if is_low_level:
            own = c.HALF_LENGTH - _vector_to_landmark(features, _GOAL_LANDMARK)
            ball = own + _vector_to_landmark(features, _BALL_LANDMARK)
            seen.valid = features[_OWN_POSITION_VALID] > 0 and features[_BALL_POSITION_VALID] > 0
        else:
            own = _high_level_position(features, _OWN_X, sides[agent])
            ball = _high_level_position(features, _BALL_X, sides[agent])
            seen.valid = features[_OWN_X] != MISSING and features[_BALL_X] != MISSING
        seen.kickable = features[_LOW_KICKABLE if is_low_level else _HIGH_KICKABLE] > 0
        seen.own[0], seen.own[1] = own.real, own.imag
        seen.ball[0], seen.ball[1] = ball.real, ball.imag


@kernel
def write_events(before: np.ndarray, after: np.ndarray, sides: np.ndarray, outcome: int, events: np.ndarray) -> None:
    """Write one match's events from its outcome and its POSITIONS. Where either record is invalid, nothing moved."""
    for agent in range(len(sides)):
        old = before[agent]
        new = after[agent] if old.valid and after[agent].valid else old
        progress = ball_progress(old.ball, new.ball)
        note_step(events[agent], sides[agent], outcome, progress, (old.ball, new.ball), (old.own, new.own))


@kernel
def write_possession_events(
    before: np.ndarray,
    after: np.ndarray,
    agents: np.ndarray,
    holder: tuple[int, int],
    first_step: bool,
    has_reached: np.ndarray,
    events: np.ndarray,
) -> None:
    """After `write_events`, add those that depend on who has the ball. `agents` has rows of side and number."""
    for agent in range(len(agents)):
        came_in_reach = after[agent].kickable > before[agent].kickable
        held_by = holder_for(holder, agents[agent, 0], agents[agent, 1])
        has_reached[agent] = note_possession(events[agent], first_step, came_in_reach, has_reached[agent], held_by)
