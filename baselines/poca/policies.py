"""An actor that teammates share, and a critic that attends to the whole team."""

import math
from typing import Any

import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn.functional import layer_norm, one_hot

from baselines.common.networks import adam, head, trunk
from baselines.ppo.policies import BranchActorCritic

HEADS = 4


class TeamCritic(nn.Module):
    """One network for the team's value and for each member's counterfactual baseline."""

    def __init__(self, inputs: int, branches: int, choices: int, width: int) -> None:
        super().__init__()
        if width % HEADS:
            raise ValueError(f"the first width in critic_arch must be a multiple of {HEADS}, not {width}")
        self.choices = choices
        self.observer = trunk(inputs, [width])
        self.actor = trunk(inputs + branches * choices, [width])
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attended = nn.Linear(width, width)
        self.body = trunk(width, [width])
        self.head = head(width + 1, 1)

    def forward(self, obs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, members, ...) to V (batch,), and the baselines (batch, members).

        A member's baseline sees what every other member did, and not its own action.
        """
        members = obs.shape[1]
        done = one_hot(actions.long(), self.choices).flatten(2).float()
        both = torch.cat([self.observer(obs), self.actor(torch.cat([obs, done], 2))], 1).transpose(0, 1)
        both = layer_norm(both, both.shape[-1:])
        # Pass 0 takes every member as an observer. Pass 1 + j takes only j so, and the rest as actors.
        own = torch.arange(members, device=obs.device)
        picks = torch.cat([own[None], own + members * (own[:, None] != own)]).flatten()
        embedded = both.index_select(0, picks).unflatten(0, (-1, members))
        projected = self.query_key_value(both).index_select(0, picks).unflatten(0, (-1, members))
        query, key, value = projected.unflatten(-1, (3, HEADS, -1)).unbind(-3)
        # A team is so small that broadcasting is quicker than batched matrix products.
        weights = ((query[:, :, None] * key[:, None]).sum(-1, keepdim=True) / math.sqrt(query.shape[-1])).softmax(2)
        mixed = embedded + self.attended((weights * value[:, None]).sum(2).flatten(-2))
        hidden = self.body(layer_norm(mixed, mixed.shape[-1:]).mean(1))
        values = self.head(nn.functional.pad(hidden, (0, 1), value=members))[..., 0]
        return values[0], values[1:].T


class POCAPolicy(BranchActorCritic):
    """Values come from `critic`, over whole teams, once a rollout is complete. Per player they are zero."""

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        del self.value
        self.critic = TeamCritic(
            self.features_dim, self.branches.count, self.branches.widest, self.sizes["critic_arch"][0]
        )
        self.optimizer = adam(self.parameters(), lr_schedule(1))

    def heads(self, obs: Any) -> tuple[Tensor, Tensor]:
        log_probs = self.branches.log_probs(self.action_net(self.trunk(self.extract_features(obs))))
        return log_probs, log_probs.new_zeros(len(obs), 1)
