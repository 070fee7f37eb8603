"""The base of the off-policy algorithms' policies: any observation space, flattened once."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import get_flattened_obs_dim, preprocess_obs
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from baselines.common.networks import layer_widths


class FlatPolicy(BasePolicy):
    """Networks see flat rows. Of HFO's `Dict(features, messages, heard)` they see `features`, which comes first."""

    # Whether the scores of `actors` are logits to sample from.
    stochastic: bool
    # The width of an action in the replay buffer.
    action_size: int

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        net_arch: Sequence[int] = (128, 128),
        activation_fn: type[nn.Module] = nn.ReLU,
        **network_options: Any,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.net_arch = layer_widths(net_arch)
        if not callable(activation_fn):
            raise TypeError(f"activation_fn must be a class such as torch.nn.Tanh, not {activation_fn!r}")
        self.activation_fn = activation_fn
        self.network_options = network_options
        self.obs_size = self.input_size = get_flattened_obs_dim(observation_space)
        self.obs_keys: list[str] = []
        if isinstance(observation_space, spaces.Dict):
            self.obs_keys = sorted(observation_space, key=lambda key: key != "features")
            if {"features", "messages"} <= set(self.obs_keys):
                self.input_size = get_flattened_obs_dim(observation_space["features"])
        self._build(lr_schedule(1.0), **network_options)

    @abstractmethod
    def _build(self, learning_rate: float, *args: Any, **kwargs: Any) -> None:
        """Make the networks and their optimizers."""

    @abstractmethod
    def act(self, rows: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        """Actions as the replay buffer stores them, and their log-probabilities (zeros if there are none)."""

    @abstractmethod
    def env_actions(self, actions: np.ndarray) -> Any:
        """Stored actions as a VecEnv takes them."""

    @abstractmethod
    def actors(self) -> list[nn.Module]:
        """Per learner, the network from rows of inputs to `scores`, or to `scores` and `params`."""

    def flatten(self, obs: Any) -> Tensor:
        def flat(values: Any, space: spaces.Space) -> Tensor:
            tensor = torch.as_tensor(values, device=self.device)
            return preprocess_obs(tensor, space).reshape(len(tensor), -1)  # type: ignore[union-attr]

        if not self.obs_keys:
            return flat(obs, self.observation_space)
        return torch.cat([flat(obs[key], self.observation_space[key]) for key in self.obs_keys], 1)  # type: ignore[index]

    def inputs(self, rows: Tensor) -> Tensor:
        return rows[:, : self.input_size]

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> Tensor:
        return self.act(self.flatten(observation), deterministic)[0]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        obs, vectorized = self.obs_to_tensor(observation)
        with torch.no_grad():
            actions = self.env_actions(self._predict(obs, deterministic).cpu().numpy())
        return (actions if vectorized else actions[0]), state

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces_and_rate = {"observation_space": self.observation_space, "action_space": self.action_space}
        layers = {"net_arch": self.net_arch, "activation_fn": self.activation_fn}
        return {**spaces_and_rate, "lr_schedule": self._dummy_schedule, **layers, **self.network_options}


def from_unit_box(actions: np.ndarray, space: spaces.Box) -> np.ndarray:
    """Rows in [-1, 1], clipped and mapped onto a Box."""
    shares = (actions.clip(-1, 1).reshape(-1, *space.shape) + 1) / 2
    return (space.low + shares * (space.high - space.low)).clip(space.low, space.high).astype(space.dtype)
