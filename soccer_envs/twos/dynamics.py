"""One tick of the physics."""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.trig import in_frame, unit
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BALL, BODIES, BOXES, PLAYERS, TICK
from soccer_envs.twos.geometry import beyond_box, box_surface, clearance, ray_to_rounded_box
from soccer_envs.twos.solver import PUSH_OUT, WORLD, prepare, solve

# The bodies of one match while a decision is played.
SCENE = np.dtype(
    [
        ("pos", "f8", (BODIES, 2)),
        ("vel", "f8", (BODIES + 1, 3)),
        ("move", "f8", (BODIES, 2)),
        ("heading", "f8", (PLAYERS, 2)),
        ("contact_count", "i8"),
        # Bit masks over the bodies.
        ("in_contact", "i8"),
        ("on_ball", "i8"),
        ("goal", "i8"),
    ],
    align=True,
)

_FORWARD = np.array([0, c.FORWARD_PUSH, -c.FORWARD_PUSH])
_RIGHT = np.array([0, c.SIDEWAYS_PUSH, -c.SIDEWAYS_PUSH])
TURN = np.array([0, -c.TURN_PER_TICK, c.TURN_PER_TICK])
_TURN_SIN, _TURN_COS = np.sin(TURN), np.cos(TURN)
_PLAYER_FALL = c.GRAVITY * TICK * c.PLAYER_DAMPING
_BALL_FALL = c.GRAVITY * TICK * c.BALL_DAMPING
_BALL_FLOOR_GAP = c.BALL_HEIGHT - c.BALL_RADIUS
_ROLLING = c.BALL_MASS * c.BALL_HEIGHT**2 / c.BALL_INERTIA
# The boxes that a body in each quarter of the pitch can touch.
_QUARTERS = np.array([BOXES[(a * BOXES["x"] >= 0) & (b * BOXES["z"] >= 0)] for a in (1, -1) for b in (1, -1)])
_SWEPT_SHARE = 0.75
_SLOWEST_SWEPT = _SWEPT_SHARE * (c.PLAYER_RADIUS + BOXES["half_width"].min())


@inlined
def _radius(body: int) -> float:
    return c.BALL_RADIUS if body == BALL else c.PLAYER_RADIUS


@inlined
def _floor_friction(x: float) -> float:
    return c.FRICTION if abs(x) > c.GOAL_FLOOR else c.PITCH_FRICTION


@inlined
def accelerate(match: Any, scene: Any, actions: Any) -> None:
    """Apply one tick of the players' actions, the kicks of the tick before, gravity and drag."""
    vel = scene.vel
    for player in range(PLAYERS):
        ahead, aside, turn = actions[player, 0], actions[player, 1], actions[player, 2]
        forward, right = (_FORWARD[ahead] if aside == 0 else 0.0), _RIGHT[aside]
        sin, cos = scene.heading[player, 0], scene.heading[player, 1]
        vel[player, 0] = (vel[player, 0] + forward * sin + right * cos) * c.PLAYER_DAMPING
        vel[player, 1] = -_PLAYER_FALL
        vel[player, 2] = (vel[player, 2] + forward * cos - right * sin) * c.PLAYER_DAMPING
        scene.heading[player, 0] = sin * _TURN_COS[turn] + cos * _TURN_SIN[turn]
        scene.heading[player, 1] = cos * _TURN_COS[turn] - sin * _TURN_SIN[turn]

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
def _add_contact(scene: Any, contacts: Any, first: int, second: int, normal: Any, gap: float) -> None:
    contact = contacts[scene.contact_count]
    scene.contact_count += 1
    scene.in_contact |= (1 << first) | (1 << second)
    on_floor = normal[1] > 0
    contact.first, contact.second = first, second
    contact.friction = _floor_friction(scene.pos[first, 0]) if on_floor else c.FRICTION
    contact.lever = 0.0 if first != BALL else c.BALL_RADIUS + (gap if second == WORLD else 0.0)
    prepare(contact, scene.vel, normal, gap, c.BALL_RESTITUTION if first == BALL and not on_floor else 0.0)


@inlined
def find_contacts(scene: Any, contacts: Any) -> None:
    """List the contacts: pairs of bodies, then boxes, then the floor under each body that touches something else."""
    pos = scene.pos
    scene.contact_count = scene.in_contact = scene.on_ball = 0
    scene.goal = c.WALL
    if abs(pos[BALL, 0]) > c.GOAL_LINE:
        scene.goal = c.BLUE_GOAL if pos[BALL, 0] < 0 else c.PURPLE_GOAL

    for first in range(1, BODIES):
        reach = _radius(first) + c.PLAYER_RADIUS
        for second in range(first):
            dx, dz = pos[first, 0] - pos[second, 0], pos[first, 1] - pos[second, 1]
            if dx * dx + dz * dz < (reach + c.CONTACT_GAP) ** 2:
                nx, nz, distance = unit(dx, dz)
                _add_contact(scene, contacts, first, second, (nx, 0.0, nz), distance - reach)
                if first == BALL:
                    scene.on_ball |= 1 << second

    for body in range(BODIES):
        x, z, reach = pos[body, 0], pos[body, 1], _radius(body) + c.CONTACT_GAP
        if clearance(x, z) < reach:
            quarter = np.uint64(2 * (x < 0) + (z < 0))
            for index in range(_QUARTERS.shape[1]):
                box = _QUARTERS[quarter, index]
                if max(beyond_box(box, x, z)) < reach:
                    distance, nx, nz = box_surface(box, x, z)
                    if distance < reach:
                        _add_contact(scene, contacts, body, WORLD, (nx, 0.0, nz), distance - _radius(body))
                        if body == BALL and box.tag != c.WALL:
                            scene.goal = int(box.tag)

    if scene.contact_count:
        for body in range(BODIES):
            if scene.in_contact >> body & 1:
                _add_contact(scene, contacts, body, WORLD, (0.0, 1.0, 0.0), _BALL_FLOOR_GAP if body == BALL else 0.0)


@inlined
def _slide(scene: Any, player: int) -> None:
    """Apply floor friction to a player who touches nothing else. It is the solver's result, in closed form."""
    vx, vz = scene.vel[player, 0], scene.vel[player, 2]
    speed = math.sqrt(vx * vx + vz * vz)
    kept = max(1 - _floor_friction(scene.pos[player, 0]) * _PLAYER_FALL / max(speed, 1e-12), 0.0)
    scene.vel[player, 0] = scene.move[player, 0] = vx * kept
    scene.vel[player, 2] = scene.move[player, 1] = vz * kept


@inlined
def _clamped(along: float, across: float, limit: float, ux: float, uz: float) -> tuple[float, float]:
    """Limit both components of a friction impulse, and turn it back from the frame of (ux, uz)."""
    return in_frame(ux, -uz, min(max(along, -limit), limit), min(max(across, -limit), limit))


@inlined
def _roll(match: Any, scene: Any) -> None:
    """Apply floor friction to a ball that touches nothing else. It is the solver's result, in closed form."""
    vx, vz, spin = scene.vel[BALL, 0], scene.vel[BALL, 2], match.ball_spin
    ux, uz, _ = unit(vx, vz)
    share = -1 / (1 + _ROLLING)
    along, across = in_frame(ux, uz, share * (vx + spin[2] * c.BALL_HEIGHT), share * (vz - spin[0] * c.BALL_HEIGHT))
    friction = _floor_friction(scene.pos[BALL, 0])
    dx, dz = _clamped(along, across, friction * (_BALL_FALL - PUSH_OUT * _BALL_FLOOR_GAP / TICK), ux, uz)
    scene.move[BALL, 0], scene.move[BALL, 1] = vx + dx, vz + dz
    dx, dz = _clamped(along, across, friction * _BALL_FALL, ux, uz)
    scene.vel[BALL, 0], scene.vel[BALL, 2] = vx + dx, vz + dz
    spin[2] += _ROLLING / c.BALL_HEIGHT * dx
    spin[0] -= _ROLLING / c.BALL_HEIGHT * dz


@inlined
def _stop_at_boxes(scene: Any, body: int) -> None:
    """Continuous collision: a fast move ends at the first box in its way."""
    x, z, radius = scene.pos[body, 0], scene.pos[body, 1], _radius(body)
    dx, dz, speed = unit(scene.move[body, 0], scene.move[body, 1])
    free, stop_x, stop_z = speed * TICK, 0.0, 0.0
    for index in range(len(BOXES)):
        box = BOXES[index]
        if max(beyond_box(box, x, z)) > radius + free or box_surface(box, x, z)[0] < radius + c.CONTACT_GAP:
            continue
        along, across = in_frame(box.axis_x, box.axis_z, x - box.x, z - box.z)
        d_along, d_across = in_frame(box.axis_x, box.axis_z, dx, dz)
        distance = ray_to_rounded_box(along, across, d_along, d_across, box.half_length, box.half_width, radius)
        if distance < free:
            _, nx, nz = box_surface(box, x + distance * dx, z + distance * dz)
            if -(dx * nx + dz * nz) * speed * TICK > _SWEPT_SHARE * (radius + min(box.half_length, box.half_width)):
                free, stop_x, stop_z = distance, nx, nz
    scene.move[body, 0], scene.move[body, 1] = dx * free / TICK, dz * free / TICK
    approach = min(scene.vel[body, 0] * stop_x + scene.vel[body, 2] * stop_z, 0.0)
    rebound = approach * (1 + c.BALL_RESTITUTION if body == BALL else 1.0)
    scene.vel[body, 0] -= rebound * stop_x
    scene.vel[body, 2] -= rebound * stop_z


@inlined
def move(match: Any, scene: Any, contacts: Any) -> None:
    """Resolve the contacts, and move every body by one tick."""
    if scene.contact_count:
        solve(contacts, scene.contact_count, scene.vel, match.ball_spin, scene.move)
    for player in range(PLAYERS):
        if not scene.in_contact >> player & 1:
            _slide(scene, player)
    if not scene.in_contact >> BALL & 1:
        _roll(match, scene)
    for body in range(BODIES):
        dx, dz = scene.move[body, 0] * TICK, scene.move[body, 1] * TICK
        fast = dx * dx + dz * dz > _SLOWEST_SWEPT**2
        if fast and clearance(scene.pos[body, 0] + dx, scene.pos[body, 1] + dz) < _radius(body):
            _stop_at_boxes(scene, body)
        scene.pos[body, 0] += scene.move[body, 0] * TICK
        scene.pos[body, 1] += scene.move[body, 1] * TICK


@inlined
def kick(match: Any, scene: Any, player: int, along_centres: bool) -> None:
    """Add this player's kick to `pending_kick`, which the next tick applies. Call it after `move`."""
    pos, moved = scene.pos, scene.move
    dx, dz = pos[BALL, 0] - pos[player, 0], pos[BALL, 1] - pos[player, 1]
    ball_dx, ball_dz = moved[BALL, 0] * TICK, moved[BALL, 1] * TICK
    nx, nz, _ = unit(dx - ball_dx + moved[player, 0] * TICK, dz - ball_dz + moved[player, 1] * TICK)
    if not along_centres:
        # From where the player is now to where the ball's surface was touched.
        nx, nz, _ = unit(dx - ball_dx - c.BALL_RADIUS * nx, dz - ball_dz - c.BALL_RADIUS * nz)
    match.pending_kick[0] += c.KICK_SPEED * nx
    match.pending_kick[1] += c.KICK_SPEED * nz
