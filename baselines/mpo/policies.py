"""MPO's networks, for branches of discrete choices and for Boxes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn.functional import softplus

from baselines.common import branches
from baselines.common.categorical import CategoricalPolicy
from baselines.common.networks import DEFAULT_CRITIC_ARCH, StateValue, adam
from baselines.common.options import Positive
from baselines.common.policies import FlatPolicy, from_unit_box, starting_std
from baselines.mpo.losses import gaussian_log_probs

MIN_LOG_DUAL = -18.0


class BranchPolicy(CategoricalPolicy):
    """Q(s, a) is V(s) plus an advantage per branch, so one pass values every joint action."""

    def __init__(
        self,
        *args: Any,
        share_trunk: bool = False,
        advantage_scale: Positive = 1.0,
        critic_arch: Sequence[int] = DEFAULT_CRITIC_ARCH,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        if share_trunk and not self.share_features_extractor:
            raise ValueError("share_features_extractor=False needs share_trunk=False")
        if share_trunk and isinstance(self.net_arch, Mapping) and not self.critic_inputs:
            raise ValueError("with share_trunk, the critic has no layers for a dict net_arch to give: pass a list")
        # Where advantages are tiny, an unscaled head would give little but the jitter of Adam's steps.
        self.advantage_scale = advantage_scale
        self.valued_actions = self.branches
        self.critic_trunk = None if share_trunk else self.layers.trunk(self.features_dim, self.critic_widths)
        critic_width = (self.trunk if self.critic_trunk is None else self.critic_trunk).width
        self.logits = self.layers.linear(self.trunk.width, self.branches.total)
        self.advantages = self.layers.linear(critic_width, self.branches.total)
        value_widths = self.value_widths(critic_arch, has_own_layers=self.critic_inputs > 0)
        self.value = StateValue(self.layers, critic_width, self.critic_inputs, value_widths)
        self.optimizer = self.make_optimizer(self.parameters())

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, V, and advantages that are yet to be centred."""
        actor_features, critic_features = self.extract(inputs)
        hidden = self.trunk(actor_features)
        critic_hidden = hidden if self.critic_trunk is None else self.critic_trunk(critic_features)
        return (
            self.logits(hidden),
            self.value(inputs, critic_hidden)[:, 0],
            self.advantage_scale * self.advantages(critic_hidden),
        )


class JointPolicy(CategoricalPolicy):
    """A critic of its own gives V and an advantage for every joint action, such as turning while running.

    It sees the last `critic_inputs` columns, if there are any. Its layers are normalised, which keeps it sound when
    each step is replayed many times.
    """

    def __init__(
        self,
        *args: Any,
        advantage_scale: Positive = 1.0,
        critic_arch: Sequence[int] = DEFAULT_CRITIC_ARCH,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        self.advantage_scale = advantage_scale
        self.valued_actions = branches.JointActions(self.branches)
        self.logits = self.layers.linear(self.trunk.width, self.branches.total)
        widths = self.value_widths(critic_arch, has_own_layers=True)
        self.critic_trunk = self.layers.trunk(self.critic_inputs or self.features_dim, widths, layer_norm=True)
        self.value = self.layers.linear(self.critic_trunk.width, 1)
        self.advantages = self.layers.linear(self.critic_trunk.width, self.valued_actions.total)
        self.optimizer = self.make_optimizer(self.parameters())

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, V, and advantages that are yet to be centred."""
        actor_features, critic_features = self.extract(inputs)
        hidden = self.critic_trunk(inputs[:, -self.critic_inputs :] if self.critic_inputs else critic_features)
        logits = self.logits(self.trunk(actor_features))
        return logits, self.value(hidden)[:, 0], self.advantage_scale * self.advantages(hidden)


class GaussianPolicy(FlatPolicy):
    """Acts in [-1, 1] without squashing. The env and the critic see clipped actions."""

    stochastic = False

    def __init__(
        self, *args: Any, initial_std: Positive | None = None, log_std_init: float | None = None, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self.action_size = spaces.flatdim(self.action_space)
        self.std_scale = starting_std(initial_std, log_std_init, default=0.5) / math.log(2)
        self.build_extractors()
        self.trunk = self.layers.trunk(self.features_dim, self.actor_widths)
        self.mean = self.layers.linear(self.trunk.width, self.action_size)
        self.spread = self.layers.linear(self.trunk.width, self.action_size)
        self.critic = self.layers.mlp(self.features_dim + self.action_size, self.critic_widths, 1)
        self.optimizer = self.make_optimizer(self.parameters())

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the standard deviation."""
        hidden = self.trunk(self.extract_for_actor(inputs))
        return self.mean(hidden), softplus(self.spread(hidden)) * self.std_scale + 1e-6

    def q_values(self, inputs: Tensor, actions: Tensor) -> Tensor:
        """Q (batch,) of actions (batch, size), or Q (batch, samples) of actions (batch, samples, size)."""
        features = (self.extract_for_actor if self.critic_features is None else self.critic_features)(inputs)
        if actions.ndim == 3:
            features = features[:, None].expand(-1, actions.shape[1], -1)
        return self.critic(torch.cat([features, actions.clamp(-1, 1)], -1)).squeeze(-1)

    def act(self, rows: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        mean, std = self(self.inputs(rows))
        actions = mean if deterministic else mean + std * torch.randn_like(mean)
        return actions, gaussian_log_probs(actions, mean, std)

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        return from_unit_box(actions, self.action_space)  # type: ignore[arg-type]

    def actors(self) -> list[nn.Module]:
        return [self.after_extractor(self.trunk, self.mean)]


class Duals(nn.Module):
    """Temperatures and multipliers: each the softplus of a free parameter, with a fast optimizer of their own."""

    def __init__(self, learning_rate: float, device: torch.device, **initial: float | Tensor) -> None:
        super().__init__()
        starts = {name: torch.as_tensor(value, dtype=torch.float32, device=device) for name, value in initial.items()}
        self.free = nn.ParameterDict({name: _inverse_softplus(start) for name, start in starts.items()})
        self.optimizer = adam(self.parameters(), learning_rate)

    def __getitem__(self, name: str) -> Tensor:
        return softplus(self.free[name]) + 1e-8

    def step(self) -> None:
        self.optimizer.step()
        self.optimizer.zero_grad()
        for free in self.free.values():
            free.data.clamp_(min=MIN_LOG_DUAL)


def _inverse_softplus(value: Tensor) -> Tensor:
    return value + torch.log(-torch.expm1(-value))
