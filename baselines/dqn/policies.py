"""A duelling Q-network: V(s), plus a centred advantage for the choice in each branch."""

import numpy as np
from torch import Tensor, nn

from baselines.common import branches
from baselines.common.networks import adam, head, trunk
from baselines.common.policies import FlatPolicy


class BranchingQPolicy(FlatPolicy):
    stochastic = False

    def _build(self, learning_rate: float) -> None:
        self.branches = branches.Branches(self.action_space)  # type: ignore[arg-type]
        self.action_size = self.branches.count
        self.trunk = trunk(self.input_size, self.net_arch, self.activation_fn)
        self.advantages = head(self.net_arch[-1], self.branches.total)
        self.value = head(self.net_arch[-1], 1)
        self.optimizer = adam(self.parameters(), learning_rate)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Q(s, a) is the first result, (batch,), plus the chosen entries of the second, (branches, choices, batch)."""
        hidden = self.trunk(inputs)
        advantages = self.advantages(hidden)
        return self.value(hidden)[:, 0] - advantages.mean(1) * self.branches.count, self.branches.split(advantages)

    def best_value(self, inputs: Tensor) -> Tensor:
        base, advantages = self(inputs)
        return base + advantages.amax(1).sum(0)

    def act(self, rows: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        return branches.best(self(self.inputs(rows))[1]), rows.new_zeros(len(rows))

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        return self.branches.env_actions(actions)

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.trunk, self.advantages)]
