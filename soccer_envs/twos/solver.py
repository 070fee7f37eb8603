"""PhysX's contact solver, for spheres: sequential impulses in three dimensions, in two passes.

The first pass gives the velocity that moves a body, and the second the velocity that it keeps.
"""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined
from soccer_envs.twos.constants import BALL, BALL_INERTIA, BALL_MASS, PLAYER_MASS, TICK

SWEEPS = 12
SWEEPS_WITH_FRICTION = 3
BOUNCE_THRESHOLD = 2.0
PUSH_OUT = 0.8
# A sweep that changes no velocity by more than this would only be repeated.
SETTLED = 1e-3

# The other body of a contact with a box or the floor. It never moves.
WORLD = BALL + 1
# Unsigned, like the indices, which spares Numba's test for negative ones.
_BALL, _WORLD = np.uint32(BALL), np.uint32(WORLD)
_INVERSE_MASS = np.array([1 / PLAYER_MASS] * BALL + [1 / BALL_MASS, 0])

# Only `first` can be the ball, and `normal` points towards it.
CONTACT = np.dtype(
    [
        ("first", "u8"),
        ("second", "u8"),
        ("normal", "f8", (3,)),
        ("mass", "f8"),
        ("move_target", "f8"),
        ("keep_target", "f8"),
        ("impulse", "f8"),
        ("friction", "f8"),
        ("lever", "f8"),
        ("sliding_mass", "f8"),
        ("tangent", "f8", (2, 3)),
        ("tangent_impulse", "f8", (2,)),
    ],
    align=True,
)

Vector = tuple[float, float, float]


@inlined
def nth_body(index: int, players: int) -> Any:
    """The number of a body, counting the players and then the ball."""
    return np.uint64(index if index < players else BALL)


@inlined
def _dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _add_dot(start: float, late: Any, early: Any, scale: float) -> float:
    """`start + scale * _dot(late, early)`, ordered so that few operations wait for `late`, the newest result."""
    return start + late[0] * (early[0] * scale) + late[1] * (early[1] * scale) + late[2] * (early[2] * scale)


@inlined
def _cross(a: Any, b: Any) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _relative_velocity(contact: Any, vel: Any) -> Vector:
    a, b = contact.first, contact.second
    return vel[a, 0] - vel[b, 0], vel[a, 1] - vel[b, 1], vel[a, 2] - vel[b, 2]


@inlined
def prepare(contact: Any, vel: Any, normal: Vector, gap: float, restitution: float) -> None:
    """Work out the targets and friction axes of a contact whose bodies, friction and lever are set."""
    inverse_mass = _INVERSE_MASS[contact.first] + _INVERSE_MASS[contact.second]
    contact.mass = 1 / inverse_mass
    contact.sliding_mass = 1 / (inverse_mass + contact.lever**2 * (1 / BALL_INERTIA))
    contact.impulse = contact.tangent_impulse[0] = contact.tangent_impulse[1] = 0

    relative = _relative_velocity(contact, vel)
    approach = -_dot(relative, normal)
    if restitution > 0 and approach > BOUNCE_THRESHOLD and approach > gap * (1 / TICK):
        contact.move_target = contact.keep_target = restitution * approach
    else:
        contact.move_target = -PUSH_OUT / TICK * gap
        contact.keep_target = min(contact.move_target, 0.0)

    slide = relative[0] + approach * normal[0], relative[1] + approach * normal[1], relative[2] + approach * normal[2]
    if _dot(slide, slide) <= 1e-8:
        slide = (0.0, -normal[2], normal[1]) if abs(normal[0]) < math.sqrt(0.5) else (-normal[1], normal[0], 0.0)
    scale = 1 / math.sqrt(_dot(slide, slide))
    across = _cross(normal, slide)
    for axis in range(3):
        contact.normal[axis] = normal[axis]
        contact.tangent[0, axis] = slide[axis] * scale
        contact.tangent[1, axis] = across[axis] * scale


@inlined
def _apply_friction(contact: Any, row: int, relative: Vector, spin: Any) -> float:
    """Solve one friction axis of a contact, and return the change of its impulse."""
    slip = _dot(relative, contact.tangent[row])
    if contact.first == _BALL:
        arm = _cross(contact.tangent[row], contact.normal)
        slip += contact.lever * _dot(spin, arm)
    limit, before = contact.friction * contact.impulse, contact.tangent_impulse[row]
    contact.tangent_impulse[row] = held = min(max(before - slip * contact.sliding_mass, -limit), limit)
    if contact.first == _BALL:
        for axis in range(3):
            spin[axis] += (held - before) * contact.lever * (1 / BALL_INERTIA) * arm[axis]
    return held - before


@inlined
def _push(vel: Any, body: int, contact: Any, impulses: Vector, share: float) -> None:
    """Change a body's velocity by impulses along a contact's three axes. `share` is its signed inverse mass."""
    normal, tangent = contact.normal, contact.tangent
    for axis in range(3):
        axes = normal[axis], tangent[0, axis], tangent[1, axis]
        vel[body, axis] = _add_dot(vel[body, axis], impulses, axes, share)


@inlined
def _solve_contact(contact: Any, vel: Any, spin: Any, target: float, with_friction: bool) -> float:
    """Apply one iteration to one contact. Returns how much it changed a velocity."""
    # The three axes are at right angles, so none disturbs another, and one push serves for all.
    relative, before = _relative_velocity(contact, vel), contact.impulse
    contact.impulse = max(_add_dot(before + target * contact.mass, relative, contact.normal, -contact.mass), 0.0)
    pressed, along, across = contact.impulse - before, 0.0, 0.0
    if with_friction:
        along, across = _apply_friction(contact, 0, relative, spin), _apply_friction(contact, 1, relative, spin)
    first, second = contact.first, contact.second
    _push(vel, first, contact, (pressed, along, across), _INVERSE_MASS[first])
    if second != _WORLD:
        _push(vel, second, contact, (pressed, along, across), -_INVERSE_MASS[second])
    return max(abs(pressed), abs(along), abs(across)) * _INVERSE_MASS[first]


@inlined
def solve(contacts: Any, count: int, players: int, vel: Any, spin: Any, move: Any) -> None:
    """Leave the velocities that move the bodies in `move`, and those that they keep in `vel` and `spin`."""
    for phase, sweeps in enumerate((SWEEPS - SWEEPS_WITH_FRICTION, SWEEPS_WITH_FRICTION, SWEEPS)):
        if phase == 2:
            for index in range(players + 1):
                body = nth_body(index, players)
                move[body, 0], move[body, 1] = vel[body, 0], vel[body, 2]
        for _ in range(sweeps):
            largest = 0.0
            for index in range(count):
                contact = contacts[index]
                target = contact.keep_target if phase == 2 else contact.move_target
                largest = max(largest, _solve_contact(contact, vel, spin, target, phase > 0))
            if largest < SETTLED:
                break
