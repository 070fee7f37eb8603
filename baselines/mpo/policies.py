"""MPO's networks, for branches of discrete choices and for Boxes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn.functional import softplus

from baselines.common import branches
from baselines.common.networks import StateValue, adam, head, trunk
from baselines.common.policies import FlatPolicy, from_unit_box
from baselines.mpo.losses import gaussian_log_probs

MIN_LOG_DUAL = -18.0


class BranchPolicy(FlatPolicy):
    """Q(s, a) is V(s) plus an advantage per branch, so one pass values every joint action."""

    stochastic = True

    def _build(
        self,
        learning_rate: float,
        share_trunk: bool = False,
        advantage_scale: float = 1.0,
        critic_inputs: int = 0,
        critic_arch: Sequence[int] = (128, 64),
    ) -> None:
        # Where advantages are tiny, an unscaled head would give little but the jitter of Adam's steps.
        self.advantage_scale = advantage_scale
        self.branches = branches.Branches(self.action_space)  # type: ignore[arg-type]
        self.action_size = self.branches.count
        self.seen = self.input_size - critic_inputs
        self.trunk = trunk(self.seen, self.net_arch, self.activation_fn)
        self.critic_trunk = None if share_trunk else trunk(self.seen, self.net_arch, self.activation_fn)
        self.logits = head(self.net_arch[-1], self.branches.total)
        self.advantages = head(self.net_arch[-1], self.branches.total)
        self.value = StateValue(self.net_arch[-1], critic_inputs, critic_arch)
        self.optimizer = adam(self.parameters(), learning_rate)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, V, and advantages that are yet to be centred."""
        hidden = self.trunk(inputs[:, : self.seen])
        of_critic = hidden if self.critic_trunk is None else self.critic_trunk(inputs[:, : self.seen])
        return (
            self.logits(hidden),
            self.value(inputs, of_critic)[:, 0],
            self.advantage_scale * self.advantages(of_critic),
        )

    def act(self, rows: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        log_probs = self.branches.log_probs(self.logits(self.trunk(rows[:, : self.seen])))
        actions = branches.draw(log_probs, deterministic)
        return actions, branches.chosen(log_probs, actions).sum(0)

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        return self.branches.env_actions(actions)

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.trunk, self.logits)]


class GaussianPolicy(FlatPolicy):
    """Acts in [-1, 1] without squashing. The env and the critic see clipped actions."""

    stochastic = False

    def _build(self, learning_rate: float, initial_std: float = 0.5) -> None:
        self.action_size = spaces.flatdim(self.action_space)
        self.std_scale = initial_std / math.log(2)
        self.trunk = trunk(self.input_size, self.net_arch, self.activation_fn)
        self.mean = head(self.net_arch[-1], self.action_size)
        self.spread = head(self.net_arch[-1], self.action_size)
        critic_trunk = trunk(self.input_size + self.action_size, self.net_arch, self.activation_fn)
        self.critic = nn.Sequential(critic_trunk, head(self.net_arch[-1], 1))
        self.optimizer = adam(self.parameters(), learning_rate)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(inputs)
        return self.mean(hidden), softplus(self.spread(hidden)) * self.std_scale + 1e-6

    def q_values(self, inputs: Tensor, actions: Tensor) -> Tensor:
        return self.critic(torch.cat([inputs, actions.clamp(-1, 1)], -1)).squeeze(-1)

    def act(self, rows: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        mean, std = self(self.inputs(rows))
        actions = mean if deterministic else mean + std * torch.randn_like(mean)
        return actions, gaussian_log_probs(actions, mean, std)

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        return from_unit_box(actions, self.action_space)  # type: ignore[arg-type]

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.trunk, self.mean)]


class Duals(nn.Module):
    """Temperatures and multipliers: each the softplus of a free parameter, with a fast optimizer of their own."""

    def __init__(self, learning_rate: float, device: torch.device, **initial: Any) -> None:
        super().__init__()
        starts = {name: torch.as_tensor(value, dtype=torch.float32, device=device) for name, value in initial.items()}
        self.free = nn.ParameterDict({name: start + (-(-start).expm1()).log() for name, start in starts.items()})
        self.optimizer = adam(self.parameters(), learning_rate)

    def __getitem__(self, name: str) -> Tensor:
        return softplus(self.free[name]) + 1e-8

    def step(self) -> None:
        self.optimizer.step()
        self.optimizer.zero_grad()
        for free in self.free.values():
            free.data.clamp_(min=MIN_LOG_DUAL)
