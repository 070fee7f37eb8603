"""PPO's rollouts for algorithms whose critic sees whole teams. Values are computed once a rollout is complete."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from pydantic import PositiveInt
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from baselines.common.algorithm import checked
from baselines.common.policies import default_policy_kwargs
from baselines.common.returns import traced_returns
from baselines.common.teams import TeamAlgorithm
from baselines.ppo.losses import approximate_kl
from baselines.ppo.policies import LeanActorCritic
from baselines.ppo.ppo import PPO


class _Timeout(NamedTuple):
    """A step of the rollout at which members of a team ran out of time."""

    step: int
    team: int
    # For each member: whether it did, and the observation that the step led to.
    timed_out: list[bool]
    observations: list[np.ndarray]


class TeamPPO(TeamAlgorithm, PPO):
    """The base of POCA and MAPPO. It takes PPO's keywords.

    :param team_size: How many neighbouring slots of the VecEnv are a team. Our VecEnvs say so themselves.
    """

    policy: LeanActorCritic
    refused_keywords = dict.fromkeys(("use_sde", "sde_sample_freq"), "it has no state-dependent exploration")
    fixed_keywords = PPO.fixed_keywords | {"team_size"}

    @checked
    def __init__(
        self, policy: str | type[BasePolicy], env: GymEnv | str, team_size: PositiveInt | None = None, **options: Any
    ) -> None:
        self._set_team_size(team_size)
        self._timeouts: list[_Timeout] = []
        super().__init__(policy, env, **options)

    @abstractmethod
    def _values(self, team_rows: Tensor) -> Tensor:
        """From (teams, members, columns) to V of each member, as (teams, members)."""

    def _choose_policy(self, name: str) -> None:
        self.policy_kwargs = default_policy_kwargs(name, self.observation_space) | self.policy_kwargs

    def _require_supported_spaces(self) -> None:
        if isinstance(self.observation_space, spaces.Dict):
            raise ValueError(f"{type(self).__name__} takes no Dict observations, and so no messages")
        super()._require_supported_spaces()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_timeouts"]

    def _act(self, obs: Tensor) -> tuple[np.ndarray, np.ndarray, Tensor]:
        """The actions to collect with, as drawn and as the env takes them, and their log-probabilities."""
        drawn, _, log_probs = self.policy(obs)
        actions = drawn.cpu().numpy()
        return actions, actions, log_probs

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        self._resize_rollout_buffer()
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        self._timeouts = []
        values = torch.zeros(env.num_envs)
        callback.on_rollout_start()
        # The names are Stable-Baselines3's, since callbacks read them.
        for n_steps in range(n_rollout_steps):
            obs, starts = np.asarray(self._last_obs), np.asarray(self._last_episode_starts)
            obs_tensor = torch.as_tensor(obs, device=self.device)
            with torch.no_grad():
                actions, clipped_actions, log_probs = self._act(obs_tensor)
            new_obs, rewards, dones, infos = env.step(clipped_actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)
            self._note_timeouts(n_steps, np.asarray(new_obs), dones, infos)
            rollout_buffer.add(obs, actions, rewards, starts, values, log_probs)
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
        callback.on_rollout_end()
        return True

    def _note_timeouts(self, step: int, new_obs: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> None:
        slots = {slot for slot in dones.nonzero()[0].tolist() if infos[slot].get("TimeLimit.truncated")}
        for team in sorted({slot // self.team_size for slot in slots}):
            members = range(team * self.team_size, (team + 1) * self.team_size)
            last = [infos[slot]["terminal_observation"] if dones[slot] else new_obs[slot].copy() for slot in members]
            self._timeouts.append(_Timeout(step, team, [slot in slots for slot in members], last))

    def _team_rows(self, obs: Any) -> Tensor:
        """Observations, with any leading axes, as (teams, members, columns)."""
        rows = self.policy.flatten(np.reshape(obs, (-1, *(self.observation_space.shape or ()))))
        return rows.unflatten(0, (-1, self.team_size))

    def _by_team(self, stored: np.ndarray) -> Tensor:
        """One of the rollout buffer's arrays (steps, slots, ...) as (steps × teams, members, ...)."""
        return torch.as_tensor(stored, device=self.device).view(-1, self.team_size, *stored.shape[2:])

    def _returns(self, rewards: Tensor, values: Tensor) -> Tensor:
        """The TD(λ) returns of the rollout. They and the arguments are (steps × teams, members)."""
        buffer = self.rollout_buffer
        shape = buffer.buffer_size, -1, self.team_size
        rewards, values = rewards.reshape(shape), values.reshape(shape)
        starts = np.vstack([buffer.episode_starts[1:], self._last_episode_starts])  # type: ignore[list-item]
        running = torch.as_tensor(starts == 0, device=self.device).view(shape)
        last_values = self._values(self._team_rows(self._last_obs))
        next_values = torch.cat([values[1:], last_values[None]]) * running
        if self._timeouts:
            steps, teams, timed_out, observations = zip(*self._timeouts, strict=True)
            final_values = self._values(self._team_rows(observations))
            next_values[steps, teams] += final_values * torch.tensor(timed_out, device=self.device)
        discounts = torch.full_like(values, self.gamma)
        return traced_returns(rewards, discounts, next_values, values, self.gae_lambda * running).flatten(0, 1)

    def _minibatches(self, team_steps: int) -> Iterator[Tensor]:
        """The rows of each minibatch of each epoch. As in PPO, `_n_updates` counts the epochs that began."""
        count = min(max(team_steps * self.team_size // self.batch_size, 1), team_steps)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            yield from torch.randperm(team_steps, device=self.device).tensor_split(count)

    def _moved_too_far(self, log_probs: Tensor, old_log_probs: Tensor) -> bool:
        """Whether `target_kl` ends this round of updates. The margin is that of Stable-Baselines3's PPO."""
        return self.target_kl is not None and approximate_kl(log_probs, old_log_probs) > 1.5 * self.target_kl
