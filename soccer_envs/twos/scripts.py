"""Built-in players. They see what any policy sees: the frames of their rays."""

import math
from typing import Any, NamedTuple

import numpy as np

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.twos import constants as c
from soccer_envs.twos.sensors import ABSENT, RayLayout

NONE = 0
FORWARD, BACKWARD = 1, 2
STEP_RIGHT, STEP_LEFT = 1, 2
TURN_LEFT, TURN_RIGHT = 1, 2

# Found by a search in matches of this script against itself and against random play. Angles are in radians.
_TOO_WIDE = 1.05
_WORTH_A_SIDESTEP, _SIDESTEP_BEARING = 0.35, 0.21
_AIM_OFFSET = 0.25
_AIM_SLACK, _SIDESTEP_SLACK, _SEARCH_SLACK = 0.08, 0.27, 0.16
# The distance from its own goal at which a player stops backing up.
_BACKED_UP = 2.2


class _Rays(NamedTuple):
    """A `RayLayout`, as compiled code takes it."""

    slots: np.ndarray
    flags: np.ndarray
    sin: np.ndarray
    cos: np.ndarray
    floats_per_ray: int


@inlined
def _sighting(rays: Any, obs: Any, frame: int, tag: int) -> tuple[bool, float, float]:
    """Whether any ray met `tag`, and the mean of those points: to the right, and ahead."""
    count, right, ahead, flag = 0, 0.0, 0.0, rays.flags[tag]
    for ray in range(0 if flag == ABSENT else len(rays.sin)):
        start = rays.slots[frame, ray] * rays.floats_per_ray
        if start >= 0 and obs[start + flag] > 0.5:
            distance = obs[start + rays.floats_per_ray - 1] * c.RAY_LENGTH + 1
            count, right, ahead = count + 1, right + distance * rays.sin[ray], ahead + distance * rays.cos[ray]
    return count > 0, right / max(count, 1), ahead / max(count, 1)


@inlined
def _last_sighting(rays: Any, obs: Any, tag: int) -> tuple[bool, float, float]:
    """`_sighting` in the newest frame that shows `tag`."""
    for frame in range(len(rays.slots) - 1, 0, -1):
        sighting = _sighting(rays, obs, frame, tag)
        if sighting[0]:
            return sighting
    return _sighting(rays, obs, 0, tag)


@inlined
def _attack_bearing(rays: Any, obs: Any) -> float:
    """Which way the ball should go: towards the other goal, else away from ours, else straight on."""
    seen, right, ahead = _last_sighting(rays, obs, c.SEES_OTHER_GOAL)
    if seen:
        return math.atan2(right, ahead)
    seen, right, ahead = _last_sighting(rays, obs, c.SEES_OWN_GOAL)
    return math.atan2(-right, -ahead) if seen else 0.0


@inlined
def _turn_to(bearing: float, slack: float) -> int:
    return NONE if abs(bearing) < slack else TURN_RIGHT if bearing > 0 else TURN_LEFT


@inlined
def _play(rays: Any, obs: Any) -> tuple[int, int, int]:
    """The choices of the three branches: run, sidestep and turn."""
    attack = _attack_bearing(rays, obs)
    seen, right, ahead = _last_sighting(rays, obs, c.SEES_BALL)
    if not seen or ahead < 0:
        # Turning is slow and running is quick, so a ball out of sight is found by backing towards our goal.
        sees_goal, goal_right, goal_ahead = _sighting(rays, obs, len(rays.slots) - 1, c.SEES_OWN_GOAL)
        backed_up = sees_goal and goal_right**2 + goal_ahead**2 < _BACKED_UP**2
        return FORWARD if backed_up else BACKWARD, NONE, _turn_to(attack, _SEARCH_SLACK)
    bearing = math.atan2(right, ahead)
    if abs(bearing) > _TOO_WIDE:
        return BACKWARD, NONE, _turn_to(bearing, 0.0)
    if abs(right) > _WORTH_A_SIDESTEP and abs(bearing) > _SIDESTEP_BEARING:
        return FORWARD, STEP_RIGHT if right > 0 else STEP_LEFT, _turn_to(bearing, _SIDESTEP_SLACK)
    # Hit the side of the ball that sends it towards the goal.
    return FORWARD, NONE, _turn_to(math.atan2(right - _AIM_OFFSET * math.sin(attack), ahead), _AIM_SLACK)


@kernel
def _play_rows(slots: Any, flags: Any, sin: Any, cos: Any, floats_per_ray: int, features: Any, choices: Any) -> None:
    rays = _Rays(slots, flags, sin, cos, floats_per_ray)
    for row in range(len(features)):
        choices[row, 0], choices[row, 1], choices[row, 2] = _play(rays, features[row])


def still(features: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((len(features), 3), np.int64), features[:, :0]


class Scripted:
    """Runs at the ball, and hits the side of it that sends it towards the goal."""

    def __init__(self, layout: RayLayout) -> None:
        bearings = layout.bearings
        self._rays = _Rays(layout.slots, layout.flags, np.sin(bearings), np.cos(bearings), layout.floats_per_ray)

    def __call__(self, features: np.ndarray, mask: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        choices, params = still(features, mask)
        _play_rows(*self._rays, features, choices)
        return choices, params
