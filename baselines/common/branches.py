"""Discrete actions with several branches.

Per-choice tensors have the shape (branches, choices, batch). With the batch last, sums and softmaxes over
three choices are vectorized, and several times faster than with the batch first.
"""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

# The logit of a choice that a short branch lacks, or that a mask rules out. Finite, so that 0 * log(0) is 0.
ABSENT = -1e9


class Branches(nn.Module):
    """Arranges a network's flat outputs by the branches of an action space. Short branches are padded."""

    columns: Tensor
    absent: Tensor

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete) -> None:
        super().__init__()
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.count, self.widest, self.total = len(counts), int(counts.max()), int(counts.sum())
        self.start, self.shape = np.ravel(space.start), space.shape or ()
        self.first_columns = np.cumsum(counts) - counts
        choice = np.arange(self.widest)
        columns = self.first_columns[:, None] + np.minimum(choice, counts[:, None] - 1)
        self.register_buffer("columns", torch.as_tensor(columns), persistent=False)
        self.register_buffer("absent", torch.as_tensor(choice >= counts[:, None])[..., None], persistent=False)

    def split(self, flat: Tensor, absent: float = ABSENT) -> Tensor:
        """From a network's (batch, total) to (branches, choices, batch)."""
        if self.total == self.count * self.widest:
            return flat.T.contiguous().view(self.count, self.widest, -1)
        return flat.T[self.columns].masked_fill(self.absent, absent)

    def allowed(self, per_choice: Tensor, masks: Tensor | None) -> Tensor:
        """`per_choice`, with `ABSENT` for the choices that action masks (batch, total) rule out."""
        return per_choice if masks is None else per_choice.masked_fill(~self.split(masks, absent=False), ABSENT)

    def log_probs(self, logits: Tensor, masks: Tensor | None = None) -> Tensor:
        return self.allowed(self.split(logits), masks).log_softmax(1)

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        """From choices (batch, branches), counted from 0, to the space's own actions."""
        return (actions + self.start).reshape(-1, *self.shape)


def chosen(per_choice: Tensor, actions: Tensor) -> Tensor:
    """The entries (branches, batch) of the actions (batch, branches)."""
    return per_choice.gather(1, actions.T.long()[:, None]).squeeze(1)


def best(per_choice: Tensor) -> Tensor:
    """The actions (batch, branches) with the largest entries."""
    return per_choice.max(1).indices.T


def sample(log_probs: Tensor) -> Tensor:
    """Draw actions (batch, branches)."""
    cumulative = log_probs.exp().cumsum(1)
    # Above 0, or a first choice that has no probability could be drawn.
    threshold = (torch.rand_like(cumulative[:, :1]) * cumulative[:, -1:]).clamp(min=1e-30)
    return (cumulative < threshold).sum(1).T


def draw(log_probs: Tensor, deterministic: bool) -> Tensor:
    return best(log_probs) if deterministic else sample(log_probs)


def entropy(log_probs: Tensor) -> Tensor:
    """The entropy per state, summed over the branches."""
    return -(log_probs.exp() * log_probs).sum((0, 1))


def expected(log_probs: Tensor, per_choice: Tensor) -> Tensor:
    """The mean of each branch under a policy, as (branches, 1, batch)."""
    return (log_probs.exp() * per_choice).sum(1, keepdim=True)
