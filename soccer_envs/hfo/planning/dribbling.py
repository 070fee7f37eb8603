"""Running with the ball: a touch, perhaps a turn, and a few dashes after it."""

from typing import Any

from soccer_envs.compiled.jit import part, routine
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.commands import ball_distance
from soccer_envs.hfo.planning.kicking import kick_at, kick_strength, worth_of
from soccer_envs.hfo.planning.running import dash_by, intercept, turn_along
from soccer_envs.hfo.planning.scene import (
    FAR,
    FULL_DASH,
    GOAL,
    ROLL,
    RUN,
    Scene,
    Step,
    along,
    ball_at,
    coasted,
    facing,
    has_ball,
    is_stopped,
    nearest_opponent,
    on_pitch,
    size,
    turned,
    turns_needed,
    vector,
)

# A ball further off than this is no longer being dribbled.
DRIBBLE_RANGE = 2.5
_DIRECTIONS = 16


@part
def _touch(match: Any, player: Any, direction: complex, dashes: int, lead: float) -> tuple[complex, int]:
    """The velocity that has the ball `lead` ahead of the player after its turns and dashes, and their cycles."""
    cycles = 1 + turns_needed(player, direction, 0.0) + dashes
    end = coasted(player, cycles) + direction * (player.effort * RUN[dashes] + lead)
    return (end - vector(match.ball_pos)) * (1 / ROLL[cycles]), cycles


@part
def _stays_at_feet(match: Any, feet: complex) -> bool:
    return c.TOUCHING + 0.1 < size(ball_at(match, 1) - feet) < c.SERVER_REACH - 0.15


@routine
def best_dribble(scene: Scene, me: int, dashes: int, aim: complex) -> tuple[float, complex, complex]:
    """Of the safe runs with this many dashes, that of most worth, if any; its direction; and the touch for it."""
    match, player = scene.match, scene.players[me]
    ball, body = vector(match.ball_pos), facing(player)
    best, heading, touch = -FAR, 0j, 0j
    for index in range(_DIRECTIONS):
        direction = body * turned(360 / _DIRECTIONS * ((index + 1) // 2) * (1 if index % 2 else -1))
        worth = worth_of(vector(player.pos) + direction * (RUN[dashes] + 1), aim)
        if worth > best:
            velocity, cycles = _touch(match, player, direction, dashes, 0.87)
            end = ball + velocity * ROLL[cycles]
            if on_pitch(end, min(1.0, ball.real)) and not is_stopped(scene, me, velocity, cycles + 1, 0.3):
                best, heading, touch = worth, direction, velocity
    return best, heading, touch


@routine
def set_off(scene: Scene, me: int, direction: complex, touch: complex) -> Step:
    """Begin a run. A sharp turn comes before the touch, if the ball can wait."""
    match, player = scene.match, scene.players[me]
    feet = coasted(player, 1)
    is_sharp = turns_needed(player, direction, 0.0) > 1
    if is_sharp and _stays_at_feet(match, feet) and nearest_opponent(scene, me, feet)[1] > 3:
        return turn_along(player, direction)
    return kick_at(match, player, touch)


@routine
def hold_ball(scene: Scene, me: int) -> Step:
    """Keep the ball on the side away from the nearest opponent."""
    match, player = scene.match, scene.players[me]
    feet = coasted(player, 1)
    opponent, distance = nearest_opponent(scene, me, feet)
    if distance > 3 and _stays_at_feet(match, feet):
        return turn_along(player, scene.roster[me].side * GOAL - feet)
    away = along(feet - opponent) if distance <= 3 else facing(player)
    if not on_pitch(feet + away, 0.0):
        away = along(GOAL * 0.5 - feet)
    return kick_at(match, player, feet + away * 0.76 - vector(match.ball_pos))


@routine
def dribble(scene: Scene, me: int) -> Step:
    match, player, own = scene.match, scene.players[me], scene.roster[me]
    if has_ball(match, player):
        _, direction, touch = best_dribble(scene, me, 3, own.side * GOAL)
        return set_off(scene, me, direction, touch) if direction else hold_ball(scene, me)
    # In a state that was set, a player can kick before the referee has seen any holder.
    touched_last = (
        match.holder[0] == own.side and match.holder[1] == own.number if match.holder[0] else player.has_kicked > 0
    )
    if touched_last and ball_distance(match, player) < DRIBBLE_RANGE:
        return intercept(scene, me)
    return c.TURN, 0.0, 0.0


@routine
def dribble_to(scene: Scene, me: int, target: complex) -> Step:
    match, player = scene.match, scene.players[me]
    if not has_ball(match, player):
        return intercept(scene, me)
    body, feet = facing(player), coasted(player, 1)
    if size(target - feet) < 1:
        return hold_ball(scene, me)
    wanted = along(target - feet)
    # The straightest way that no opponent bars.
    for index in range(_DIRECTIONS):
        direction = wanted * turned(360 / _DIRECTIONS * ((index + 1) // 2) * (1 if index % 2 else -1))
        must_turn = turns_needed(player, direction, 0.0) > 0
        touch, cycles = _touch(match, player, direction if must_turn else body, 5 if must_turn else 2, 0.55)
        if size(touch - vector(match.ball_vel)) > kick_strength(match, player):
            break
        if not is_stopped(scene, me, touch, cycles + 1, 0.8):
            if must_turn and _stays_at_feet(match, feet):
                return turn_along(player, direction)
            if not must_turn and _stays_at_feet(match, feet + body * (FULL_DASH * player.effort)):
                return dash_by(player, FULL_DASH, 100.0)
            return kick_at(match, player, touch)
    return hold_ball(scene, me)
