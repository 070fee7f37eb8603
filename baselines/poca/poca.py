"""MA-POCA: PPO's rollouts, with a team critic and a counterfactual baseline."""

from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from baselines.common import branches
from baselines.common.networks import descend, in_pieces
from baselines.common.options import checked, current
from baselines.common.returns import traced_returns
from baselines.poca.losses import branch_clipped_loss, clipped_value_loss
from baselines.poca.policies import POCAPolicy
from baselines.ppo.ppo import PPO


class POCA(PPO):
    """Takes PPO's keywords. Every `team_size` neighbouring slots are a team, whose reward is the mean of theirs."""

    policy_aliases = {"MlpPolicy": POCAPolicy}
    policy: POCAPolicy

    @checked
    def __init__(self, policy: Any, env: Any, team_size: PositiveInt = 2, **options: Any) -> None:
        self.team_size = team_size
        # By step of the rollout and team, the last observations of episodes that ran out of time.
        self._timeouts: dict[tuple[int, int], np.ndarray] = {}
        super().__init__(policy, env, **options)
        if self.env is not None and self.n_envs % team_size:
            raise ValueError(f"{self.n_envs} slots cannot be shared out into teams of {team_size}")

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        super()._update_info_buffer(infos, dones)
        assert dones is not None
        if self.rollout_buffer.pos == 0:
            self._timeouts = {}
        for team in dones[:: self.team_size].nonzero()[0].tolist():
            members = infos[team * self.team_size : (team + 1) * self.team_size]
            if members[0].get("TimeLimit.truncated"):
                self._timeouts[self.rollout_buffer.pos, team] = np.array(
                    [info["terminal_observation"] for info in members]
                )

    def _by_team(self, per_slot: Any, leading: int) -> Tensor:
        """(teams, members, values), with the first `leading` axes joined into teams."""
        tensor = torch.as_tensor(np.asarray(per_slot), device=self.device).float()
        return tensor.reshape(-1, self.team_size, int(np.prod(tensor.shape[leading:])))

    def _value(self, team_obs: Tensor) -> Tensor:
        return self.policy.critic(team_obs, team_obs.new_zeros(*team_obs.shape[:2], self.policy.branches.count))[0]

    def _returns(self, values: Tensor) -> Tensor:
        buffer, size = self.rollout_buffer, self.team_size
        values = values.view(self.n_steps, -1)
        starts = np.vstack([buffer.episode_starts[1:], self._last_episode_starts])  # type: ignore[list-item]
        running = torch.as_tensor(starts[:, ::size] == 0, device=self.device)
        next_values = torch.cat([values[1:], self._value(self._by_team(self._last_obs, 1))[None]]) * running
        if self._timeouts:
            next_values[tuple(zip(*self._timeouts, strict=True))] = self._value(
                self._by_team([*self._timeouts.values()], 2)
            )
        rewards = self._by_team(buffer.rewards, 2).mean((1, 2)).view_as(values)
        discounts = torch.full_like(values, self.gamma)
        return traced_returns(rewards, discounts, next_values, values, self.gae_lambda * running).flatten()

    def _log_probs(self, obs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Of the actions taken, as (teams, members, branches), and the entropy of each member."""
        log_probs = self.policy.heads(obs.flatten(0, 1))[0]
        return branches.chosen(log_probs, actions.flatten(0, 1)).T.reshape(actions.shape), branches.entropy(log_probs)

    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        clip, ent_coef = (
            current(each, self._current_progress_remaining) for each in (self.clip_range, self.ent_schedule)
        )
        obs, actions = self._by_team(self.rollout_buffer.observations, 2), self._by_team(self.rollout_buffer.actions, 2)
        with torch.no_grad():
            old_values, old_baselines = in_pieces(self.policy.critic, obs, actions, size=512)
            old_log_probs = in_pieces(self._log_probs, obs, actions)[0]
            returns = self._returns(old_values)
            advantages = returns[:, None] - old_baselines
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        minibatches = max(len(obs) * self.team_size // self.batch_size, 1)
        for _ in range(self.n_epochs):
            for rows in torch.randperm(len(obs), device=self.device).tensor_split(minibatches):
                seen, done = obs[rows], actions[rows]
                log_probs, entropy = self._log_probs(seen, done)
                values, baselines = self.policy.critic(seen, done)
                policy_loss = branch_clipped_loss(log_probs, old_log_probs[rows], advantages[rows, :, None], clip)
                value_loss = clipped_value_loss(values, old_values[rows], returns[rows], clip)
                baseline_loss = clipped_value_loss(baselines, old_baselines[rows], returns[rows, None], clip)
                loss = policy_loss + self.vf_coef * (value_loss + 0.5 * baseline_loss) - ent_coef * entropy.mean()
                descend(self.policy.optimizer, loss, self.max_grad_norm)
        self._n_updates += self.n_epochs
        for name, value in (("entropy", entropy.mean()), ("value_loss", value_loss), ("baseline_loss", baseline_loss)):
            self.logger.record(f"train/{name}", value.item())
