"""Unity ML-Agents' SoccerTwos."""

from soccer_envs.twos.constants import RAY_BEARINGS, RAY_SLOTS, RAY_TAGS

__all__ = ["RAY_BEARINGS", "RAY_SLOTS", "RAY_TAGS"]
