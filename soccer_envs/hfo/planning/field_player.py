"""A built-in attacker or defender."""

from soccer_envs.compiled.jit import routine
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.planning.dribbling import best_dribble, hold_ball, set_off
from soccer_envs.hfo.planning.kicking import best_pass, best_shot, kick_to
from soccer_envs.hfo.planning.positioning import move
from soccer_envs.hfo.planning.scene import GOAL, Scene, Step, has_ball, size, vector

_SHOOTING_RANGE = 30.0


@routine
def field_player(scene: Scene, me: int) -> Step:
    """With the ball it shoots if it can score, and else takes the safe run or pass that gains most."""
    match, side = scene.match, scene.roster[me].side
    if not has_ball(match, scene.players[me]):
        return move(scene, me)
    if side == c.OFFENSE and size(GOAL - vector(match.ball_pos)) < _SHOOTING_RANGE:
        is_open, target, speed = best_shot(scene, me, 0.2)
        if is_open:
            return kick_to(scene, me, target, speed)

    best, direction, touch = best_dribble(scene, me, 3)
    target, speed = GOAL, 0.0
    for mate in range(len(scene.roster)):
        if mate != me and scene.roster[mate].side == side and not scene.roster[mate].goalie:
            worth, point, pace = best_pass(scene, me, mate)
            if pace and worth > best:
                best, target, speed = worth, point, pace
    if speed:
        return kick_to(scene, me, target, speed)
    return set_off(scene, me, direction, touch) if direction else hold_ball(scene, me)
