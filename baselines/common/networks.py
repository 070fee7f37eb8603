"""Building blocks of the networks."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import nn

from baselines.common.options import checked

MAX_LAYER_WIDTH = 8192
# With fewer, converting the weights costs more than it saves.
_FEWEST_BFLOAT16_ROWS = 128


@checked
def layer_widths(net_arch: Sequence[int]) -> list[int]:
    if not net_arch or not all(0 < width <= MAX_LAYER_WIDTH for width in net_arch):
        raise ValueError(f"net_arch must list layer widths from 1 to {MAX_LAYER_WIDTH}, not {list(net_arch)}")
    return list(net_arch)


class Trunk(nn.Sequential):
    """Hidden layers. They may compute in bfloat16, while their weights and the heads above them stay float32."""

    in_bfloat16 = False

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.in_bfloat16 or len(inputs) < _FEWEST_BFLOAT16_ROWS:
            return super().forward(inputs)
        with torch.autocast(inputs.device.type, torch.bfloat16):
            return super().forward(inputs).float()


def has_bfloat16(device: torch.device) -> bool:
    """Whether it pays. Other CPUs emulate it slowly, and a GPU is mostly idle with layers this small."""
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def set_bfloat16(network: nn.Module, on: bool) -> nn.Module:
    for module in network.modules():
        if isinstance(module, Trunk):
            module.in_bfloat16 = on
    return network


def trunk(inputs: int, widths: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> Trunk:
    layers: list[nn.Module] = []
    for width in widths:
        linear = nn.Linear(inputs, width)
        nn.init.orthogonal_(linear.weight, gain=2**0.5)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.ReLU(inplace=True) if activation is nn.ReLU else activation()]
        inputs = width
    return Trunk(*layers)


def head(inputs: int, outputs: int, gain: float = 0.01) -> nn.Linear:
    """A last layer. The small default gain starts a policy near uniform."""
    linear = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(linear.weight, gain=gain)
    nn.init.zeros_(linear.bias)
    return linear


class StateValue(nn.Module):
    """V from the last `critic_inputs` columns, which the actor never sees; with none, from the hidden layer."""

    def __init__(self, hidden: int, critic_inputs: int, critic_arch: Sequence[int]) -> None:
        super().__init__()
        self.critic_inputs = critic_inputs
        self.trunk = trunk(critic_inputs, layer_widths(critic_arch) if critic_inputs else ())
        self.head = head(critic_arch[-1] if critic_inputs else hidden, 1)

    def forward(self, inputs: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
        return self.head(self.trunk(inputs[:, -self.critic_inputs :]) if self.critic_inputs else hidden)


def adam(parameters: Iterable[Any], learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, learning_rate, fused=True)


def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor, max_grad_norm: float) -> None:
    """One step on the optimizer's parameters. A loss that is not finite changes nothing."""
    if not loss.isfinite():
        raise FloatingPointError(f"the loss is {loss.item()}")
    optimizer.zero_grad()
    loss.backward()
    for group in optimizer.param_groups:
        nn.utils.clip_grad_norm_(group["params"], max_grad_norm, foreach=True)
    optimizer.step()


def in_pieces(network: Any, *inputs: torch.Tensor, size: int = 2048) -> Any:
    """A network's outputs for many rows, a few at a time, so that its activations stay in the cache."""
    outputs = [network(*piece) for piece in zip(*(each.split(size) for each in inputs), strict=True)]
    return (
        torch.cat(outputs)
        if isinstance(outputs[0], torch.Tensor)
        else tuple(map(torch.cat, zip(*outputs, strict=True)))
    )
