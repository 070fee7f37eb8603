"""From every player's order to a low-level one."""

from typing import Any

import numpy as np

from soccer_envs.compiled.jit import kernel, part
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.commands import ball_distance
from soccer_envs.hfo.features import X_RANGE, Y_RANGE
from soccer_envs.hfo.observation import ball_seems_held, sides_of
from soccer_envs.hfo.planning.dribbling import dribble, dribble_to
from soccer_envs.hfo.planning.field_player import field_player
from soccer_envs.hfo.planning.goalie import goalie
from soccer_envs.hfo.planning.kicking import kick_to, pass_to, shoot
from soccer_envs.hfo.planning.positioning import defend_goal, mark_player, move, move_to, reduce_angle_to_goal
from soccer_envs.hfo.planning.running import intercept
from soccer_envs.hfo.planning.scene import IDLE, UNKNOWN, Scene, Step, has_ball, vector
from soccer_envs.hfo.rules import NO_AGENT
from soccer_envs.hfo.state import MATCH

_MIDDLE, _HALF_SPAN = (X_RANGE[0] + X_RANGE[1]) / 2, (X_RANGE[1] - X_RANGE[0]) / 2


@part
def _numbered(scene: Scene, side: int, number: float) -> int:
    for index in range(len(scene.roster)):
        if scene.roster[index].side == side and scene.roster[index].number == number:
            return index
    return 0


@part
def _planned(scene: Scene, me: int, action: int, params: Any) -> Step:
    side = scene.roster[me].side
    target = complex(_MIDDLE + side * params[0] * _HALF_SPAN, side * params[1] * Y_RANGE[1])
    if action == c.MOVE:
        return move(scene, me)
    if action == c.MOVE_TO or action == c.GO_TO_BALL:  # noqa: SIM109
        return move_to(scene, me, target if action == c.MOVE_TO else vector(scene.match.ball_pos))
    if action == c.INTERCEPT:
        return intercept(scene, me)
    if action == c.DRIBBLE:
        return dribble(scene, me)
    if action == c.DRIBBLE_TO:
        return dribble_to(scene, me, target)
    if action == c.DEFEND_GOAL:
        return defend_goal(scene, me)
    if action == c.REDUCE_ANGLE_TO_GOAL:
        return reduce_angle_to_goal(scene, me)
    if action == c.MARK_PLAYER:
        return mark_player(scene, me, _numbered(scene, -side, params[0]))
    if has_ball(scene.match, scene.players[me]):
        if action == c.KICK_TO:
            return kick_to(scene, me, target, params[2])
        if action == c.SHOOT:
            return shoot(scene, me)
        if action == c.PASS:
            return pass_to(scene, me, _numbered(scene, side, params[0]))
    # REORIENT too: with the full state, nobody is ever lost.
    return IDLE


@part
def _plan_match(
    match: Any, resting: Any, players: Any, orders: Any, roster: Any, attackers: int, arrivals: Any
) -> None:
    """`resting` is scratch for the match as it seems to those who take the ball to be held."""
    for index in range(2):
        resting.ball_pos[index], resting.holder[index] = match.ball_pos[index], match.holder[index]
        for me in range(len(orders)):
            arrivals[index, me, 0] = arrivals[index, me, 1] = UNKNOWN
    for me in range(len(orders)):
        order, action = orders[me], orders[me].action
        is_npc = roster[me].agent == NO_AGENT
        if not is_npc and (action <= c.KICK or action == c.CATCH or action == c.NOOP):  # noqa: SIM109
            continue
        distance, (_, _, first, stop) = ball_distance(match, players[me]), sides_of(me, attackers, len(orders))
        held = distance > c.AGENT_REACH and ball_seems_held(match, players, me, first, stop, distance)
        scene = Scene(resting if held else match, players, roster, arrivals[int(held)], held)
        if players[me].tackle_cycles:
            step = IDLE
        elif is_npc:
            step = goalie(scene, me) if roster[me].goalie else field_player(scene, me)
        else:
            step = _planned(scene, me, action, order.params)
        order.action, order.params[0], order.params[1] = step
        order.command = False


@kernel
def plan(chosen: Any, matches: Any, players: Any, orders: Any, roster: Any, attackers: int) -> None:
    resting, arrivals = np.zeros(1, MATCH), np.empty((2, len(roster), 2), np.int64)
    for index in chosen:
        _plan_match(matches[index], resting[0], players[index], orders[index], roster, attackers, arrivals)
