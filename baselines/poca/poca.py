"""MA-POCA: PPO's rollouts, with a team critic and a counterfactual baseline."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from pydantic import PositiveInt
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from torch import Tensor

from baselines.common import branches
from baselines.common.algorithm import checked
from baselines.common.networks import descend, in_pieces
from baselines.common.options import current
from baselines.common.policies import default_policy_kwargs
from baselines.common.returns import traced_returns
from baselines.poca.losses import approximate_kl, branch_clipped_loss, clipped_value_loss
from baselines.poca.policies import POCAPolicy
from baselines.ppo.ppo import PPO


class POCA(PPO):
    """Takes PPO's keywords. Every `team_size` neighbouring envs are a team, whose reward is the mean of theirs.

    Values are clipped by `clip_range`, unless `clip_range_vf` is given.
    """

    policy_aliases = dict.fromkeys(("MlpPolicy", "CnnPolicy"), POCAPolicy)
    policy: POCAPolicy
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete)
    refused_keywords = dict.fromkeys(("use_sde", "sde_sample_freq"), "it takes discrete actions only")
    fixed_keywords = PPO.fixed_keywords | {"team_size"}

    @checked
    def __init__(
        self, policy: str | type[BasePolicy], env: GymEnv | str, team_size: PositiveInt = 2, **options: Any
    ) -> None:
        self.team_size = team_size
        # By step of the rollout and team, the last observations of episodes that ran out of time.
        self._timeouts: dict[tuple[int, int], list[np.ndarray]] = {}
        super().__init__(policy, env, **options)

    def _choose_policy(self, name: str) -> None:
        self.policy_class = self._get_policy_from_name(name)
        self.policy_kwargs = default_policy_kwargs(name, self.observation_space) | self.policy_kwargs

    def _require_supported_spaces(self) -> None:
        super()._require_supported_spaces()
        if isinstance(self.observation_space, spaces.Dict):
            raise ValueError("POCA takes no Dict observations, and so no messages")
        if not issubclass(self.policy_class, POCAPolicy):
            raise TypeError(f"POCA needs a subclass of POCAPolicy, not {self.policy_class.__name__}")
        if self.n_envs % self.team_size:
            raise ValueError(f"{self.n_envs} envs cannot be shared out into teams: team_size is {self.team_size}")

    def _upgraded_from_0_1_0(self) -> dict[str, Any]:
        # Only the first width of `critic_arch` was used.
        widths = {"critic_arch": self.policy_kwargs["critic_arch"][:1]} if "critic_arch" in self.policy_kwargs else {}
        return {**super()._upgraded_from_0_1_0(), "policy_kwargs": self.policy_kwargs | widths}

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_timeouts"]

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        super()._update_info_buffer(infos, dones)
        assert dones is not None
        if self.rollout_buffer.pos == 0:
            self._timeouts = {}
        for team in dones[:: self.team_size].nonzero()[0].tolist():
            members = infos[team * self.team_size : (team + 1) * self.team_size]
            if members[0].get("TimeLimit.truncated"):
                self._timeouts[self.rollout_buffer.pos, team] = [info["terminal_observation"] for info in members]

    def _team_rows(self, obs: Any) -> Tensor:
        """Observations, with any leading axes, as (teams, members, columns)."""
        rows = self.policy.flatten(np.reshape(obs, (-1, *(self.observation_space.shape or ()))))
        return rows.unflatten(0, (-1, self.team_size))

    def _value(self, team_rows: Tensor) -> Tensor:
        """V of each team. It does not depend on the actions."""
        no_actions = team_rows.new_zeros(*team_rows.shape[:2], self.policy.branches.count)
        return self.policy.team_values(team_rows, no_actions)[0]

    def _returns(self, values: Tensor) -> Tensor:
        """The TD(λ) return of each step and team of the rollout, from their values."""
        buffer, size = self.rollout_buffer, self.team_size
        values = values.view(buffer.buffer_size, -1)
        starts = np.vstack([buffer.episode_starts[1:], self._last_episode_starts])  # type: ignore[list-item]
        running = torch.as_tensor(starts[:, ::size] == 0, device=self.device)
        last_values = self._value(self._team_rows(self._last_obs))
        next_values = torch.cat([values[1:], last_values[None]]) * running
        if self._timeouts:
            steps, teams = zip(*self._timeouts, strict=True)
            next_values[steps, teams] = self._value(self._team_rows([*self._timeouts.values()]))
        rewards = torch.as_tensor(buffer.rewards, device=self.device).view(*values.shape, size).mean(2)
        discounts = torch.full_like(values, self.gamma)
        return traced_returns(rewards, discounts, next_values, values, self.gae_lambda * running).flatten()

    def _log_probs(self, team_rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities of the actions taken, as (teams, members, branches), and each member's entropy."""
        log_probs = self.policy.log_probs(team_rows.flatten(0, 1))
        return branches.chosen(log_probs, actions.flatten(0, 1)).T.reshape(actions.shape), branches.entropy(log_probs)

    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        remaining = self._current_progress_remaining
        clip, ent_coef = current(self.clip_range, remaining), current(self.ent_coef, remaining)
        value_clip = current(self.clip_range_vf or clip, remaining)
        obs = self._team_rows(self.rollout_buffer.observations)
        actions = torch.as_tensor(self.rollout_buffer.actions, device=self.device).view(*obs.shape[:2], -1)
        with torch.no_grad():
            old_values, old_baselines = in_pieces(self.policy.team_values, obs, actions, size=512)
            old_log_probs = in_pieces(self._log_probs, obs, actions)[0]
            returns = self._returns(old_values)
            advantages = returns[:, None] - old_baselines
            if self.normalize_advantage:
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        self.policy.set_training_mode(True)
        for rows in self._minibatches(len(obs)):
            batch = obs[rows], actions[rows]
            log_probs, entropy = self._log_probs(*batch)
            values, baselines = self.policy.team_values(*batch)
            policy_loss = branch_clipped_loss(log_probs, old_log_probs[rows], advantages[rows, :, None], clip)
            value_loss = clipped_value_loss(values, old_values[rows], returns[rows], value_clip)
            baseline_loss = clipped_value_loss(baselines, old_baselines[rows], returns[rows, None], value_clip)
            # The margin is that of Stable-Baselines3's PPO.
            if self.target_kl and approximate_kl(log_probs, old_log_probs[rows]) > 1.5 * self.target_kl:
                break
            loss = policy_loss + self.vf_coef * (value_loss + 0.5 * baseline_loss) - ent_coef * entropy.mean()
            descend(self.policy.optimizer, loss, self.max_grad_norm)
        for name, value in (("entropy", entropy.mean()), ("value_loss", value_loss), ("baseline_loss", baseline_loss)):
            self.logger.record(f"train/{name}", value.item())

    def _minibatches(self, team_steps: int) -> Iterator[Tensor]:
        """The rows of each minibatch of each epoch. As in PPO, `_n_updates` counts the epochs that began."""
        count = min(max(team_steps * self.team_size // self.batch_size, 1), team_steps)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            yield from torch.randperm(team_steps, device=self.device).tensor_split(count)
