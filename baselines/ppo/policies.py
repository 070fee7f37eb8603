"""An actor-critic policy for action branches, without the cost of a torch distribution per branch."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from baselines.common import branches
from baselines.common.networks import layer_widths, trunk


class Trunk(BaseFeaturesExtractor):
    """Layers that the actor and the critic share."""

    def __init__(self, observation_space: spaces.Box, net_arch: Sequence[int]) -> None:
        widths = layer_widths(net_arch)
        super().__init__(observation_space, widths[-1])
        self.layers = trunk(spaces.flatdim(observation_space), widths)

    def forward(self, obs: Tensor) -> Tensor:
        return self.layers(obs.flatten(1))


def shared_trunk(net_arch: Sequence[int] = (128, 128)) -> dict[str, Any]:
    """Keywords that give a policy of Stable-Baselines3 one ReLU trunk and a fused Adam."""
    return {
        "net_arch": [],
        "features_extractor_class": Trunk,
        "features_extractor_kwargs": {"net_arch": net_arch},
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }


class BranchActorCritic(ActorCriticPolicy):
    stochastic = True

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete | spaces.MultiDiscrete,
        lr_schedule: Schedule,
        net_arch: Sequence[int] = (128, 128),
        use_sde: bool = False,
    ) -> None:
        if not isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete) or use_sde:
            raise ValueError(f"this policy takes Discrete or MultiDiscrete actions, not {action_space}")
        super().__init__(observation_space, action_space, lr_schedule, **shared_trunk(net_arch))
        self.branches = branches.Branches(action_space)

    def _heads(self, obs: Any) -> tuple[Tensor, Tensor]:
        hidden = self.features_extractor(obs.float())
        return self.branches.log_probs(self.action_net(hidden)), self.value_net(hidden)

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._heads(obs)
        actions = branches.best(log_probs) if deterministic else branches.sample(log_probs)
        shaped = actions.reshape(-1, *self.action_space.shape or ())
        return shaped, values, branches.chosen(log_probs, actions).sum(0)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._heads(obs)
        taken = branches.chosen(log_probs, actions.view(len(obs), -1))
        return values, taken.sum(0), branches.entropy(log_probs)

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.features_extractor, self.action_net)]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        both_spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return {**both_spaces, "lr_schedule": self._dummy_schedule, **self.features_extractor_kwargs}
