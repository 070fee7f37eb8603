"""What can happen to a player in a decision. Rewards and match statistics are both made of these."""

from typing import Any

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.trig import length
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BALL, PLAYERS, TEAM_SIZE
from soccer_envs.twos.state import NOBODY

EVENTS = ("goal", "result", "touch", "pass", "interception", "shot", "possession", "progress", "approach", "distance")
GOAL, RESULT, TOUCH, PASS, INTERCEPTION, SHOT, POSSESSION, PROGRESS, APPROACH, DISTANCE = range(len(EVENTS))

REWARD_PRESETS = {
    "sparse": {"goal": 1.0},
    "shaped": {"goal": 1.0, "progress": 1 / 30, "approach": 1 / 60},
}

# A free ball rolls about this far for each unit of its speed.
_ROLL_PER_SPEED = 0.6


@inlined
def _attack_direction(player: int) -> float:
    return 1.0 if player < TEAM_SIZE else -1.0


@inlined
def note_touch(match: Any, player: int, events: Any) -> None:
    """Count a touch, and the pass or interception that it completes."""
    events[player, TOUCH] += 1
    before = match.last_touch
    if before != NOBODY and before != player:
        if before // TEAM_SIZE == player // TEAM_SIZE:
            events[before, PASS] += 1
        else:
            events[player, INTERCEPTION] += 1
    match.last_touch = player


@inlined
def note_decision(match: Any, scene: Any, events: Any) -> None:
    """Write the events of a whole decision. `match` has the positions before it, and `scene` those after it."""
    pos = scene.pos
    for player in range(PLAYERS):
        x, z = match.pos[player, 0], match.pos[player, 1]
        events[player, PROGRESS] = (pos[BALL, 0] - match.ball_pos[0]) * _attack_direction(player)
        events[player, DISTANCE] = length(pos[player, 0] - x, pos[player, 1] - z)
        to_ball = length(pos[BALL, 0] - pos[player, 0], pos[BALL, 1] - pos[player, 1])
        events[player, APPROACH] = length(match.ball_pos[0] - x, match.ball_pos[1] - z) - to_ball

    last = match.last_touch
    if last == NOBODY:
        return
    for player in range(PLAYERS):
        events[player, POSSESSION] = player // TEAM_SIZE == last // TEAM_SIZE
    if events[last, TOUCH]:
        towards = _attack_direction(last)
        vx, vz = (scene.vel[BALL, 0] + match.pending_kick[0]) * towards, scene.vel[BALL, 2] + match.pending_kick[1]
        to_line = c.GOAL_LINE - pos[BALL, 0] * towards
        if vx > 0 and vx * _ROLL_PER_SPEED > to_line:
            events[last, SHOT] = abs(pos[BALL, 1] + vz * to_line / vx) < c.GOAL_HALF_WIDTH


@inlined
def note_goal(outcome: int, time_spent: float, events: Any) -> None:
    """Write a goal's events. `time_spent` is the share of the episode's time that has passed."""
    for player in range(PLAYERS):
        scored = (player < TEAM_SIZE) == (outcome == c.BLUE_SCORED)
        events[player, GOAL] = 1 - time_spent if scored else -1
        events[player, RESULT] = 1 if scored else -1
