"""The action distributions of our on-policy policies. They are much quicker to make than torch's own."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from baselines.common import branches


@dataclass
class Choices:
    """A choice in each branch. `log_probs` is (branches, choices, batch), and `shape` is that of one action."""

    log_probs: Tensor
    shape: tuple[int, ...]

    def sample(self, deterministic: bool) -> tuple[Tensor, Tensor]:
        """Actions, and their log-probabilities."""
        actions = branches.draw(self.log_probs, deterministic)
        return actions.reshape(-1, *self.shape), self.log_prob(actions)

    def log_prob(self, actions: Tensor) -> Tensor:
        return branches.chosen(self.log_probs, actions.view(-1, len(self.log_probs))).sum(0)

    def entropy(self) -> Tensor:
        return branches.entropy(self.log_probs)


class KindWithParameters:
    """A kind, as one-hot, and then Gaussian parameters. Only those that the kind reads count in the probability.

    `outputs` has a row of the kinds' logits and the parameters' means. `reads` (kinds, parameters) is 1
    where a kind reads a parameter.
    """

    def __init__(self, outputs: Tensor, log_std: Tensor, reads: Tensor) -> None:
        self.kinds, self.log_std, self.reads = len(reads), log_std, reads
        # As one branch.
        self.log_probs = outputs.T[None, : self.kinds].contiguous().log_softmax(1)
        self.means = outputs[:, self.kinds :]

    def sample(self, deterministic: bool) -> tuple[Tensor, Tensor]:
        """Actions, and their log-probabilities."""
        kinds = one_hot(branches.draw(self.log_probs, deterministic)[:, 0], self.kinds).float()
        noise = torch.zeros_like(self.means) if deterministic else torch.randn_like(self.means)
        return torch.cat([kinds, self.means + noise * self.log_std.exp()], 1), self._log_prob(kinds, noise)

    def log_prob(self, actions: Tensor) -> Tensor:
        params = actions[:, self.kinds : self.kinds + self.means.shape[1]]
        return self._log_prob(actions[:, : self.kinds], (params - self.means) / self.log_std.exp())

    def _log_prob(self, kinds: Tensor, noise: Tensor) -> Tensor:
        """Up to a constant. `noise` is in standard deviations."""
        params_cost = (0.5 * noise.square() + self.log_std) * (kinds @ self.reads)
        return (self.log_probs[0].T * kinds).sum(1) - params_cost.sum(1)

    def entropy(self) -> Tensor:
        """Of the kind alone."""
        return branches.entropy(self.log_probs)


ActionDistribution = Choices | KindWithParameters
