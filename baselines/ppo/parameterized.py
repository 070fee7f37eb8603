"""An actor-critic policy for HFO's flat actions: it draws a kind, and Gaussian parameters."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeInt
from stable_baselines3.common.type_aliases import PyTorchObs
from torch import Tensor, nn
from torch.nn.functional import one_hot

from baselines.common import branches
from baselines.common.options import Positive
from baselines.common.policies import starting_std
from baselines.common.scaling import RunningScale
from baselines.ppo.policies import LeanActorCritic


class _Actor(nn.Module):
    """From rows of inputs to scores, and parameters if there are any."""

    def __init__(self, scale: nn.Module, features: nn.Module, layers: nn.Module, kinds: int) -> None:
        super().__init__()
        self.scale, self.features, self.layers, self.kinds = scale, features, layers, kinds

    def forward(self, inputs: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        row = self.layers(self.features(self.scale(inputs)))
        return row if row.shape[1] == self.kinds else (row[:, : self.kinds], row[:, self.kinds :])


class ParameterizedActorCritic(LeanActorCritic):
    """Only the parameters of the kind that was drawn count in an action's probability: the others have no effect.

    Inputs are standardised, except those that go to a features extractor. The critic sees the actor's inputs, and the
    last `critic_inputs` columns of the observation too.
    """

    # An exported policy plays its likeliest kind, and the mean parameters.
    stochastic = False
    default_net_arch = (128, 64)
    # (kinds, parameters): 1 where a kind reads a parameter.
    reads: Tensor

    def __init__(
        self,
        *args: Any,
        kinds: int,
        parameter_kinds: Sequence[int],
        initial_std: Positive | None = None,
        log_std_init: float | None = None,
        critic_inputs: NonNegativeInt = 0,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self.kinds, params = kinds, len(parameter_kinds)
        reads = one_hot(torch.tensor(parameter_kinds, dtype=torch.long), kinds).T.float()
        self.register_buffer("reads", reads, persistent=False)
        self.build_extractors(critic_inputs)
        self.scale = nn.Identity() if self.has_extractor else RunningScale(self.actor_inputs)
        self.critic_scale = RunningScale(critic_inputs) if critic_inputs else None
        self.actor = self.layers.mlp(self.features_dim, self.actor_widths, kinds + params)
        self.critic = self.layers.mlp(self.features_dim + critic_inputs, self.critic_widths, 1)
        std = starting_std(initial_std, log_std_init, default=0.3)
        self.log_std = nn.Parameter(torch.full((params,), math.log(std)))
        self.optimizer = self.make_optimizer(self.parameters())

    def adapt_inputs(self, obs: np.ndarray) -> None:
        """Fold a batch of observations into the statistics that standardise the inputs."""
        rows = self.flatten(obs)
        if isinstance(self.scale, RunningScale):
            self.scale.adapt(rows[:, : self.actor_inputs])
        if self.critic_scale is not None:
            self.critic_scale.adapt(rows[:, self.actor_inputs :])

    def heads(self, obs: PyTorchObs) -> tuple[Tensor, Tensor, Tensor]:
        """The kinds' log-probabilities, as one branch; the parameters' means; and V."""
        rows = self.flatten(obs)
        actor_features, critic_features = self.extract(self.scale(rows[:, : self.actor_inputs]))
        if self.critic_scale is not None:
            critic_features = torch.cat([critic_features, self.critic_scale(rows[:, self.actor_inputs :])], 1)
        row = self.actor(actor_features)
        log_probs = row.T[None, : self.kinds].contiguous().log_softmax(1)
        return log_probs, row[:, self.kinds :], self.critic(critic_features)

    def _log_prob(self, log_probs: Tensor, chosen: Tensor, noise: Tensor) -> Tensor:
        """Up to a constant. `chosen` is the kind as one-hot, and `noise` is in standard deviations."""
        params_cost = (0.5 * noise.square() + self.log_std) * (chosen @ self.reads)
        return (log_probs[0].T * chosen).sum(1) - params_cost.sum(1)

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, means, values = self.heads(obs)
        kinds = branches.draw(log_probs, deterministic)
        chosen = one_hot(kinds[:, 0], self.kinds).float()
        noise = torch.zeros_like(means) if deterministic else torch.randn_like(means)
        actions = torch.cat([chosen, means + noise * self.log_std.exp()], 1)
        return actions, values, self._log_prob(log_probs, chosen, noise)

    def evaluate_actions(self, obs: PyTorchObs, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, means, values = self.heads(obs)
        noise = (actions[:, self.kinds : self.kinds + means.shape[1]] - means) / self.log_std.exp()
        return values, self._log_prob(log_probs, actions[:, : self.kinds], noise), branches.entropy(log_probs)

    def actors(self) -> list[nn.Module]:
        return [_Actor(self.scale, self.actor_features, self.actor, self.kinds)]
