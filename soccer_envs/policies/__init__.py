"""Players: built-in ones, and networks in ONNX files."""

from soccer_envs.policies.load import Player, load_policy
from soccer_envs.policies.metadata import policy_metadata
from soccer_envs.policies.policy import Policy

__all__ = ["Player", "Policy", "load_policy", "policy_metadata"]
