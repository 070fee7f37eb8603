"""Random Network Distillation (https://arxiv.org/abs/1810.12894): a bonus for observations that are new."""

from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from baselines.common.networks import adam, descend, head, layer_widths, trunk
from baselines.common.options import Positive, Table, Weight
from baselines.common.scaling import RunningScale

BONUS_CLIP = 5.0
# How fast the bonus's scale follows the predictor, per batch of bonuses.
SCALE_RATE = 0.1


class RNDOptions(Table):
    # The reward for an error one standard deviation above the mean. 0 turns the bonus off.
    weight: Weight = 0.0
    # Without it, the input is used as it comes and the bonus is `weight` times the squared error.
    normalise: bool = True
    net_arch: Sequence[int] = (128,)
    features: PositiveInt = 32
    learning_rate: Positive = 1e-4


class RND(RunningScale):
    error_moments: Tensor

    def __init__(self, inputs: int, options: RNDOptions, device: torch.device | str = "cpu") -> None:
        super().__init__(inputs)
        self.options = options
        widths = layer_widths(options.net_arch)
        self.target = nn.Sequential(trunk(inputs, widths), head(widths[-1], options.features, 1)).requires_grad_(False)
        # One layer deeper, so that it can match the target wherever it has data.
        self.predictor = nn.Sequential(trunk(inputs, [*widths, widths[-1]]), head(widths[-1], options.features, 1))
        self.register_buffer("error_moments", torch.zeros(2))
        self.to(device)
        self.optimizer = adam(self.predictor.parameters(), options.learning_rate)

    def inputs(self, rows: Tensor) -> Tensor:
        return self(rows) if self.options.normalise else rows

    @torch.no_grad()
    def errors(self, rows: Tensor) -> Tensor:
        inputs = self.inputs(rows)
        return (self.predictor(inputs) - self.target(inputs)).square().sum(1)

    def bonus(self, errors: Tensor) -> Tensor:
        """Rewards for a batch of errors. They are centred: a bonus that is always positive pays for not scoring."""
        if not self.options.normalise:
            return self.options.weight * errors
        moments = torch.stack([errors.mean(), errors.std(correction=0)])
        self.error_moments.lerp_(moments, SCALE_RATE if self.error_moments.any() else 1.0)
        mean, std = self.error_moments
        return self.options.weight * ((errors - mean) / (std + 1e-8)).clamp(-BONUS_CLIP, BONUS_CLIP)

    def fit(self, rows: Tensor) -> Tensor:
        """One step of the predictor. Returns its loss."""
        inputs = self.inputs(rows)
        loss = mse_loss(self.predictor(inputs), self.target(inputs))
        descend(self.optimizer, loss, max_grad_norm=10.0)
        return loss.detach()
