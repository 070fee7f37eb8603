"""One learner's actor and critic. An action is a row of scores, one per kind, and then the parameters."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from baselines.common.branches import ABSENT
from baselines.common.networks import head, trunk


class SinglePass(nn.Module):
    """The actor gives the whole row and the critic reads all of it. With no kinds, this is plain DDPG."""

    barred: Tensor

    def __init__(
        self, inputs: int, usable: Sequence[bool], params: int, widths: Sequence[int], activation: type[nn.Module]
    ) -> None:
        super().__init__()
        self.kinds = len(usable)
        self.register_buffer("barred", ABSENT * ~torch.tensor(usable, dtype=torch.bool), persistent=False)
        self.actor = nn.Sequential(trunk(inputs, widths, activation), head(widths[-1], self.kinds + params))
        self.critic = nn.Sequential(trunk(inputs + self.kinds + params, widths, activation), head(widths[-1], 1))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Scores and parameters."""
        row = self.actor(inputs)
        return row[:, : self.kinds] + self.barred, row[:, self.kinds :]

    def greedy(self, inputs: Tensor) -> Tensor:
        return self.actor(inputs).clamp(-1, 1)

    def q_taken(self, inputs: Tensor, actions: Tensor) -> Tensor:
        return self.critic(torch.cat([inputs, actions], 1))[:, 0]

    def value(self, inputs: Tensor) -> Tensor:
        return self.q_taken(inputs, self.greedy(inputs))

    def objective(self, inputs: Tensor, proposal: Tensor) -> Tensor:
        """What the actor's output is to raise."""
        return self.q_taken(inputs, proposal)


class MultiPass(nn.Module):
    """The critic values each kind with only that kind's parameters (Bester et al., 2019), and the best is played.

    A kind that is out of favour thus keeps a gradient for its parameters.
    """

    barred: Tensor
    usable: Tensor
    reads: Tensor

    def __init__(
        self,
        inputs: int,
        usable: Sequence[bool],
        parameter_kinds: Sequence[int],
        widths: Sequence[int],
        activation: type[nn.Module],
    ) -> None:
        super().__init__()
        self.kinds, params = len(usable), len(parameter_kinds)
        allowed = torch.tensor(usable)
        self.register_buffer("barred", ABSENT * ~allowed, persistent=False)
        self.register_buffer("usable", allowed.nonzero()[:, 0], persistent=False)
        reads = torch.arange(self.kinds)[:, None] == torch.tensor(parameter_kinds)
        self.register_buffer("reads", reads.float(), persistent=False)
        self.actor = nn.Sequential(trunk(inputs, widths, activation), head(widths[-1], params))
        # The first layer is split, so that its larger part is computed once for all passes.
        self.critic = nn.ModuleDict(
            {
                "state": head(inputs, widths[0], gain=2**0.5),
                "action": nn.Linear(self.kinds + params, widths[0], bias=False),
                "rest": nn.Sequential(
                    activation(), trunk(widths[0], widths[1:], activation), head(widths[-1], self.kinds)
                ),
            }
        )

    def _pass(self, state: Tensor, kinds: Tensor, params: Tensor) -> Tensor:
        """`kinds` is one-hot, and broadcasts against `params` on all but the last axis."""
        own = params * (kinds @ self.reads)
        action = torch.cat([kinds.expand(*own.shape[:-1], -1), own], -1)
        return (self.critic["rest"](state + self.critic["action"](action)) * kinds).sum(-1)

    def objective(self, inputs: Tensor, proposal: Tensor) -> Tensor:
        """Q of each usable kind, as (kinds, batch)."""
        kinds = one_hot(self.usable, self.kinds).float()[:, None]
        return self._pass(self.critic["state"](inputs), kinds, proposal[None])

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        params = self.actor(inputs).clamp(-1, 1)
        return self.objective(inputs, params).T @ one_hot(self.usable, self.kinds).float() + self.barred, params

    def greedy(self, inputs: Tensor) -> Tensor:
        return torch.cat(self(inputs), 1)

    def q_taken(self, inputs: Tensor, actions: Tensor) -> Tensor:
        kinds = one_hot((actions[:, : self.kinds] + self.barred).argmax(1), self.kinds).float()
        return self._pass(self.critic["state"](inputs), kinds, actions[:, self.kinds :])

    def value(self, inputs: Tensor) -> Tensor:
        return self.objective(inputs, self.actor(inputs).clamp(-1, 1)).amax(0)
