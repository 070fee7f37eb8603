"""Getting to a point, and to the ball."""

from typing import Any

from soccer_envs.compiled.jit import part, routine
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.commands import turn_damping
from soccer_envs.hfo.planning.scene import (
    HORIZON,
    IDLE,
    RUN,
    Scene,
    Step,
    angle,
    arrival,
    ball_at,
    clip,
    coasted,
    facing,
    has_ball,
    seen_along,
    size,
    turns_needed,
    vector,
)

# Where a player wants the ball when it gets there: just ahead of its feet.
TRAP_DISTANCE = 0.52


@part
def turn_along(player: Any, direction: complex) -> Step:
    return c.TURN, angle(seen_along(facing(player), direction)), 0.0


@part
def turn_to_ball(match: Any, player: Any) -> Step:
    return turn_along(player, ball_at(match, 1) - coasted(player, 1))


@part
def dash_by(player: Any, acceleration: float, most: float) -> Step:
    """Straight on or back, without spending so much that recovery suffers."""
    power, spare = clip(acceleration / (c.DASH_RATE * player.effort), most), max(player.stamina - c.TIRED - 1, 0.0)
    return c.DASH, min(max(power, -0.5 * spare), spare), 0.0


@routine
def go_to(player: Any, point: complex, tolerance: float, power: float) -> Step:
    """IDLE if the player will come to rest within `tolerance` of the point."""
    offset = point - coasted(player, HORIZON)
    if size(offset) < tolerance:
        return IDLE
    body = facing(player)
    ahead, speed = seen_along(body, offset), seen_along(body, vector(player.vel)).real
    if turns_needed(player, offset, tolerance):
        too_fast_to_turn = abs(angle(ahead)) > max(180 / turn_damping(player), 90.0)
        if not (too_fast_to_turn and size(offset) < 2):
            return turn_along(player, offset)
    return dash_by(player, ahead.real * (1 - c.PLAYER_DECAY) - speed, power)


@routine
def intercept(scene: Scene, me: int) -> Step:
    match, player = scene.match, scene.players[me]
    cycles = max(arrival(scene, me), 1)
    offset = ball_at(match, cycles) - coasted(player, cycles)
    if has_ball(match, player) and size(offset) < c.AGENT_REACH:
        return turn_to_ball(match, player)
    if turns_needed(player, offset, c.SERVER_REACH - 0.2):
        return turn_along(player, offset)
    gap = seen_along(facing(player), offset).real - TRAP_DISTANCE
    return dash_by(player, gap / (RUN[1] / 0.6) if cycles == 1 else gap * (1 - c.PLAYER_DECAY), 100.0)
