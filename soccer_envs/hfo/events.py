"""What can happen to an agent in a step. Rewards and match statistics are both made of these."""

from typing import Any

from soccer_envs.compiled.jit import part
from soccer_envs.compiled.trig import distance_between, length
from soccer_envs.hfo import constants as c

EVENTS = ("goal", "stop", "first_kick", "touch", "approach", "progress", "distance")
GOAL, STOP, FIRST_KICK, TOUCH, APPROACH, PROGRESS, DISTANCE = range(len(EVENTS))

# The shaped reward measures distances as the proximity features do: half the pitch's diagonal is 1.
DISTANCE_UNIT = c.DIAGONAL / 2
REWARD_PRESETS = {
    "sparse": {"goal": 1.0, "stop": 1.0},
    "shaped": {
        "goal": 5.0,
        "stop": 5.0,
        "first_kick": 1.0,
        "approach": 1 / DISTANCE_UNIT,
        "progress": 3 / DISTANCE_UNIT,
    },
}


@part
def ball_progress(before: Any, after: Any) -> float:
    """How much nearer the ball has come to the goal's centre, in metres."""
    return length(c.HALF_LENGTH - before[0], before[1]) - length(c.HALF_LENGTH - after[0], after[1])


@part
def note_step(events: Any, side: int, outcome: int, progress: float, ball: Any, player: Any) -> None:
    """Write one agent's events. `ball` and `player` are pairs of positions: before the step, and after it."""
    events[GOAL] = side if outcome == c.GOAL else 0
    events[STOP] = side == c.DEFENSE and (outcome == c.CAPTURED or outcome == c.OUT_OF_BOUNDS)  # noqa: SIM109
    events[PROGRESS] = side * progress
    events[APPROACH] = distance_between(ball[0], player[0]) - distance_between(ball[1], player[1])
    events[DISTANCE] = distance_between(player[0], player[1])
