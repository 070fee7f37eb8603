"""The names and bounds of the features. `low_features` and `high_features` fill them in this order."""

import numpy as np
from gymnasium import spaces

from soccer_envs.hfo import constants as c

LANDMARKS = {
    "goal_centre": (c.HALF_LENGTH, 0),
    "top_post": (c.HALF_LENGTH, -c.GOAL_HALF_WIDTH),
    "bottom_post": (c.HALF_LENGTH, c.GOAL_HALF_WIDTH),
    "penalty_centre": (c.PENALTY_LINE, 0),
    "penalty_top": (c.PENALTY_LINE, -c.PENALTY_HALF_WIDTH),
    "penalty_bottom": (c.PENALTY_LINE, c.PENALTY_HALF_WIDTH),
    "centre_spot": (0, 0),
    "top_left_corner": (0, -c.HALF_WIDTH),
    "top_right_corner": (c.HALF_LENGTH, -c.HALF_WIDTH),
    "bottom_right_corner": (c.HALF_LENGTH, c.HALF_WIDTH),
    "bottom_left_corner": (0, c.HALF_WIDTH),
}
MISSING = -2.0
KICKABLE = {"low": 12, "high": 5}
# High-level positions run from -1 to 1 over these ranges, in an attacker's frame.
X_RANGE = (-0.1 * c.HALF_LENGTH, 1.1 * c.HALF_LENGTH)
Y_RANGE = (-1.1 * c.HALF_WIDTH, 1.1 * c.HALF_WIDTH)
X_MIDDLE, X_SCALE, Y_SCALE = (X_RANGE[0] + X_RANGE[1]) / 2, (X_RANGE[1] - X_RANGE[0]) / 2, Y_RANGE[1]


def _angle(name: str) -> list[str]:
    return [f"{name}_sin", f"{name}_cos"]


def _landmark(name: str) -> list[str]:
    return [*_angle(name), f"{name}_proximity"]


def feature_names(features: str, teammates: int, opponents: int) -> list[str]:
    """A name per index. Other players are counted from the nearest."""
    mates = [f"teammate_{rank}" for rank in range(teammates)]
    others = [*mates, *(f"opponent_{rank}" for rank in range(opponents))]
    if features == "high":
        names = ["x", "y", "body", "ball_x", "ball_y", "kickable", "goal_distance", "goal_direction"]
        names += ["goal_opening", "opponent_distance"]
        names += [f"{mate}_{what}" for what in ("goal_opening", "opponent_distance", "pass_opening") for mate in mates]
        names += [f"{other}_{what}" for other in others for what in ("x", "y", "number")]
        return [*names, "last_action_accepted", "stamina"]
    names = ["position_valid", "velocity_valid", *_angle("velocity"), "speed", *_angle("body"), "stamina", "frozen"]
    names += ["hit_ball", "hit_player", "hit_post", "kickable"]
    names += [name for landmark in LANDMARKS for name in _landmark(landmark)]
    names += [f"{line}_line_proximity" for line in ("left", "right", "top", "bottom")]
    names += ["ball_position_valid", *_landmark("ball"), "ball_velocity_valid", "ball_speed", *_angle("ball_velocity")]
    for other in others:
        names += [*_landmark(other), *_angle(f"{other}_body"), f"{other}_speed", *_angle(f"{other}_velocity")]
    return [*names, *(f"{other}_number" for other in others), "last_action_accepted"]


def feature_space(features: str, teammates: int, opponents: int) -> spaces.Box:
    names = feature_names(features, teammates, opponents)
    if features == "low":
        return spaces.Box(-1, 1, (len(names),), np.float32)
    high = np.array([c.MAX_DEFENDERS if name.endswith("_number") else 1 for name in names], np.float32)
    return spaces.Box(np.full_like(high, MISSING), high)
