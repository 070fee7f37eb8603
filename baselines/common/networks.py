"""Building blocks of the networks."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from stable_baselines3.common.utils import polyak_update
from torch import nn
from torch.nn.functional import linear, mse_loss

from baselines.common.workers import workers

MAX_LAYER_WIDTH = 8192
DEFAULT_CRITIC_ARCH = (128, 64)
# With fewer, converting the weights costs more than it saves.
_FEWEST_BFLOAT16_ROWS = 128

# The widths of the hidden layers, or the actor's under "pi" and the critic's under "vf" or "qf".
NetArch = Sequence[int] | Mapping[str, Sequence[int]]


def layer_widths(widths: object, name: str = "net_arch") -> list[int]:
    """The widths as a list. `name` is the keyword that they came from, for the error."""
    if not isinstance(widths, list | tuple) or not all(width in range(1, MAX_LAYER_WIDTH + 1) for width in widths):
        raise ValueError(f"{name} must list layer widths from 1 to {MAX_LAYER_WIDTH}, such as [64, 64], not {widths!r}")
    return [int(width) for width in widths]


def actor_and_critic_widths(net_arch: NetArch) -> tuple[list[int], list[int]]:
    if not isinstance(net_arch, Mapping):
        return layer_widths(net_arch), layer_widths(net_arch)
    if not set(net_arch) <= {"pi", "vf"} and not set(net_arch) <= {"pi", "qf"}:
        raise ValueError(f"net_arch as a dict takes the keys 'pi', and 'vf' or 'qf', not {list(net_arch)}")
    return layer_widths(net_arch.get("pi", [])), layer_widths(net_arch.get("vf", net_arch.get("qf", [])))


class Trunk(nn.Sequential):
    """Hidden layers. They may compute in bfloat16, and then hand that on to a `Head`. Their weights stay float32."""

    in_bfloat16 = False
    # The width of the output.
    width: int

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.in_bfloat16 or inputs.shape[0] < _FEWEST_BFLOAT16_ROWS:
            return super().forward(inputs)
        with torch.autocast(inputs.device.type, torch.bfloat16):
            return super().forward(inputs)


class Head(nn.Linear):
    """A linear layer after a `Trunk`. It computes in the precision of its inputs, and returns that of its weights."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        weight, bias = self.weight, self.bias
        if inputs.dtype == weight.dtype:
            return linear(inputs, weight, bias)
        return linear(inputs, weight.to(inputs.dtype), bias.to(inputs.dtype)).to(weight.dtype)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster on this device. Other CPUs emulate it, and layers this small leave a GPU idle."""
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def set_bfloat16(network: nn.Module, on: bool) -> nn.Module:
    """Switch bfloat16 on or off in every `Trunk` of a network. Returns the network."""
    for module in network.modules():
        if isinstance(module, Trunk):
            module.in_bfloat16 = on
    return network


@dataclass(frozen=True)
class Layers:
    """Makes layers with one activation. Without `ortho_init`, they keep torch's default weights."""

    activation: Callable[[], nn.Module] = nn.ReLU
    ortho_init: bool = True

    def linear(self, inputs: int, outputs: int, gain: float = 0.01, layer_class: type[nn.Linear] = Head) -> nn.Linear:
        """The defaults are for a last layer. That gain starts a policy near uniform."""
        layer = layer_class(inputs, outputs)
        if self.ortho_init:
            nn.init.orthogonal_(layer.weight, gain=gain)
            nn.init.zeros_(layer.bias)
        return layer

    def trunk(self, inputs: int, widths: Sequence[int], layer_norm: bool = False) -> Trunk:
        trunk = Trunk()
        for width in widths:
            trunk.append(self.linear(inputs, width, 2**0.5, nn.Linear))
            if layer_norm:
                trunk.append(nn.LayerNorm(width))
            trunk.append(nn.ReLU(inplace=True) if self.activation is nn.ReLU else self.activation())
            inputs = width
        trunk.width = inputs
        return trunk

    def mlp(self, inputs: int, widths: Sequence[int], outputs: int, gain: float = 0.01) -> nn.Sequential:
        """Hidden layers, and a linear last layer with this gain."""
        trunk = self.trunk(inputs, widths)
        return nn.Sequential(trunk, self.linear(trunk.width, outputs, gain))


class StateValue(nn.Module):
    """V from the last `critic_inputs` columns of the observation, or if there are none, from `features`."""

    def __init__(self, layers: Layers, features: int, critic_inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.critic_inputs = critic_inputs
        self.trunk = layers.trunk(critic_inputs or features, widths)
        self.head = layers.linear(self.trunk.width, 1)

    def forward(self, rows: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        return self.head(self.trunk(rows[:, -self.critic_inputs :] if self.critic_inputs else features))


class StatePredictor(nn.Module):
    """A linear guess at the true state from the actor's last layer. Its error teaches the actor what to remember."""

    def __init__(self, layers: Layers, width: int, critic_inputs: int, weight: float) -> None:
        super().__init__()
        if not critic_inputs:
            raise ValueError("state_coef needs a state to predict: add the wrapper critic_state, or give critic_inputs")
        self.head, self.coef = layers.linear(width, critic_inputs), weight

    def forward(self, hidden: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        """The weighted mean squared error."""
        return self.coef * mse_loss(self.head(hidden), state)


def adam(parameters: Iterable[nn.Parameter], learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, learning_rate, fused=True)


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor, max_grad_norm: float) -> None:
    """One step on the optimizer's parameters, along the mean of all workers' gradients, clipped for each group.

    A loss or gradient that is not finite raises, and changes nothing.
    """
    groups = [[weights for weights in group["params"] if weights.requires_grad] for group in optimizer.param_groups]
    parameters = list(itertools.chain(*groups))
    for weights in parameters:
        weights.grad = None
    loss.backward()
    # As one tensor, since these are so small that each call costs more than its arithmetic.
    gradient = torch.cat(
        [each.new_zeros(each.numel()) if each.grad is None else each.grad.ravel() for each in parameters]
    )
    gradient, in_use = workers().mean_gradient(gradient, [weights.grad is not None for weights in parameters])
    for part in gradient.split_with_sizes([sum(weights.numel() for weights in group) for group in groups]):
        norm = part.dot(part).item() ** 0.5
        if not math.isfinite(norm + loss.item()):
            raise FloatingPointError(f"the loss is {loss.item()}, and its gradient's norm is {norm}")
        if norm > max_grad_norm:
            part.mul_(max_grad_norm / norm)
    parts = gradient.split_with_sizes([weights.numel() for weights in parameters])
    for weights, part in itertools.compress(zip(parameters, parts, strict=True), in_use):
        weights.grad = part.view_as(weights)
    optimizer.step()


def move_towards(target: nn.Module, learned: nn.Module, share: float) -> None:
    """Move a target network's weights this share of the way. Buffers, such as batch statistics, are copied."""
    polyak_update(learned.parameters(), target.parameters(), share)
    for old, new in zip(target.buffers(), learned.buffers(), strict=True):
        old.copy_(new)


def in_pieces(network: Callable[..., Any], *inputs: torch.Tensor, size: int = 2048) -> Any:
    """A network's outputs for many rows, a few at a time, so that its activations stay in the cache."""
    outputs = [network(*piece) for piece in zip(*(each.split(size) for each in inputs), strict=True)]
    if isinstance(outputs[0], torch.Tensor):
        return torch.cat(outputs)
    return tuple(torch.cat(pieces) for pieces in zip(*outputs, strict=True))
