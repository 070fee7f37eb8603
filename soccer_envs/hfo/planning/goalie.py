"""The built-in goalie."""

from soccer_envs.compiled.jit import part, routine
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.commands import ball_distance
from soccer_envs.hfo.planning.kicking import heads_for_goal, kick_to, tackle
from soccer_envs.hfo.planning.running import dash_by, go_to, intercept, turn_along
from soccer_envs.hfo.planning.scene import (
    CATCH_REACH,
    GOAL,
    HORIZON,
    IDLE,
    Scene,
    Step,
    angle,
    ball_at,
    clip,
    coasted,
    facing,
    has_ball,
    in_penalty_area,
    race,
    seen_along,
    size,
    vector,
)

_LINE = 49.8
# The goalie stands between the ball and this point behind the goal.
_PIVOT = 59.5


@part
def _should_chase(scene: Scene, me: int) -> bool:
    own, _, opponent = race(scene, me)
    meeting = ball_at(scene.match, own)
    if heads_for_goal(scene.match, 2.0) and own < opponent:
        return True
    if not in_penalty_area(meeting, 0.5):
        return False
    if meeting.real > 44.5 and abs(meeting.imag) < 10:
        return True
    return opponent > own - 2


@part
def _station(scene: Scene, me: int) -> complex:
    _, mate, opponent = race(scene, me)
    ball = ball_at(scene.match, min(mate, opponent))
    wing = 1.0 if ball.imag > 0 else -1.0
    from_post = complex(ball.real - c.HALF_LENGTH, abs(ball.imag) - c.GOAL_HALF_WIDTH)
    if from_post.imag > 3 and 90 < angle(from_post) < 140:
        return complex(51.5, wing * c.GOAL_HALF_WIDTH)
    if from_post.real > -8 and from_post.imag > 2:
        return complex(_LINE, wing * (c.GOAL_HALF_WIDTH - 0.1))
    ball = ball_at(scene.match, min(opponent, 5))
    return complex(_LINE, clip(ball.imag * (_PIVOT - _LINE) / max(_PIVOT - ball.real, 0.1), c.GOAL_HALF_WIDTH - 0.5))


@routine
def _keep_station(scene: Scene, me: int) -> Step:
    """It stands side-on, so that it can run along the line either way without turning."""
    match, player = scene.match, scene.players[me]
    ball, station, body = vector(match.ball_pos), _station(scene, me), facing(player)
    offset, distance = station - vector(player.pos), ball_distance(match, player)
    side_on = 1j if ball.imag > player.pos[1] else -1j
    tolerance = max(0.1 * distance, 0.5)
    if abs(offset.real) > 3:
        power = 100.0
    elif ball.real < 30:
        power = c.STAMINA_GAIN
    else:
        power = 100.0

    if size(station - coasted(player, HORIZON)) < tolerance and size(vector(player.vel)) > 0.1 and ball.real > 30:
        return dash_by(player, -seen_along(body, vector(player.vel)).real, 100.0)
    if abs(offset.real) > 0.5:
        step = go_to(player, station, 0.5, power)
        if step[0] != c.NOOP:
            return step
    if abs(angle(seen_along(body, side_on))) > 7 and (ball.real < 36 or abs(body.real) > 0.12):
        return turn_along(player, side_on)
    if abs(offset.imag) > tolerance:
        return c.DASH, power if offset.imag * body.imag > 0 else -power, 0.0
    return IDLE


@routine
def goalie(scene: Scene, me: int) -> Step:
    match, player = scene.match, scene.players[me]
    ball = vector(match.ball_pos)
    if ball_distance(match, player) < CATCH_REACH - 0.05 and in_penalty_area(ball, 0.0) and not player.catch_ban:
        return c.CATCH, 0.0, 0.0
    if has_ball(match, player):
        return kick_to(scene, me, 2 * ball - GOAL, c.BALL_MAX_ACCELERATION)
    step = tackle(scene, me)
    if step[0] != c.NOOP:
        return step
    return intercept(scene, me) if _should_chase(scene, me) else _keep_station(scene, me)
