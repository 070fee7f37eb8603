"""An actor-critic policy for action branches, without the cost of a torch distribution per branch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from baselines.common import branches
from baselines.common.networks import StateValue, adam, head, layer_widths, trunk


class LeanActorCritic(ActorCriticPolicy):
    """A policy that builds its own networks from `sizes`, and whose `heads` end with V."""

    def __init__(
        self, observation_space: Any, action_space: Any, lr_schedule: Schedule, use_sde: bool, **sizes: Any
    ) -> None:
        if use_sde:
            raise ValueError("this policy has no state-dependent exploration")
        self.sizes = {**sizes, "net_arch": layer_widths(sizes["net_arch"])}
        super().__init__(observation_space, action_space, lr_schedule)

    @abstractmethod
    def heads(self, obs: Any) -> tuple[Tensor, ...]: ...

    def predict_values(self, obs: Any) -> Tensor:
        return self.heads(obs)[-1]

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self(observation, deterministic)[0]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        both_spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        return {**both_spaces, "lr_schedule": self._dummy_schedule, **self.sizes}


class BranchActorCritic(LeanActorCritic):
    """One trunk under both heads. With `critic_inputs`, V has its own layers over that many last inputs instead."""

    stochastic = True

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete | spaces.MultiDiscrete,
        lr_schedule: Schedule,
        net_arch: Sequence[int] = (128, 128),
        critic_inputs: int = 0,
        critic_arch: Sequence[int] = (128, 64),
        use_sde: bool = False,
    ) -> None:
        if not isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete):
            raise ValueError(f"this policy takes Discrete or MultiDiscrete actions, not {action_space}")
        sizes = {"net_arch": net_arch, "critic_inputs": critic_inputs, "critic_arch": critic_arch}
        super().__init__(observation_space, action_space, lr_schedule, use_sde, **sizes)

    def _build(self, lr_schedule: Schedule) -> None:
        widths, critic_inputs = self.sizes["net_arch"], self.sizes["critic_inputs"]
        self.branches = branches.Branches(self.action_space)  # type: ignore[arg-type]
        self.seen = self.features_dim - critic_inputs
        self.trunk = trunk(self.seen, widths)
        self.action_net = head(widths[-1], self.branches.total)
        self.value = StateValue(widths[-1], critic_inputs, self.sizes["critic_arch"])
        self.optimizer = adam(self.parameters(), lr_schedule(1))

    def heads(self, obs: Any) -> tuple[Tensor, Tensor]:
        rows = self.extract_features(obs)
        hidden = self.trunk(rows[:, : self.seen])  # type: ignore[call-overload]
        return self.branches.log_probs(self.action_net(hidden)), self.value(rows, hidden)

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.heads(obs)
        actions = branches.draw(log_probs, deterministic)
        shaped = actions.reshape(-1, *self.action_space.shape or ())
        return shaped, values, branches.chosen(log_probs, actions).sum(0)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.heads(obs)
        taken = branches.chosen(log_probs, actions.view(len(obs), -1))
        return values, taken.sum(0), branches.entropy(log_probs)

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.trunk, self.action_net)]
