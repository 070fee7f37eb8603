"""The parts of DDPG's update that are particular to bounded, parameterized actions."""

import torch
from torch import Tensor


def inverted_gradient(gradient: Tensor, actions: Tensor) -> Tensor:
    """Scale dQ/da by the room that is left in its direction, within [-1, 1] (Hausknecht and Stone, 2016).

    The actions are not clipped, so past a bound the factor is negative and pulls them back.
    """
    return gradient * torch.where(gradient > 0, 1 - actions, actions + 1) / 2


def actor_loss(q_values: Tensor, actions: Tensor) -> Tensor:
    """A loss whose gradient moves `actions` (batch, size) up the inverted gradient of `q_values`."""
    (gradient,) = torch.autograd.grad(q_values.sum(), actions)
    return -(actions * inverted_gradient(gradient, actions.detach())).sum() / len(actions)
