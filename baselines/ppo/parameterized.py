"""An actor-critic policy for HFO's flat actions: it draws a kind, and Gaussian parameters."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from baselines.common import branches
from baselines.common.networks import adam, head, trunk
from baselines.common.scaling import RunningScale
from baselines.ppo.policies import LeanActorCritic


class _Actor(nn.Module):
    def __init__(self, scale: RunningScale, layers: nn.Module, kinds: int) -> None:
        super().__init__()
        self.scale, self.layers, self.kinds = scale, layers, kinds

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        row = self.layers(self.scale(obs))
        return row[:, : self.kinds], row[:, self.kinds :]


class ParameterizedActorCritic(LeanActorCritic):
    """Only the parameters of the kind that was drawn count in an action's probability: the others have no effect."""

    # An exported policy plays its likeliest kind, and the mean parameters.
    stochastic = False
    reads: Tensor

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Box,
        lr_schedule: Schedule,
        kinds: int,
        parameter_kinds: Sequence[int],
        net_arch: Sequence[int] = (128, 64),
        initial_std: float = 0.3,
        use_sde: bool = False,
    ) -> None:
        sizes = {"kinds": kinds, "parameter_kinds": parameter_kinds, "net_arch": net_arch, "initial_std": initial_std}
        super().__init__(observation_space, action_space, lr_schedule, use_sde, **sizes)

    def _build(self, lr_schedule: Schedule) -> None:
        self.kinds, readers, widths, std = self.sizes.values()
        self.register_buffer("reads", one_hot(torch.tensor(readers), self.kinds).T.float(), persistent=False)
        self.scale = RunningScale(self.features_dim)
        self.actor, self.critic = (
            nn.Sequential(trunk(self.features_dim, widths), head(widths[-1], outputs))
            for outputs in (self.kinds + len(readers), 1)
        )
        self.log_std = nn.Parameter(torch.full((len(readers),), math.log(std)))
        self.optimizer = adam(self.parameters(), lr_schedule(1))

    def heads(self, obs: Any) -> tuple[Tensor, Tensor, Tensor]:
        """The kinds' log-probabilities, as one branch; the parameters' means; and V."""
        inputs = self.scale(self.extract_features(obs))
        row = self.actor(inputs)
        return row.T[None, : self.kinds].contiguous().log_softmax(1), row[:, self.kinds :], self.critic(inputs)

    def _log_prob(self, log_probs: Tensor, chosen: Tensor, noise: Tensor) -> Tensor:
        """`chosen` is one-hot, and `noise` is in standard deviations. A constant is left out."""
        of_params = (0.5 * noise.square() + self.log_std) * (chosen @ self.reads)
        return (log_probs[0].T * chosen).sum(1) - of_params.sum(1)

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, means, values = self.heads(obs)
        kinds = branches.draw(log_probs, deterministic)
        chosen = one_hot(kinds[:, 0], self.kinds).float()
        noise = torch.zeros_like(means) if deterministic else torch.randn_like(means)
        actions = torch.cat([chosen, means + noise * self.log_std.exp()], 1)
        silence = (0, spaces.flatdim(self.action_space) - actions.shape[1])
        return pad(actions, silence), values, self._log_prob(log_probs, chosen, noise)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, means, values = self.heads(obs)
        noise = (actions[:, self.kinds : self.kinds + means.shape[1]] - means) / self.log_std.exp()
        return values, self._log_prob(log_probs, actions[:, : self.kinds], noise), branches.entropy(log_probs)

    def actors(self) -> list[nn.Module]:
        return [_Actor(self.scale, self.actor, self.kinds)]
