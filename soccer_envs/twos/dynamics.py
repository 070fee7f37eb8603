"""One tick of the physics."""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.stages import span
from soccer_envs.compiled.trig import in_frame, unit
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BALL, BOXES, MAX_PLAYERS, TICK
from soccer_envs.twos.geometry import beyond_box, box_surface, clearance, ray_to_rounded_box
from soccer_envs.twos.solver import PUSH_OUT, WORLD, nth_body, prepare, solve

# The bodies of one match while a decision is played.
BODIES_IN_PLAY = np.dtype(
    [
        ("pos", "f8", (BALL + 1, 2)),
        ("vel", "f8", (WORLD + 1, 3)),
        ("move", "f8", (BALL + 1, 2)),
        ("heading", "f8", (MAX_PLAYERS, 2)),
        ("contact_count", "i8"),
        # Bit masks over the bodies.
        ("in_contact", "i8"),
        ("on_ball", "i8"),
        ("goal", "i8"),
    ],
    align=True,
)

TURN = np.array([0, -c.TURN_PER_TICK, c.TURN_PER_TICK])
_TURN_SIN, _TURN_COS = np.sin(TURN), np.cos(TURN)
_PLAYER_FALL = c.GRAVITY * TICK * c.PLAYER_DAMPING
_BALL_FALL = c.GRAVITY * TICK * c.BALL_DAMPING
_BALL_FLOOR_GAP = c.BALL_HEIGHT - c.BALL_RADIUS
_ROLLING = c.BALL_MASS * c.BALL_HEIGHT**2 / c.BALL_INERTIA
_SWEPT_SHARE = 0.75
_SLOWEST_SWEPT = _SWEPT_SHARE * (c.PLAYER_RADIUS + BOXES["half_width"].min())


@inlined
def bit(body: int) -> int:
    return 1 << np.int64(body)  # type: ignore[return-value]


@inlined
def _radius(body: int) -> float:
    return c.BALL_RADIUS if body == BALL else c.PLAYER_RADIUS


@inlined
def _floor_friction(x: float) -> float:
    return c.FRICTION if abs(x) > c.GOAL_FLOOR else c.PITCH_FRICTION


@inlined
def accelerate(scene: Any, match: Any, bodies: Any, actions: Any) -> None:
    """Apply one tick of the players' actions, the kicks of the tick before, gravity and drag."""
    vel = bodies.vel
    for player in span(0, scene.players):
        ahead, aside, turn = actions[player, 0], actions[player, 1], actions[player, 2]
        forward, right = (scene.forward_push[player, ahead] if aside == 0 else 0.0), scene.sideways_push[player, aside]
        sin, cos = bodies.heading[player, 0], bodies.heading[player, 1]
        vel[player, 0] = (vel[player, 0] + forward * sin + right * cos) * c.PLAYER_DAMPING
        vel[player, 1] = -_PLAYER_FALL
        vel[player, 2] = (vel[player, 2] + forward * cos - right * sin) * c.PLAYER_DAMPING
        bodies.heading[player, 0] = sin * _TURN_COS[turn] + cos * _TURN_SIN[turn]
        bodies.heading[player, 1] = cos * _TURN_COS[turn] - sin * _TURN_SIN[turn]

    vel[BALL, 0] = (vel[BALL, 0] + match.pending_kick[0]) * c.BALL_DAMPING
    vel[BALL, 1] = -_BALL_FALL
    vel[BALL, 2] = (vel[BALL, 2] + match.pending_kick[1]) * c.BALL_DAMPING
    match.pending_kick[0] = match.pending_kick[1] = 0
    spin = match.ball_spin
    squared = spin[0] ** 2 + spin[1] ** 2 + spin[2] ** 2
    damping = c.MAX_SPIN / math.sqrt(squared) if squared > (c.MAX_SPIN / c.BALL_DAMPING) ** 2 else c.BALL_DAMPING
    for axis in range(3):
        spin[axis] *= damping


@inlined
def _add_contact(bodies: Any, contacts: Any, first: int, second: int, normal: Any, gap: float) -> None:
    contact = contacts[bodies.contact_count]
    bodies.contact_count += 1
    bodies.in_contact |= bit(first) | bit(second)
    on_floor = normal[1] > 0
    contact.first, contact.second = first, second
    contact.friction = _floor_friction(bodies.pos[first, 0]) if on_floor else c.FRICTION
    contact.lever = 0.0 if first != BALL else c.BALL_RADIUS + (gap if second == WORLD else 0.0)
    prepare(contact, bodies.vel, normal, gap, c.BALL_RESTITUTION if first == BALL and not on_floor else 0.0)


@inlined
def most_contacts(scene: Any) -> int:
    """Every pair of bodies, and each with the boxes of its quarter and the floor."""
    return (scene.players + 1) * (scene.players + 2 * scene.boxes_per_quarter + 2) // 2


@inlined
def find_contacts(scene: Any, bodies: Any, contacts: Any) -> None:
    """List the contacts: pairs of bodies, then boxes, then the floor under each body that touches something else."""
    pos, players = bodies.pos, scene.players
    bodies.contact_count = bodies.in_contact = bodies.on_ball = 0
    bodies.goal = c.WALL
    if abs(pos[BALL, 0]) > c.GOAL_LINE:
        bodies.goal = c.BLUE_GOAL if pos[BALL, 0] < 0 else c.PURPLE_GOAL

    for index in range(1, players + 1):
        first = nth_body(index, players)
        reach = _radius(first) + c.PLAYER_RADIUS
        for second in span(0, index):
            dx, dz = pos[first, 0] - pos[second, 0], pos[first, 1] - pos[second, 1]
            if dx * dx + dz * dz < (reach + c.CONTACT_GAP) ** 2:
                nx, nz, distance = unit(dx, dz)
                _add_contact(bodies, contacts, first, second, (nx, 0.0, nz), distance - reach)
                if first == BALL:
                    bodies.on_ball |= bit(second)

    for index in range(players + 1):
        body = nth_body(index, players)
        x, z, reach = pos[body, 0], pos[body, 1], _radius(body) + c.CONTACT_GAP
        if clearance(x, z, scene.goal_mouth) < reach:
            first_box = (2 * (x < 0) + (z < 0)) * scene.boxes_per_quarter
            for place in span(first_box, first_box + scene.boxes_per_quarter):
                box = scene.quarter_boxes[place]
                if max(beyond_box(box, x, z)) < reach:
                    distance, nx, nz = box_surface(box, x, z)
                    if distance < reach:
                        _add_contact(bodies, contacts, body, WORLD, (nx, 0.0, nz), distance - _radius(body))
                        if body == BALL and box.tag != c.WALL:
                            bodies.goal = int(box.tag)

    if bodies.contact_count:
        for index in range(players + 1):
            body = nth_body(index, players)
            if bodies.in_contact & bit(body):
                _add_contact(bodies, contacts, body, WORLD, (0.0, 1.0, 0.0), _BALL_FLOOR_GAP if body == BALL else 0.0)


@inlined
def _slide(bodies: Any, player: int) -> None:
    """Apply floor friction to a player who touches nothing else. It is the solver's result, in closed form."""
    vx, vz = bodies.vel[player, 0], bodies.vel[player, 2]
    speed = math.sqrt(vx * vx + vz * vz)
    kept = max(1 - _floor_friction(bodies.pos[player, 0]) * _PLAYER_FALL / max(speed, 1e-12), 0.0)
    bodies.vel[player, 0] = bodies.move[player, 0] = vx * kept
    bodies.vel[player, 2] = bodies.move[player, 1] = vz * kept


@inlined
def _clamped(along: float, across: float, limit: float, ux: float, uz: float) -> tuple[float, float]:
    """Limit both components of a friction impulse, and turn it back from the frame of (ux, uz)."""
    return in_frame(ux, -uz, min(max(along, -limit), limit), min(max(across, -limit), limit))


@inlined
def _roll(match: Any, bodies: Any) -> None:
    """Apply floor friction to a ball that touches nothing else. It is the solver's result, in closed form."""
    vx, vz, spin = bodies.vel[BALL, 0], bodies.vel[BALL, 2], match.ball_spin
    ux, uz, _ = unit(vx, vz)
    share = -1 / (1 + _ROLLING)
    along, across = in_frame(ux, uz, share * (vx + spin[2] * c.BALL_HEIGHT), share * (vz - spin[0] * c.BALL_HEIGHT))
    friction = _floor_friction(bodies.pos[BALL, 0])
    dx, dz = _clamped(along, across, friction * (_BALL_FALL - PUSH_OUT * _BALL_FLOOR_GAP / TICK), ux, uz)
    bodies.move[BALL, 0], bodies.move[BALL, 1] = vx + dx, vz + dz
    dx, dz = _clamped(along, across, friction * _BALL_FALL, ux, uz)
    bodies.vel[BALL, 0], bodies.vel[BALL, 2] = vx + dx, vz + dz
    spin[2] += _ROLLING / c.BALL_HEIGHT * dx
    spin[0] -= _ROLLING / c.BALL_HEIGHT * dz


@inlined
def _stop_at_boxes(scene: Any, bodies: Any, body: int) -> None:
    """Continuous collision: a fast move ends at the first box in its way."""
    x, z, radius = bodies.pos[body, 0], bodies.pos[body, 1], _radius(body)
    dx, dz, speed = unit(bodies.move[body, 0], bodies.move[body, 1])
    free, stop_x, stop_z = speed * TICK, 0.0, 0.0
    for index in range(scene.box_count):
        box = scene.boxes[index]
        if max(beyond_box(box, x, z)) > radius + free or box_surface(box, x, z)[0] < radius + c.CONTACT_GAP:
            continue
        along, across = in_frame(box.axis_x, box.axis_z, x - box.x, z - box.z)
        d_along, d_across = in_frame(box.axis_x, box.axis_z, dx, dz)
        distance = ray_to_rounded_box(along, across, d_along, d_across, box.half_length, box.half_width, radius)
        if distance < free:
            _, nx, nz = box_surface(box, x + distance * dx, z + distance * dz)
            if -(dx * nx + dz * nz) * speed * TICK > _SWEPT_SHARE * (radius + min(box.half_length, box.half_width)):
                free, stop_x, stop_z = distance, nx, nz
    bodies.move[body, 0], bodies.move[body, 1] = dx * free / TICK, dz * free / TICK
    approach = min(bodies.vel[body, 0] * stop_x + bodies.vel[body, 2] * stop_z, 0.0)
    rebound = approach * (1 + c.BALL_RESTITUTION if body == BALL else 1.0)
    bodies.vel[body, 0] -= rebound * stop_x
    bodies.vel[body, 2] -= rebound * stop_z


@inlined
def move(scene: Any, match: Any, bodies: Any, contacts: Any) -> None:
    """Resolve the contacts, and move every body by one tick."""
    if bodies.contact_count:
        solve(contacts, bodies.contact_count, scene.players, bodies.vel, match.ball_spin, bodies.move)
    for player in span(0, scene.players):
        if not bodies.in_contact & bit(player):
            _slide(bodies, player)
    if not bodies.in_contact & bit(BALL):
        _roll(match, bodies)
    for index in range(scene.players + 1):
        body = nth_body(index, scene.players)
        dx, dz = bodies.move[body, 0] * TICK, bodies.move[body, 1] * TICK
        fast = dx * dx + dz * dz > _SLOWEST_SWEPT**2
        if fast and clearance(bodies.pos[body, 0] + dx, bodies.pos[body, 1] + dz, scene.goal_mouth) < _radius(body):
            _stop_at_boxes(scene, bodies, body)
        bodies.pos[body, 0] += bodies.move[body, 0] * TICK
        bodies.pos[body, 1] += bodies.move[body, 1] * TICK


@inlined
def kick(match: Any, bodies: Any, player: int, along_centres: bool) -> None:
    """Add this player's kick to `pending_kick`, which the next tick applies. Call it after `move`."""
    pos, moved = bodies.pos, bodies.move
    dx, dz = pos[BALL, 0] - pos[player, 0], pos[BALL, 1] - pos[player, 1]
    ball_dx, ball_dz = moved[BALL, 0] * TICK, moved[BALL, 1] * TICK
    nx, nz, _ = unit(dx - ball_dx + moved[player, 0] * TICK, dz - ball_dz + moved[player, 1] * TICK)
    if not along_centres:
        # From where the player is now to where the ball's surface was touched.
        nx, nz, _ = unit(dx - ball_dx - c.BALL_RADIUS * nx, dz - ball_dz - c.BALL_RADIUS * nz)
    match.pending_kick[0] += c.KICK_SPEED * nx
    match.pending_kick[1] += c.KICK_SPEED * nz
