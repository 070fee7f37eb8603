"""What can happen to a player in a decision. Rewards and match statistics are both made of these."""

from typing import Any

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.stages import span
from soccer_envs.compiled.trig import length
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BALL
from soccer_envs.twos.state import NOBODY

EVENTS: tuple[str, ...] = ("goal", "result", "touch", "pass", "interception", "shot", "possession")
EVENTS += ("progress", "approach", "distance", "time")
GOAL, RESULT, TOUCH, PASS, INTERCEPTION, SHOT, POSSESSION, PROGRESS, APPROACH, DISTANCE, TIME = range(len(EVENTS))

# A free ball rolls about this far for each unit of its speed.
_ROLL_PER_SPEED = 0.6


@inlined
def attack_direction(scene: Any, player: int) -> float:
    """Along x."""
    return 1.0 if player < scene.first_purple else -1.0


@inlined
def note_touch(scene: Any, match: Any, player: int, events: Any) -> None:
    """Count a touch, and the pass or interception that it completes."""
    events[player, TOUCH] += 1
    before = match.last_touch
    if before != NOBODY and before != player:
        if attack_direction(scene, before) == attack_direction(scene, player):
            events[before, PASS] += 1
        else:
            events[player, INTERCEPTION] += 1
    match.last_touch = player


@inlined
def note_decision(scene: Any, match: Any, bodies: Any, ticks: int, events: Any) -> None:
    """Write the events of a whole decision. `match` has the positions before it, and `bodies` those after it."""
    pos = bodies.pos
    for player in span(0, scene.players):
        x, z = match.pos[player, 0], match.pos[player, 1]
        events[player, PROGRESS] = (pos[BALL, 0] - match.ball_pos[0]) * attack_direction(scene, player)
        events[player, TIME] = ticks * scene.reward_per_tick[player]
        events[player, DISTANCE] = length(pos[player, 0] - x, pos[player, 1] - z)
        to_ball = length(pos[BALL, 0] - pos[player, 0], pos[BALL, 1] - pos[player, 1])
        events[player, APPROACH] = length(match.ball_pos[0] - x, match.ball_pos[1] - z) - to_ball

    last = match.last_touch
    if last == NOBODY:
        return
    for player in span(0, scene.players):
        events[player, POSSESSION] = attack_direction(scene, player) == attack_direction(scene, last)
    if events[last, TOUCH]:
        towards = attack_direction(scene, last)
        vx, vz = (bodies.vel[BALL, 0] + match.pending_kick[0]) * towards, bodies.vel[BALL, 2] + match.pending_kick[1]
        to_line = c.GOAL_LINE - pos[BALL, 0] * towards
        if vx > 0 and vx * _ROLL_PER_SPEED > to_line:
            events[last, SHOT] = abs(pos[BALL, 1] + vz * to_line / vx) < c.GOAL_HALF_WIDTH


@inlined
def note_goal(scene: Any, outcome: int, time_spent: float, events: Any) -> None:
    """Write a goal's events. `time_spent` is the share of the episode's time that has passed."""
    for player in span(0, scene.players):
        scored = (player < scene.first_purple) == (outcome == c.BLUE_SCORED)
        events[player, GOAL] = 1 - time_spent if scored else -1
        events[player, RESULT] = 1 if scored else -1
