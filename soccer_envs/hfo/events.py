"""What can happen to an agent in a step. Rewards and match statistics are both made of these."""

from typing import Any

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.trig import distance_between, length
from soccer_envs.hfo import constants as c

EVENTS: tuple[str, ...] = ("goal", "stop", "first_kick", "touch", "approach", "progress", "distance")
EVENTS += ("first_reach", "free_approach", "held_progress", "lost_progress")
GOAL, STOP, FIRST_KICK, TOUCH, APPROACH, PROGRESS, DISTANCE = range(7)
FIRST_REACH, FREE_APPROACH, HELD_PROGRESS, LOST_PROGRESS = range(7, len(EVENTS))
# Who was last near the ball, as one agent sees it.
NOBODY_HOLDS, AGENT_HOLDS, ANOTHER_HOLDS = range(3)

# The papers' rewards measure distances as the proximity features do: half the pitch's diagonal is 1.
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
    "dense": {"goal": 1.0, "stop": 1.0, "approach": 0.01, "progress": 0.01},
    "published": {
        "goal": 5.0,
        "first_reach": 1.0,
        "free_approach": 1 / DISTANCE_UNIT,
        "held_progress": 3 / DISTANCE_UNIT,
        "lost_progress": 0.2 * 3 / DISTANCE_UNIT,
    },
}


@inlined
def ball_progress(before: Any, after: Any) -> float:
    """How much nearer the ball has come to the goal's centre, in metres."""
    return length(c.HALF_LENGTH - before[0], before[1]) - length(c.HALF_LENGTH - after[0], after[1])


@inlined
def note_step(events: Any, side: int, outcome: int, progress: float, ball: Any, player: Any) -> None:
    """Write one agent's events. `ball` and `player` are pairs of positions: before the step, and after it."""
    events[GOAL] = side if outcome == c.GOAL else 0
    events[STOP] = side == c.DEFENSE and (outcome == c.CAPTURED or outcome == c.OUT_OF_BOUNDS)  # noqa: SIM109
    events[PROGRESS] = side * progress
    events[APPROACH] = distance_between(ball[0], player[0]) - distance_between(ball[1], player[1])
    events[DISTANCE] = distance_between(player[0], player[1])


@inlined
def note_possession(events: Any, first_step: bool, came_in_reach: bool, has_reached: bool, holder: int) -> bool:
    """Write the events that depend on who has the ball, after `note_step`. Returns the new `has_reached`.

    They are those of Hausknecht and Stone's reward, which pays nothing for an episode's first step.
    """
    counts = not first_step
    first_reach = counts & came_in_reach & (not has_reached)
    has_reached |= first_reach
    events[FIRST_REACH] = first_reach
    events[FREE_APPROACH] = events[APPROACH] if counts & (holder != ANOTHER_HOLDS) else 0
    events[HELD_PROGRESS] = events[PROGRESS] if counts & (holder == AGENT_HOLDS) else 0
    events[LOST_PROGRESS] = events[PROGRESS] if counts & (holder != AGENT_HOLDS) & has_reached else 0
    return has_reached


@inlined
def holder_for(holder: Any, side: int, number: int) -> int:
    """What the last holder, a pair of side and uniform number, is to the player with this side and number."""
    if holder[1] < 0:
        return NOBODY_HOLDS
    return AGENT_HOLDS if holder[0] == side and holder[1] == number else ANOTHER_HOLDS
