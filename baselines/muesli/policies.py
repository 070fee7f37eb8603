"""Muesli's networks: an actor, a value, and a model of what follows each action."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from baselines.common import branches
from baselines.common.categorical import CategoricalPolicy
from baselines.common.networks import DEFAULT_CRITIC_ARCH, Layers


class LatentModel(nn.Module):
    """Steps a hidden state forward by an action: h ← h + W relu(U h + e(action)). Linear heads read the results."""

    def __init__(self, layers: Layers, width: int, hidden: int, logits: int) -> None:
        super().__init__()
        self.from_state = layers.linear(width, hidden, gain=1)
        # An action is the sum of its branches' choices.
        self.from_choices = nn.Parameter(0.2 * torch.randn(logits, hidden))
        self.change = layers.linear(hidden, width, gain=0.1)
        self.reward = layers.linear(hidden, 1)
        self.value = layers.linear(width, 1)
        self.logits = layers.linear(width, logits)

    def forward(self, state: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """The next hidden state and the reward. `choices` (batch, logits) has a 1 for each branch's choice."""
        hidden = torch.addmm(self.from_state(state), choices, self.from_choices).relu_()
        return state + self.change(hidden), self.reward(hidden)[:, 0]

    def q_values(self, state: Tensor, every_action: Tensor, gamma: float) -> Tensor:
        """Reward + γ value after one step, as (batch, actions), for each row of `every_action` as `choices`.

        The value is linear in the next state, so that is never made, and many actions cost little more than one.
        """
        hidden = (self.from_state(state)[:, None] + every_action @ self.from_choices).relu_()
        weights = self.reward.weight[0] + gamma * self.value.weight[0] @ self.change.weight
        return hidden @ weights + self.reward.bias + gamma * self.value(state + self.change.bias)


class MuesliPolicy(CategoricalPolicy):
    """The value and the model start from the actor's last layer, or with `critic_inputs` from layers over those.

    :param model_width: The units of the model's hidden layer.
    """

    valued_actions: branches.JointActions
    # A running mean of the squared advantages, and the weight that it has gathered so far.
    advantage_moments: Tensor

    def __init__(
        self,
        *args: Any,
        critic_arch: Sequence[int] = DEFAULT_CRITIC_ARCH,
        model_width: PositiveInt = 64,
        **options: Any,
    ) -> None:
        super().__init__(*args, **options)
        if not self.share_features_extractor:
            raise ValueError("share_features_extractor cannot be False: Muesli's model trains the actor's features")
        self.valued_actions = branches.JointActions(self.branches)
        self.logits = self.layers.linear(self.trunk.width, self.branches.total)
        has_own_layers = self.critic_inputs > 0 or isinstance(self.net_arch, dict)
        widths = self.value_widths(critic_arch, has_own_layers)
        inputs = self.critic_inputs or self.features_dim
        self.critic_trunk = self.layers.trunk(inputs, widths, layer_norm=True) if has_own_layers else None
        width = (self.trunk if self.critic_trunk is None else self.critic_trunk).width
        self.model = LatentModel(self.layers, width, model_width, self.branches.total)
        self.register_buffer("advantage_moments", torch.zeros(2))
        self.optimizer = self.make_optimizer(self.parameters())

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the hidden state that the value and the model start from."""
        features = self.extract_for_actor(inputs)
        state = hidden = self.trunk(features)
        if self.critic_trunk is not None:
            state = self.critic_trunk(inputs[:, -self.critic_inputs :] if self.critic_inputs else features)
        return self.logits(hidden), state.float()

    def look_ahead(self, inputs: Tensor, gamma: float) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, V, and the model's Q of every joint action."""
        logits, state = self(inputs)
        return logits, self.model.value(state)[:, 0], self.model.q_values(state, self.valued_actions.parts, gamma)

    def advantage_spread(self, advantages: Tensor, share: float) -> Tensor:
        """The running root mean square, after these advantages have got this share of it."""
        latest = torch.stack([advantages.square().mean(), advantages.new_ones(())])
        squares, weight = self.advantage_moments.lerp_(latest, share)
        return (squares / weight + 1e-12).sqrt()
