"""Inputs with zero mean and unit spread."""

import torch
from torch import Tensor, nn

INPUT_CLIP = 5.0
# Some features hardly vary, and would be all noise once divided by their spread.
MIN_INPUT_STD = 0.05


class RunningScale(nn.Module):
    """Standardises rows by a running mean and variance. These are buffers, so they are saved and exported."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("variance", torch.ones(inputs))

    @torch.no_grad()
    def adapt(self, rows: Tensor) -> None:
        """Fold these rows into the running mean and variance."""
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(0) - self.mean
        own_variance = (rows - self.mean - shift).square().mean(0)
        self.variance.lerp_(own_variance, share).add_(share * (1 - share) * shift.square())
        self.mean += share * shift

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / self.variance.sqrt().clamp(min=MIN_INPUT_STD)).clamp(-INPUT_CLIP, INPUT_CLIP)
