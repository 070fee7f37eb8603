"""Points and rays against circles and boxes. The ray tests have no branches, so that loops over them vectorize."""

import math
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.trig import in_frame
from soccer_envs.twos.constants import CORNER_FACE, COS_30, HALF_WIDTH

# float32 literals keep a float32 caller in float32, and cost a float64 caller nothing.
MISS = np.float32(1e9)
_ZERO = np.float32(0)
_ONE = np.float32(1)
_TINY = np.float32(1e-12)
_HALF, _COS_30, _CORNER_FACE = np.array([0.5, COS_30, CORNER_FACE], np.float32)


@inlined
def clearance_of_ends(x: Any, z: Any, goal_mouth: Any) -> Any:
    """A lower bound on the distance from a point to the corner walls and the goals."""
    return min(_CORNER_FACE - _COS_30 * abs(x) - _HALF * abs(z), goal_mouth - abs(x))


@inlined
def clearance(x: float, z: float, goal_mouth: float) -> float:
    """A lower bound on the distance from a point to every box."""
    return min(HALF_WIDTH - abs(z), clearance_of_ends(x, z, goal_mouth))


@inlined
def beyond_box(box: Any, x: float, z: float) -> tuple[float, float]:
    """How far a point lies past the ends and past the sides of a box. Both are negative inside it."""
    along, across = in_frame(box.axis_x, box.axis_z, x - box.x, z - box.z)
    return abs(along) - box.half_length, abs(across) - box.half_width


@inlined
def box_surface(box: Any, x: float, z: float) -> tuple[float, float, float]:
    """The signed distance from a box to a point, and the direction out of the box there."""
    along, across = in_frame(box.axis_x, box.axis_z, x - box.x, z - box.z)
    past_end, past_side = beyond_box(box, x, z)
    if past_end > 0 and past_side > 0:
        distance = math.sqrt(past_end**2 + past_side**2)
        out_along, out_across = past_end / distance, past_side / distance
    else:
        distance = max(past_end, past_side)
        out_along, out_across = (1.0, 0.0) if past_end > past_side else (0.0, 1.0)
    normal = in_frame(box.axis_x, -box.axis_z, math.copysign(out_along, along), math.copysign(out_across, across))
    return distance, normal[0], normal[1]


@inlined
def ray_to_circle(x: Any, z: Any, dx: Any, dz: Any, radius: Any) -> Any:
    """How far a ray from (x, z), outside a circle at the origin, goes along the unit (dx, dz) to meet it."""
    ahead = -(x * dx + z * dz)
    aside = x * dz - z * dx
    inside = radius * radius - aside * aside
    distance = max(ahead - np.sqrt(max(inside, _ZERO)), _ZERO)
    return distance if (inside >= _ZERO) & (ahead > _ZERO) else MISS


@inlined
def ray_to_rounded_box(x: Any, z: Any, dx: Any, dz: Any, half_x: Any, half_z: Any, radius: Any) -> Any:
    """As `ray_to_circle`, for a box at the origin that is grown by `radius`."""
    # Mirrored so that the ray heads towards +x and +z.
    x, z = (x if dx >= _ZERO else -x), (z if dz >= _ZERO else -z)
    dx, dz = max(abs(dx), _TINY), max(abs(dz), _TINY)
    per_x, per_z = _ONE / dx, _ONE / dz
    reach_x, reach_z = half_x + radius, half_z + radius
    enters = max(max((-reach_x - x) * per_x, (-reach_z - z) * per_z), _ZERO)
    leaves = min((reach_x - x) * per_x, (reach_z - z) * per_z)
    entry_x, entry_z = x + enters * dx, z + enters * dz
    corner_x, corner_z = (half_x if entry_x > _ZERO else -half_x), (half_z if entry_z > _ZERO else -half_z)
    to_corner = ray_to_circle(x - corner_x, z - corner_z, dx, dz, radius)
    distance = to_corner if (abs(entry_x) > half_x) & (abs(entry_z) > half_z) else enters
    return distance if enters <= leaves else MISS
