"""What a wrapper of a run must do."""

from abc import abstractmethod
from typing import Any

from stable_baselines3.common.vec_env import VecEnvWrapper

from baselines.common.actors import Actor


class PolicyWrapper(VecEnvWrapper):
    """A VecEnv wrapper whose work a policy can do by itself, so that it plays the unwrapped game.

    A run makes it with the VecEnv as its only argument.
    """

    def policy_kwargs(self) -> dict[str, Any]:
        """What the algorithm's policy must be told about this wrapper."""
        return {}

    @abstractmethod
    def wrap_actor(self, actor: Actor) -> Actor:
        """From an actor that plays in this wrapper, to one that plays in the VecEnv inside it."""
