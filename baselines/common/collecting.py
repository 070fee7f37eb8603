"""Filling the replay buffer.

Stable-Baselines3's own loop copies every observation twice and loops over the slots in Python. This one stores tensors.
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.save_util import load_from_pkl
from stable_baselines3.common.type_aliases import RolloutReturn, TrainFreq
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from baselines.common.policies import FlatPolicy
from baselines.common.replay import SequenceReplay


class SequenceCollector(OffPolicyAlgorithm):
    policy: FlatPolicy
    acting_policy: FlatPolicy
    replay_buffer: SequenceReplay  # type: ignore[assignment]
    # Steps of every slot that no update has drawn yet.
    _fresh_steps = 0
    _obs_in_replay: Any = None

    def _explore(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.acting_policy.act(rows, deterministic=False)

    def collect_rollouts(  # type: ignore[override]
        self, env: VecEnv, callback: BaseCallback, train_freq: TrainFreq, log_interval: int | None = None, **_: Any
    ) -> RolloutReturn:
        replay, policy = self.replay_buffer, self.policy
        if self._obs_in_replay is not self._last_obs:
            replay.begin(policy.flatten(self._last_obs))
            self._obs_in_replay = self._last_obs
        episodes_before = self._episode_num
        callback.on_rollout_start()
        for step in range(1, train_freq.frequency + 1):
            with torch.no_grad():
                buffer_actions, log_probs = self._explore(replay.latest)
            actions = policy.env_actions(buffer_actions.cpu().numpy())
            new_obs, rewards, dones, infos = env.step(actions)

            finished = dones.nonzero()[0].tolist()
            ended, timeouts = torch.as_tensor(dones), self._timeouts(infos, finished)
            replay.add(buffer_actions, log_probs, torch.as_tensor(rewards), ended, timeouts, policy.flatten(new_obs))
            self._last_obs = self._obs_in_replay = new_obs  # type: ignore[assignment]
            self._fresh_steps += 1
            self.num_timesteps += env.num_envs
            self._episode_num += len(finished)
            self._update_info_buffer([infos[slot] for slot in finished], dones[finished])
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            callback.update_locals(locals())
            if not callback.on_step():
                return RolloutReturn(step * env.num_envs, self._episode_num - episodes_before, False)
        if log_interval and self._episode_num // log_interval > episodes_before // log_interval:
            self.dump_logs()
        callback.on_rollout_end()
        return RolloutReturn(train_freq.frequency * env.num_envs, self._episode_num - episodes_before, True)

    def _timeouts(self, infos: list[dict[str, Any]], finished: list[int]) -> dict[int, Tensor]:
        slots = [slot for slot in finished if infos[slot].get("TimeLimit.truncated")]
        if not slots:
            return {}
        last = [infos[slot]["terminal_observation"] for slot in slots]
        keys = self.policy.obs_keys
        joined = {key: np.array([obs[key] for obs in last]) for key in keys} if keys else np.array(last)
        return dict(zip(slots, self.policy.flatten(joined), strict=True))

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        self.replay_buffer = load_from_pkl(path, self.verbose).to(self.device)
        self._obs_in_replay = None
