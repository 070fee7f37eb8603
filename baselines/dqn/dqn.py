"""DQN for Discrete and MultiDiscrete actions, with multi-step targets."""

from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor
from torch.nn.functional import mse_loss

from baselines.common import branches
from baselines.common.networks import descend, in_pieces
from baselines.common.off_policy import SequenceAlgorithm, Statistics, Targets
from baselines.common.options import Scheduled, checked, current, falling_exploration
from baselines.common.replay import Sequences
from baselines.common.returns import lambda_returns
from baselines.dqn.policies import BranchingQPolicy


class DQN(SequenceAlgorithm):
    """A head per action branch (https://arxiv.org/abs/1711.08946). It also takes the keywords of `SequenceAlgorithm`.

    :param exploration: The chance, in each branch, of a uniformly random choice.
    """

    policy_aliases = {"MlpPolicy": BranchingQPolicy, "MultiInputPolicy": BranchingQPolicy}
    policy: BranchingQPolicy
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete)

    @checked
    def __init__(self, policy: Any, env: Any, *, exploration: Scheduled = falling_exploration, **options: Any) -> None:
        self.exploration = exploration
        super().__init__(policy, env, **options)

    def _explore(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        greedy, no_log_probs = self.acting_policy.act(rows, deterministic=True)
        uniform = branches.sample(self.policy.branches.log_probs(rows.new_zeros(len(rows), self.policy.branches.total)))
        at_random = torch.rand(greedy.shape, device=self.device) < current(
            self.exploration, self._current_progress_remaining
        )
        return torch.where(at_random, uniform, greedy), no_log_probs

    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        inputs = self.policy.inputs(sequences.observations)
        returns = lambda_returns(sequences, in_pieces(self.policy.best_value, inputs), self.gamma, self.trace_decay)
        return {"inputs": inputs, "actions": sequences.actions, "returns": returns.flatten()}

    def _update(self, batch: Targets, learner: int) -> Statistics:
        base, advantages = self.policy(batch["inputs"])
        q_taken = base + branches.chosen(advantages, batch["actions"]).sum(0)
        loss = mse_loss(q_taken, batch["returns"])
        descend(self.policy.optimizer, loss, self.max_grad_norm)
        return {"critic_loss": loss.detach(), "q_mean": q_taken.detach().mean()}
