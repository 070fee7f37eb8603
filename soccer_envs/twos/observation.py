"""Unity's ray sensors."""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel, on_stack
from soccer_envs.compiled.stages import span
from soccer_envs.compiled.trig import in_frame, sincos
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BOXES, FLOATS_PER_RAY, FRAMES, PLAYERS, RAY_SLOTS, RAYS, TEAM_SIZE
from soccer_envs.twos.geometry import MISS, clearance_of_ends, ray_to_circle, ray_to_rounded_box
from soccer_envs.twos.state import ALL_RAYS, BLANK

# All rays of a match side by side in float32, so that each collider is one vectorized loop.
# `nearest` is the bits of a distance, the lowest three replaced by the collider. Positive floats sort like
# their bits, so one integer minimum keeps both, where a choice would compile to slow masked stores.
_RAYS = np.dtype(
    [(name, "f4", (ALL_RAYS,)) for name in ("x", "z", "dx", "dz")]
    + [("nearest", "i4", (ALL_RAYS,)), ("marks", "u4", (ALL_RAYS,))]
)
_COLLIDER_BITS = 7
# Rays are tested this many at a time. It divides ALL_RAYS.
_VECTOR = 8

# A ray is a sphere half a unit above the bodies' centres, so in the plane they are circles of these radii.
_PLAYER_CIRCLE = math.sqrt((c.PLAYER_RADIUS + c.RAY_RADIUS) ** 2 - 0.25)
_BALL_CIRCLE = math.sqrt((c.BALL_RADIUS + c.RAY_RADIUS) ** 2 - 0.25)
# A collider that a ray overlaps at its start is invisible. In Unity, a body at rest on a wall mostly counts.
_OVERLAP_SQUARED = np.float32((c.RAY_RADIUS + 1e-4) ** 2)
_RAY_RADIUS = np.float32(c.RAY_RADIUS)
_NEAR = np.float32(c.RAY_RADIUS + 0.01)
_RAY_LENGTH = np.float32(c.RAY_LENGTH)
_HALF_RAY = np.float32(c.RAY_LENGTH / 2)
_PER_RAY_LENGTH = np.float32(1 / c.RAY_LENGTH)
_ZERO = np.float32(0)
_BEARING_SIN, _BEARING_COS = np.sin(c.RAY_BEARINGS), np.cos(c.RAY_BEARINGS)

# Colliders are numbered: the boxes by their tags, the two teams, the ball, nothing.
_FIRST_TEAM, _THE_BALL, _NO_COLLIDER = 3, 5, 6
_TAGS_BY_TEAM = np.array(
    [
        [
            c.SEES_WALL,
            c.SEES_OWN_GOAL,
            c.SEES_OTHER_GOAL,
            c.SEES_TEAMMATE,
            c.SEES_OPPONENT,
            c.SEES_BALL,
            c.SEES_NOTHING,
        ],
        [
            c.SEES_WALL,
            c.SEES_OTHER_GOAL,
            c.SEES_OWN_GOAL,
            c.SEES_OPPONENT,
            c.SEES_TEAMMATE,
            c.SEES_BALL,
            c.SEES_NOTHING,
        ],
    ],
    np.uint8,
)

# A ray is too short to reach both ends of the pitch, and heads for one side wall. So the boxes
# come in pairs, of which each ray tests one.
_SIDE_WALLS = BOXES[BOXES["x"] == 0]
_EAST_BOXES, _WEST_BOXES = BOXES[BOXES["x"] > 0], BOXES[BOXES["x"] < 0]


@inlined
def _packed_hit(distance: Any, collider: Any) -> Any:
    """A distance and a collider as one int32, as `nearest` holds them."""
    return np.int32(np.float32(distance).view(np.int32) & ~_COLLIDER_BITS | collider)


@inlined
def _keep_nearer(rays: Any, index: int, distance: Any, collider: Any) -> None:
    rays.nearest[index] = min(rays.nearest[index], _packed_hit(distance, collider))


@inlined
def _cast_at_circle(rays: Any, x: Any, z: Any, radius: Any, collider: Any) -> None:
    for index in range(ALL_RAYS):
        from_x, from_z = rays.x[index] - x, rays.z[index] - z
        distance = ray_to_circle(from_x, from_z, rays.dx[index], rays.dz[index], radius)
        starts_outside = from_x * from_x + from_z * from_z > radius * radius
        _keep_nearer(rays, index, distance if starts_outside else MISS, collider)


@inlined
def _as_float32(box: Any) -> tuple[Any, ...]:
    place = np.float32(box.x), np.float32(box.z), np.float32(box.axis_x), np.float32(box.axis_z)
    return place + (np.float32(box.half_length), np.float32(box.half_width), np.int32(box.tag))


@inlined
def _cast_at_box(rays: Any, start: int, count: int, first_box: Any, second_box: Any, by_end: bool) -> None:
    """Test each ray against one of two boxes: by the end of the pitch that it reaches, or else by its side."""
    first, second = _as_float32(first_box), _as_float32(second_box)
    for offset in range(count):
        index = np.uint64(start + offset)
        towards = rays.x[index] + _HALF_RAY * rays.dx[index] if by_end else rays.dz[index]
        x, z, axis_x, axis_z, half_length, half_width, collider = first if towards > _ZERO else second
        along, across = in_frame(axis_x, axis_z, rays.x[index] - x, rays.z[index] - z)
        d_along, d_across = in_frame(axis_x, axis_z, rays.dx[index], rays.dz[index])
        distance = ray_to_rounded_box(along, across, d_along, d_across, half_length, half_width, _RAY_RADIUS)
        past_end, past_side = max(abs(along) - half_length, _ZERO), max(abs(across) - half_width, _ZERO)
        visible = past_end * past_end + past_side * past_side > _OVERLAP_SQUARED
        _keep_nearer(rays, index, distance if visible else MISS, collider)


@inlined
def _cast_at_ends(rays: Any, packed: Any) -> None:
    """Most rays stop short of the corners and the goals, so the others are copied to `packed` and tested there."""
    for index in range(ALL_RAYS):
        x, z, distance = rays.x[index], rays.z[index], np.int32(rays.nearest[index]).view(np.float32)
        # The space clear of the ends is convex, so a ray stays in it if it starts and stops there.
        at_stop = clearance_of_ends(x + distance * rays.dx[index], z + distance * rays.dz[index])
        rays.marks[index] = min(clearance_of_ends(x, z), at_stop) < _NEAR
    count = np.uint64(0)
    for index in range(ALL_RAYS):
        packed.marks[count] = index
        count += np.uint64(rays.marks[index])
    for place in range(count):
        index = packed.marks[place]
        packed.x[place], packed.z[place] = rays.x[index], rays.z[index]
        packed.dx[place], packed.dz[place], packed.nearest[place] = (
            rays.dx[index],
            rays.dz[index],
            rays.nearest[index],
        )
    for pair in range(len(_EAST_BOXES)):
        for start in range(0, np.int64(count), _VECTOR):
            _cast_at_box(packed, start, _VECTOR, _EAST_BOXES[pair], _WEST_BOXES[pair], True)
    for place in range(count):
        rays.nearest[packed.marks[place]] = packed.nearest[place]


@inlined
def _cast(match: Any, rays: Any, spare_rays: Any) -> None:
    """Cast every player's rays into the newest frame."""
    for player in range(PLAYERS):
        sin, cos = sincos(match.yaw[player])
        for ray in range(RAYS):
            index = player * RAYS + ray
            rays.x[index], rays.z[index] = match.pos[player, 0], match.pos[player, 1]
            rays.dx[index] = sin * _BEARING_COS[ray] + cos * _BEARING_SIN[ray]
            rays.dz[index] = cos * _BEARING_COS[ray] - sin * _BEARING_SIN[ray]
            rays.nearest[index] = _packed_hit(_RAY_LENGTH, _NO_COLLIDER)

    _cast_at_box(rays, 0, ALL_RAYS, _SIDE_WALLS[0], _SIDE_WALLS[1], False)
    for body in range(c.BODIES):
        if body == c.BALL:
            x, z, radius, collider = match.ball_pos[0], match.ball_pos[1], _BALL_CIRCLE, _THE_BALL
        else:
            x, z = match.pos[body, 0], match.pos[body, 1]
            radius, collider = _PLAYER_CIRCLE, _FIRST_TEAM + body // TEAM_SIZE
        _cast_at_circle(rays, np.float32(x), np.float32(z), np.float32(radius), np.int32(collider))
    _cast_at_ends(rays, spare_rays)

    for index in range(ALL_RAYS):
        distance = np.int32(rays.nearest[index] & ~_COLLIDER_BITS).view(np.float32)
        match.ray_fraction[FRAMES - 1, index] = distance * _PER_RAY_LENGTH
    for index in range(ALL_RAYS):
        match.ray_tag[FRAMES - 1, index] = _TAGS_BY_TEAM[
            index // (TEAM_SIZE * RAYS), rays.nearest[index] & _COLLIDER_BITS
        ]


@inlined
def shift_frames(match: Any) -> None:
    """Drop the oldest frame of rays, to make room for a new one."""
    for frame in range(FRAMES - 1):
        _copy(match.ray_tag[frame + 1], match.ray_tag[frame])
        _copy(match.ray_fraction[frame + 1], match.ray_fraction[frame])


@inlined
def _copy(source: Any, target: Any) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def _write(match: Any, obs: Any) -> None:
    """Write the stacked frames as Unity's observations: per ray, a one-hot tag and the hit's distance."""
    for player in range(PLAYERS):
        for index in range(c.OBSERVATION_SIZE):
            obs[player, index] = 0
        for frame in range(FRAMES):
            for ray in range(RAYS):
                start, index = np.uint64(RAY_SLOTS[frame, ray] * FLOATS_PER_RAY), player * RAYS + ray
                # A blank ray's flag falls on the fraction, which then clears it.
                obs[player, start + match.ray_tag[frame, index]] = 1
                obs[player, start + np.uint64(BLANK)] = match.ray_fraction[frame, index]


@kernel
def observe(start: int, stop: int, chosen: Any, matches: Any, obs: Any) -> None:
    """Cast the newest frame of the chosen matches, and write their observations."""
    rays = on_stack(2, _RAYS)
    for index in span(start, stop):
        if chosen[index]:
            _cast(matches[index], rays[0], rays[1])
            _write(matches[index], obs[index])
