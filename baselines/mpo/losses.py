"""MPO's losses, as pure functions.

Per-choice tensors are (branches, choices, batch). For a Gaussian policy there is one branch, and its choices
are the actions drawn from the target policy.
"""

import torch
from torch import Tensor


def e_step(log_prior: Tensor, q_values: Tensor, temperature: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """The improved policy q ∝ prior * exp(Q / η), the temperature's loss, and KL(q ‖ prior).

    Q is the sum of the branches' `q_values`, so q is the product of the branches' factors, and exact.
    The loss is the dual g(η) = η ε + η mean log Σ prior exp(Q / η). Only the temperature gets a gradient.
    """
    with torch.no_grad():
        tempered = log_prior + q_values / temperature
        log_normaliser = tempered.logsumexp(1, keepdim=True)
        log_improved = tempered - log_normaliser
        improved = log_improved.exp()
        kl = (improved * (log_improved - log_prior)).sum() / q_values.shape[-1]
        dual = temperature * (epsilon + log_normaliser.sum() / q_values.shape[-1])
    # dg/dη is ε - KL, which spares a backward pass through the softmax.
    return improved, dual + (temperature - temperature.detach()) * (epsilon - kl), kl


def fit_loss(improved: Tensor, log_probs: Tensor) -> Tensor:
    """The M-step's cross-entropy from the improved policy to the one being learned."""
    return -(improved * log_probs).sum() / log_probs.shape[-1]


def residual_loss(residuals: Tensor, log_probs_taken: Tensor, temperature: Tensor) -> Tensor:
    """To first order, what the M-step would gain if the E-step had used the return in place of Q(s, a).

    `residuals` (batch,) are the return less Q. They keep the policy from climbing the critic's own errors.
    """
    return -(residuals * log_probs_taken).mean() / temperature.detach()


def categorical_kl(target_log_probs: Tensor, log_probs: Tensor) -> Tensor:
    """Mean KL(target ‖ policy), summed over the branches."""
    return (target_log_probs.exp() * (target_log_probs - log_probs)).sum() / log_probs.shape[-1]


def gaussian_kls(target_mean: Tensor, target_std: Tensor, mean: Tensor, std: Tensor) -> tuple[Tensor, Tensor]:
    """Per dimension, the mean KL from the target when only the mean has moved, and when only the spread has."""
    of_mean = 0.5 * ((mean - target_mean) / target_std).square()
    of_std = (std / target_std).log() + 0.5 * (target_std / std).square() - 0.5
    return of_mean.mean(0), of_std.mean(0)


def gaussian_log_probs(actions: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    """Summed over the last axis."""
    return (-0.5 * ((actions - mean) / std).square() - std.log() - 0.9189385332046727).sum(-1)


def bound_loss(kl: Tensor, multiplier: Tensor, epsilon: float) -> Tensor:
    """The policy pays for its KL, and the multiplier rises while the KL is over its bound."""
    return (multiplier.detach() * kl + multiplier * (epsilon - kl.detach())).sum()
