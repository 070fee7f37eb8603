"""Multi-step targets."""

import torch
from torch import Tensor

from baselines.common.replay import Sequences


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


def retrace(
    sequences: Sequences, values: Tensor, q_taken: Tensor, log_probs: Tensor, gamma: float, trace_decay: float
) -> tuple[Tensor, Tensor]:
    """Each step's Retrace return, and its importance weight, truncated at 1. Both are (time, batch).

    `values` has V of every row. `q_taken` and `log_probs` are those of every step's action under the target policy.
    """
    weights = (sequences.at_steps(log_probs) - sequences.log_probs).exp().clamp(max=1)
    discounts, traces = gamma * ~sequences.terminated, trace_decay * weights.roll(-1, 0) * ~sequences.ended
    next_values, baselines = values[sequences.following], sequences.at_steps(q_taken)
    return traced_returns(sequences.rewards, discounts, next_values, baselines, traces), weights


def lambda_returns(sequences: Sequences, values: Tensor, gamma: float, trace_decay: float) -> Tensor:
    """Peng's Q(λ), from the greedy value of every row. It does not correct for exploration."""
    discounts, traces = gamma * ~sequences.terminated, trace_decay * ~sequences.ended
    return traced_returns(sequences.rewards, discounts, values[sequences.following], sequences.at_steps(values), traces)
