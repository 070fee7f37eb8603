"""Unity's ray sensors."""

import math
from typing import Any, NamedTuple

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel, on_stack
from soccer_envs.compiled.stages import span
from soccer_envs.compiled.trig import in_frame, sincos
from soccer_envs.twos import constants as c
from soccer_envs.twos.geometry import MISS, clearance_of_ends, ray_to_circle, ray_to_rounded_box

# Rays are tested this many at a time, so a list of them is filled up to a multiple of it.
_VECTOR = 8
_COLLIDER_BITS = 7
_ONE_HOT = np.eye(_VECTOR, dtype=np.float32)
_F4, _I4, _U4 = map(np.dtype, ("f4", "i4", "u4"))


class Rays(NamedTuple):
    """The rays of a match side by side in float32, so that each collider is one vectorized loop.

    `nearest` is the bits of a distance, the lowest three replaced by the collider. Positive floats sort like
    their bits, so one integer minimum keeps both, where a choice would compile to slow masked stores.
    """

    x: Any
    z: Any
    dx: Any
    dz: Any
    nearest: Any
    marks: Any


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

# Colliders are numbered: the boxes by their tags, the two teams, the ball, nothing.
_FIRST_TEAM, _THE_BALL, _NO_COLLIDER = 3, 5, 6
_TAGS_BY_SIDE = np.array(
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
_SIDE_WALLS = c.BOXES[c.BOXES["x"] == 0]


@inlined
def _packed_hit(distance: Any, collider: Any) -> Any:
    """A distance and a collider as one int32, as `nearest` holds them."""
    return np.int32(np.float32(distance).view(np.int32) & ~_COLLIDER_BITS | collider)


@inlined
def _keep_nearer(rays: Any, index: int, distance: Any, collider: Any) -> None:
    rays.nearest[index] = min(rays.nearest[index], _packed_hit(distance, collider))


@inlined
def _cast_at_circle(rays: Any, x: Any, z: Any, radius: Any, collider: Any) -> None:
    for index in span(0, _filled_up(len(rays.x))):
        from_x, from_z = rays.x[index] - x, rays.z[index] - z
        distance = ray_to_circle(from_x, from_z, rays.dx[index], rays.dz[index], radius)
        starts_outside = from_x * from_x + from_z * from_z > radius * radius
        _keep_nearer(rays, index, distance if starts_outside else MISS, collider)


@inlined
def _as_float32(box: Any) -> tuple[Any, ...]:
    place = np.float32(box.x), np.float32(box.z), np.float32(box.axis_x), np.float32(box.axis_z)
    return place + (np.float32(box.half_length), np.float32(box.half_width), np.int32(box.tag))


@inlined
def _cast_at_box(rays: Any, count: int, first_box: Any, second_box: Any, by_end: bool) -> None:
    """Test each ray against one of two boxes: by the end of the pitch that it reaches, or else by its side."""
    first, second = _as_float32(first_box), _as_float32(second_box)
    for index in span(0, _filled_up(count)):
        towards = rays.x[index] + _HALF_RAY * rays.dx[index] if by_end else rays.dz[index]
        x, z, axis_x, axis_z, half_length, half_width, collider = first if towards > _ZERO else second
        along, across = in_frame(axis_x, axis_z, rays.x[index] - x, rays.z[index] - z)
        d_along, d_across = in_frame(axis_x, axis_z, rays.dx[index], rays.dz[index])
        distance = ray_to_rounded_box(along, across, d_along, d_across, half_length, half_width, _RAY_RADIUS)
        past_end, past_side = max(abs(along) - half_length, _ZERO), max(abs(across) - half_width, _ZERO)
        visible = past_end * past_end + past_side * past_side > _OVERLAP_SQUARED
        _keep_nearer(rays, index, distance if visible else MISS, collider)


@inlined
def _cast_at_ends(scene: Any, rays: Any, count: int, packed: Any) -> None:
    """Most rays stop short of the corners and the goals, so the others are copied to `packed` and tested there."""
    goal_mouth = np.float32(scene.goal_mouth)
    for index in span(0, _filled_up(len(rays.x))):
        x, z, distance = rays.x[index], rays.z[index], np.int32(rays.nearest[index]).view(np.float32)
        # The space clear of the ends is convex, so a ray stays in it if it starts and stops there.
        at_stop = clearance_of_ends(x + distance * rays.dx[index], z + distance * rays.dz[index], goal_mouth)
        rays.marks[index] = min(clearance_of_ends(x, z, goal_mouth), at_stop) < _NEAR
    marked = np.uint64(0)
    for index in span(0, count):
        packed.marks[marked] = index
        marked += np.uint64(rays.marks[index])
    for place in range(marked):
        index = packed.marks[place]
        packed.x[place], packed.z[place] = rays.x[index], rays.z[index]
        packed.dx[place], packed.dz[place] = rays.dx[index], rays.dz[index]
        packed.nearest[place] = rays.nearest[index]
    for pair in span(0, scene.boxes_per_end):
        _cast_at_box(packed, np.int64(marked), scene.east_boxes[pair], scene.west_boxes[pair], True)
    for place in range(marked):
        rays.nearest[packed.marks[place]] = packed.nearest[place]


@inlined
def _side_of(scene: Any, player: int) -> Any:
    return np.uint64(player >= scene.first_purple)


@inlined
def ray_count(scene: Any) -> int:
    """Of all players together, in one frame."""
    return np.int64(scene.first_ray[scene.players])  # type: ignore[return-value]


@inlined
def _filled_up(count: int) -> int:
    """The next multiple of `_VECTOR`. A loop that long needs no scalar remainder."""
    return (count + _VECTOR - 1) & -_VECTOR


@inlined
def _cast(scene: Any, match: Any, tags: Any, fractions: Any, rays: Any, spare_rays: Any) -> None:
    """Cast every player's rays into the newest frame."""
    count = ray_count(scene)
    for player in span(0, scene.players):
        (sin, cos), side, first = sincos(match.yaw[player]), _side_of(scene, player), scene.first_ray[player]
        for ray in range(scene.first_ray[player + np.uint64(1)] - first):
            rays.x[first + ray], rays.z[first + ray] = match.pos[player, 0], match.pos[player, 1]
            rays.dx[first + ray] = sin * scene.bearing_cos[side, ray] + cos * scene.bearing_sin[side, ray]
            rays.dz[first + ray] = cos * scene.bearing_cos[side, ray] - sin * scene.bearing_sin[side, ray]
    for index in span(0, _filled_up(len(rays.x))):
        rays.nearest[index] = _packed_hit(_RAY_LENGTH, _NO_COLLIDER)

    _cast_at_box(rays, count, _SIDE_WALLS[0], _SIDE_WALLS[1], False)
    for body in range(scene.players + 1):
        if body == scene.players:
            x, z, radius, collider = match.ball_pos[0], match.ball_pos[1], _BALL_CIRCLE, _THE_BALL
        else:
            x, z = match.pos[body, 0], match.pos[body, 1]
            radius, collider = _PLAYER_CIRCLE, _FIRST_TEAM + (body >= scene.first_purple)
        _cast_at_circle(rays, np.float32(x), np.float32(z), np.float32(radius), np.int32(collider))
    _cast_at_ends(scene, rays, count, spare_rays)

    newest, first_purple = np.uint64(len(tags) - count), scene.first_ray[scene.first_purple]
    for index in span(0, count):
        distance = np.int32(rays.nearest[index] & ~_COLLIDER_BITS).view(np.float32)
        fractions[newest + index] = distance * _PER_RAY_LENGTH
    for index in span(0, count):
        tags[newest + index] = _TAGS_BY_SIDE[np.uint64(index >= first_purple), rays.nearest[index] & _COLLIDER_BITS]


@inlined
def shift_frames(scene: Any, frames: Any) -> None:
    """Drop the oldest frame of a match's tags or fractions, to make room for a new one."""
    count = np.uint64(ray_count(scene))
    for index in span(0, len(frames) - ray_count(scene)):
        frames[index] = frames[index + count]


@inlined
def _write(scene: Any, tags: Any, fractions: Any, obs: Any) -> None:
    """Write the stacked frames as Unity's observations: per ray, a one-hot tag and the hit's distance."""
    for player in span(0, scene.players):
        side, first, row = _side_of(scene, player), scene.first_ray[player], obs[player]
        width, slots = scene.floats_per_ray[side], scene.slot_count[side]
        # A whole vector is the fastest to write. Where a ray has fewer floats, the next ray overwrites the rest.
        as_vectors = slots - np.uint64(width < _VECTOR)
        for slot in range(as_vectors):
            source = first + scene.slot_source[side, slot]
            _write_ray(row, slot * width, _VECTOR, scene.flag[side, tags[source]], width, fractions[source])
        for slot in range(as_vectors, slots):
            source = first + scene.slot_source[side, slot]
            _write_ray(row, slot * width, width, scene.flag[side, tags[source]], width, fractions[source])
        for index in span(slots * width, len(row)):
            row[index] = 0


@inlined
def _write_ray(row: Any, start: int, count: int, flag: int, width: int, fraction: Any) -> None:
    for index in span(0, count):
        row[start + index] = _ONE_HOT[flag, index]
    row[start + width - np.uint64(1)] = fraction


@kernel
def observe(start: int, stop: int, chosen: Any, tables: Any, matches: Any, tags: Any, fractions: Any, obs: Any) -> None:
    """Cast the newest frame of the chosen matches, and write their observations.

    `tags` and `fractions` have a row per match, with all its rays frame by frame.
    """
    scene = tables[0]
    size = _filled_up(ray_count(scene))
    # Each on its own, so that the compiler knows that they do not overlap. A helper cannot make them, since
    # they would go when it returns.
    rays = Rays(
        on_stack(size, _F4),
        on_stack(size, _F4),
        on_stack(size, _F4),
        on_stack(size, _F4),
        on_stack(size, _I4),
        on_stack(size, _U4),
    )
    spare = Rays(
        on_stack(size, _F4),
        on_stack(size, _F4),
        on_stack(size, _F4),
        on_stack(size, _F4),
        on_stack(size, _I4),
        on_stack(size, _U4),
    )
    for index in span(start, stop):
        if chosen[index]:
            _cast(scene, matches[index], tags[index], fractions[index], rays, spare)
            _write(scene, tags[index], fractions[index], obs[index])
