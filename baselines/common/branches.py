"""Discrete actions with several branches.

Per-choice tensors have the shape (branches, choices, batch). With the batch last, sums and softmaxes over
three choices are vectorized, and several times faster than with the batch first.
"""

import math

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

# The logit of a choice that a short branch lacks, or that a mask rules out. Finite, so that 0 * log(0) is 0.
ABSENT = -1e9
MAX_JOINT_ACTIONS = 4096


class Branches(nn.Module):
    """Arranges a network's flat outputs by the branches of an action space. Short branches are padded."""

    columns: Tensor
    absent: Tensor

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete) -> None:
        super().__init__()
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.counts = tuple(counts.tolist())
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

    def choices(self, actions: Tensor) -> Tensor:
        """Where stored actions stand in per-choice tensors, as `chosen` takes it."""
        return actions

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        """From choices (batch, branches), counted from 0, to the space's own actions."""
        return (actions + self.start).reshape(-1, *self.shape)


class JointActions(nn.Module):
    """All combinations of the branches' choices, as the choices of a single branch. It is used as `Branches` is."""

    # (joint actions, a policy's logits), with a 1 for each choice that is part of the action.
    parts: Tensor
    strides: Tensor

    def __init__(self, branches: Branches) -> None:
        super().__init__()
        counts, self.total = branches.counts, math.prod(branches.counts)
        if self.total > MAX_JOINT_ACTIONS:
            raise ValueError(f"{self.total:,} joint actions are too many to value each: at most {MAX_JOINT_ACTIONS:,}")
        columns = branches.first_columns + np.array(list(np.ndindex(counts)))
        parts = torch.zeros(self.total, branches.total).scatter_(1, torch.as_tensor(columns), 1)
        self.register_buffer("parts", parts, persistent=False)
        strides = [math.prod(counts[branch + 1 :]) for branch in range(len(counts))]
        self.register_buffer("strides", torch.tensor(strides), persistent=False)

    def split(self, flat: Tensor, absent: float = ABSENT) -> Tensor:
        """From a network's (batch, joint actions) to (1, joint actions, batch)."""
        return flat.T.contiguous()[None]

    def log_probs(self, logits: Tensor) -> Tensor:
        """Of each joint action, from the logits (batch, total) of independent branches."""
        return (self.parts @ logits.T)[None].log_softmax(1)

    def choices(self, actions: Tensor) -> Tensor:
        return (actions.long() * self.strides).sum(1, keepdim=True)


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
