"""Unity ML-Agents' soccer scenes. The RAY_ constants describe the rays of SoccerTwos with Unity's own sensors."""

from soccer_envs.twos.constants import GOAL_FLOOR, RAY_TAGS
from soccer_envs.twos.scene_game import SceneGame
from soccer_envs.twos.sensors import RayLayout

RAY_BEARINGS, RAY_SLOTS = RayLayout().bearings, RayLayout().slots

__all__ = ["GOAL_FLOOR", "RAY_BEARINGS", "RAY_SLOTS", "RAY_TAGS", "RayLayout", "SceneGame"]
