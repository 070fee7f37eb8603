"""Multi-step targets."""

import torch
from torch import Tensor


def traced_returns(
    rewards: Tensor, discounts: Tensor, next_values: Tensor, baselines: Tensor, traces: Tensor
) -> Tensor:
    """G[t] = r[t] + discount[t] * (next_value[t] + trace[t] * (G[t + 1] - baseline[t + 1])). All are (time, batch).

    With Q(s, a) as the baseline and truncated importance weights in the traces, this is Retrace. With V(s) and a
    constant, it is TD(λ). A terminal step has discount 0. Any last step of an episode, time-outs too, has trace 0.
    """
    returns = rewards + discounts * next_values
    weights = discounts * traces
    for step in reversed(range(len(rewards) - 1)):
        torch.addcmul(returns[step], weights[step], returns[step + 1] - baselines[step + 1], out=returns[step])
    return returns
