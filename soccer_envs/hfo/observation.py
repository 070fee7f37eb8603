"""HFO's two feature sets, from the full state."""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.intrinsics import on_stack
from soccer_envs.compiled.jit import kernel, part
from soccer_envs.compiled.stages import span
from soccer_envs.compiled.trig import in_frame, length, sincos, unit, wrapped
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.commands import ball_distance
from soccer_envs.hfo.features import LANDMARKS, MISSING, X_RANGE, Y_RANGE
from soccer_envs.hfo.rules import NO_AGENT

# Padded to two whole vectors of float32.
_LANES = 16
_LANDMARK_COUNT = len(LANDMARKS)
_LANDMARK_X, _LANDMARK_Y = np.resize(list(LANDMARKS.values()), (_LANES, 2)).T.copy()
_PLAYERS = c.MAX_PLAYERS
_VIEW = np.dtype(
    [
        *((name, "f4", (_LANES,)) for name in ("sin", "cos", "proximity")),
        # Per player, what every observer is told: body sine and cosine, speed, velocity sine and cosine.
        ("motion", "f8", (_PLAYERS, 5)),
        ("ball_motion", "f8", (3,)),
        # Other players from the nearest, teammates before opponents.
        ("ranked", "u8", (_PLAYERS,)),
        ("squared_distance", "f8", (_PLAYERS,)),
        ("shadow", "f8", (_PLAYERS, 2)),
    ],
    align=True,
)
_ONE, _TINY, _PER_DIAGONAL = np.float32(1), np.float32(1e-12), np.float32(2 / c.DIAGONAL)


@part
def _flag(value: bool) -> float:
    return 1.0 if value else -1.0


@part
def _scaled(value: float, low: float, high: float) -> float:
    return min(max((value - low) * (2 / (high - low)) - 1, -1.0), 1.0)


@part
def _direction(x: float, y: float) -> float:
    return math.atan2(y, x) if x != 0 or y != 0 else 0.0


@part
def _squared_distance(a: Any, b: Any) -> float:
    return (a.pos[0] - b.pos[0]) ** 2 + (a.pos[1] - b.pos[1]) ** 2


@part
def _between(a: Any, b: Any) -> float:
    return math.sqrt(_squared_distance(a, b))


@part
def _rank(view: Any, players: Any, observer: int, first: int, stop: int, slot: int, visible_only: bool) -> int:
    """List the players `first` to `stop` from `slot` on, nearest first. Returns how many there are."""
    count = 0
    for index in range(first, stop):
        if index != observer and not (visible_only and players[index].pos[0] <= 0):
            distance, place = _squared_distance(players[index], players[observer]), slot + count
            while place > slot and view.squared_distance[place - 1] > distance:
                view.squared_distance[place], view.ranked[place] = (
                    view.squared_distance[place - 1],
                    view.ranked[place - 1],
                )
                place -= 1
            view.squared_distance[place], view.ranked[place] = distance, index
            count += 1
    return count


@part
def sides_of(observer: int, attackers: int, count: int) -> tuple[int, int, int, int]:
    """The range of the observer's team in the roster, then that of the other."""
    return (0, attackers, attackers, count) if observer < attackers else (attackers, count, 0, attackers)


@part
def _sight(out: Any, at: int, player: Any, sin: float, cos: float, pos: Any) -> float:
    ux, uy, distance = unit(pos[0] - player.pos[0], pos[1] - player.pos[1])
    out[at + 1], out[at] = in_frame(cos, sin, ux, uy)
    out[at + 2] = -_scaled(distance, 0.0, c.DIAGONAL)
    return distance


@part
def _landmarks(out: Any, view: Any, x: float, y: float, sin: Any, cos: Any) -> None:
    for lane in range(_LANES):
        # The nudge makes a zero vector point along x.
        dx, dy = np.float32(_LANDMARK_X[lane] - x) + _TINY, np.float32(_LANDMARK_Y[lane] - y)
        distance = np.sqrt(dx * dx + dy * dy)
        ahead, aside = in_frame(cos, sin, dx, dy)
        scale = _ONE / max(distance, _TINY)
        view.sin[lane], view.cos[lane] = min(max(aside * scale, -_ONE), _ONE), min(max(ahead * scale, -_ONE), _ONE)
        view.proximity[lane] = max(_ONE - distance * _PER_DIAGONAL, -_ONE)
    for lane in range(_LANDMARK_COUNT):
        out[13 + 3 * lane], out[14 + 3 * lane], out[15 + 3 * lane] = (
            view.sin[lane],
            view.cos[lane],
            view.proximity[lane],
        )


@part
def ball_seems_held(match: Any, players: Any, observer: int, first: int, stop: int, own_distance: float) -> bool:
    """The agent library takes a ball that an opponent can kick to be at rest."""
    nearest, holder = 1e18, observer
    for index in range(first, stop):
        distance = ball_distance(match, players[index])
        if distance < nearest and not players[index].tackle_cycles:
            nearest, holder = distance, index
    if holder == observer:
        return False
    return nearest < c.SERVER_REACH + min(0.25, 0.02 * own_distance) + min(
        0.25, 0.02 * _between(players[holder], players[observer])
    )


@part
def _low(out: Any, view: Any, match: Any, players: Any, roster: Any, attackers: int, observer: int) -> None:
    player, count = players[np.uint64(observer)], len(players)
    x, y, motion = player.pos[0], player.pos[1], view.motion[np.uint64(observer)]
    sin, cos = motion[0], motion[1]
    own_first, own_stop, other_first, other_stop = sides_of(observer, attackers, count)

    out[0] = out[1] = out[50] = out[54] = 1
    out[3], out[2] = in_frame(motion[4], motion[3], cos, sin)
    out[4], out[5], out[6] = _scaled(motion[2], 0.0, 0.46), sin, cos
    out[7], out[8] = _scaled(player.stamina, 0.0, c.MAX_STAMINA), _flag(player.tackle_cycles > 0)
    for kind in range(3):
        out[9 + kind] = _flag(player.collide[kind] > 0)
    _landmarks(out, view, x, y, np.float32(sin), np.float32(cos))
    out[46], out[47] = -_scaled(x, 0.0, X_RANGE[1]), -_scaled(c.HALF_LENGTH - x, 0.0, X_RANGE[1])
    across = c.HALF_WIDTH + Y_RANGE[1]
    out[48], out[49] = -_scaled(c.HALF_WIDTH + y, 0.0, across), -_scaled(c.HALF_WIDTH - y, 0.0, across)

    to_ball = _sight(out, 51, player, sin, cos, match.ball_pos)
    out[12] = _flag(to_ball <= c.AGENT_REACH)
    ux, uy, speed = view.ball_motion[0], view.ball_motion[1], view.ball_motion[2]
    if to_ball > c.AGENT_REACH and ball_seems_held(match, players, observer, other_first, other_stop, to_ball):
        ux, uy, speed = 1.0, 0.0, 0.0
    out[55], out[56], out[57] = _scaled(speed, 0.0, 5.0), uy, ux

    mates = own_stop - own_first - 1
    seen_mates = _rank(view, players, observer, own_first, own_stop, 0, True)
    seen_opponents = _rank(view, players, observer, other_first, other_stop, mates, True)
    for slot in range(count - 1):
        own, number_at = out[58 + 8 * slot :], np.uint64(58 + 8 * (count - 1) + slot)
        if slot < seen_mates or mates <= slot < mates + seen_opponents:
            other = view.ranked[slot]
            _sight(own, 0, player, sin, cos, players[other].pos)
            for index in range(5):
                own[3 + index] = view.motion[other, index]
            own[5], out[number_at] = _scaled(view.motion[other, 2], 0.0, 0.75), roster[other].number * 0.01
        else:
            for index in range(8):
                own[index] = 0
            out[number_at] = -1
    out[58 + 9 * (count - 1)] = _flag(player.last_action_accepted > 0)


@part
def _opening(view: Any, players: Any, first: int, stop: int, pos: Any, side: int, ends: Any, within: float) -> float:
    """The widest part of an interval of directions that the opponents nearer than `within` leave open."""
    shadows = 0
    for index in range(first, stop):
        dx, dy = side * (players[index].pos[0] - pos[0]), side * (players[index].pos[1] - pos[1])
        distance = length(dx, dy)
        if distance < within:
            middle, half = _direction(dx, dy), math.atan2(0.5 * c.SERVER_REACH, distance)
            place = shadows
            while place > 0 and view.shadow[place - 1, 0] > middle - half:
                view.shadow[place, 0], view.shadow[place, 1] = view.shadow[place - 1, 0], view.shadow[place - 1, 1]
                place -= 1
            view.shadow[place, 0], view.shadow[place, 1] = middle - half, middle + half
            shadows += 1
    widest, open_from = 0.0, ends[0]
    for index in range(shadows):
        widest = max(widest, min(view.shadow[index, 0], ends[1]) - open_from)
        open_from = max(open_from, view.shadow[index, 1])
    return _scaled(max(widest, ends[1] - open_from), 0.0, math.pi)


@part
def _room(view: Any, players: Any, first: int, stop: int, player: Any, side: int) -> tuple[float, float]:
    """A player's open angle to the goal ahead in its frame, and its distance to the nearest opponent."""
    x, y = side * player.pos[0], side * player.pos[1]
    posts = math.atan2(-c.GOAL_HALF_WIDTH - y, c.HALF_LENGTH - x), math.atan2(c.GOAL_HALF_WIDTH - y, c.HALF_LENGTH - x)
    nearest = 1e18
    for index in range(first, stop):
        nearest = min(nearest, _between(players[index], player))
    opening = _opening(view, players, first, stop, player.pos, side, posts, 1e18)
    return opening, _scaled(nearest, 0.0, c.DIAGONAL) if stop > first else MISSING


@part
def _position(pos: Any, side: int) -> tuple[float, float]:
    return side * _scaled(pos[0], X_RANGE[0], X_RANGE[1]), side * _scaled(pos[1], Y_RANGE[0], Y_RANGE[1])


@part
def _high(out: Any, view: Any, match: Any, players: Any, roster: Any, attackers: int, observer: int) -> None:
    """A defender's frame is turned half a circle about the centre spot, which is what `side` does here."""
    player, count, side = players[observer], len(players), roster[observer].side
    own_first, own_stop, first, stop = sides_of(observer, attackers, count)
    out[0], out[1] = _position(player.pos, side)
    out[2] = wrapped(player.body / math.pi + (side == c.DEFENSE), 2.0)
    out[3], out[4] = _position(match.ball_pos, side)
    out[5] = _flag(ball_distance(match, player) <= c.AGENT_REACH)
    dx, dy = side * (c.HALF_LENGTH - player.pos[0]), -side * player.pos[1]
    out[6], out[7] = _scaled(length(dx, dy), 0.0, c.DIAGONAL), _direction(dx, dy) / math.pi

    mates = _rank(view, players, observer, own_first, own_stop, 0, False)
    _rank(view, players, observer, first, stop, mates, False)
    for slot in range(-1, mates):
        other = player if slot < 0 else players[view.ranked[slot]]
        opening, space = _room(view, players, first, stop, other, side)
        if slot < 0:
            out[8], out[9] = opening, space
        else:
            middle = _direction(side * (other.pos[0] - player.pos[0]), side * (other.pos[1] - player.pos[1]))
            cone = middle - math.pi / 4, middle + math.pi / 4
            out[10 + slot], out[10 + mates + slot] = opening, space
            out[10 + 2 * mates + slot] = _opening(
                view, players, first, stop, player.pos, side, cone, _between(other, player)
            )
    at = 10 + 3 * mates
    for slot in range(count - 1):
        out[at], out[at + 1] = _position(players[view.ranked[slot]].pos, side)
        out[at + 2] = roster[view.ranked[slot]].number
        at += 3
    out[at], out[at + 1] = _flag(player.last_action_accepted > 0), _scaled(player.stamina, 0.0, c.MAX_STAMINA)
    for index in range(at + 2, len(out)):
        out[index] = 0


@kernel
def observe_low(
    start: int, stop: int, chosen: Any, matches: Any, players: Any, roster: Any, attackers: int, obs: Any
) -> None:
    view = on_stack(1, _VIEW)[0]
    for index in span(start, stop):
        if not chosen[index]:
            continue
        ball_vel, ball_motion = matches[index].ball_vel, view.ball_motion
        ball_motion[0], ball_motion[1], ball_motion[2] = unit(ball_vel[0], ball_vel[1])
        for number in range(len(roster)):
            player, motion = players[index, number], view.motion[number]
            motion[0], motion[1] = sincos(player.body)
            motion[4], motion[3], motion[2] = unit(player.vel[0], player.vel[1])
        for number in range(len(roster)):
            if roster[number].agent != NO_AGENT:
                _low(
                    obs[index, np.uint32(roster[number].agent)],
                    view,
                    matches[index],
                    players[index],
                    roster,
                    attackers,
                    number,
                )


@kernel
def observe_high(
    start: int, stop: int, chosen: Any, matches: Any, players: Any, roster: Any, attackers: int, obs: Any
) -> None:
    view = on_stack(1, _VIEW)[0]
    for index in span(start, stop):
        if not chosen[index]:
            continue
        for number in range(len(roster)):
            if roster[number].agent != NO_AGENT:
                _high(obs[index, roster[number].agent], view, matches[index], players[index], roster, attackers, number)
