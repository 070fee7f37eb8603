"""Encoding observations once, on their way out of the env, rather than in every pass of every network."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from baselines.encoding.overview import OVERVIEW_SIZE, overview
from baselines.encoding.rays import RayEncoder
from soccer_envs.views.sb3 import BatchVecEnv


class VecEncode(VecEnvWrapper):
    """SoccerTwos with encoded rays. With `critic_state`, each row ends with `critic_inputs` floats of true state."""

    venv: BatchVecEnv

    def __init__(self, venv: BatchVecEnv, critic_state: bool = False) -> None:
        self.encoder = RayEncoder()
        self.critic_inputs = OVERVIEW_SIZE if critic_state else 0
        self._width = self.encoder(torch.zeros(1, spaces.flatdim(venv.observation_space)))[0].shape[1]
        super().__init__(venv, spaces.Box(-np.inf, np.inf, (self._width + self.critic_inputs,), np.float32))

    def _encode(self, obs: Any) -> np.ndarray:
        features, mirrored = self.encoder(torch.from_numpy(obs))
        self._mirrored = mirrored.numpy()[: self.num_envs]
        rows = np.empty((len(obs), self._width + self.critic_inputs), np.float32)
        rows[:, : self._width] = features.numpy()
        if self.critic_inputs:
            seats = self.venv.seats
            rows[: self.num_envs, self._width :] = overview(seats.batch.get_state())[seats.matches, seats.columns]
        return rows

    def reset(self) -> np.ndarray:
        self._rows = self._encode(self.venv.reset())
        return self._rows

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(self.encoder.real_actions(actions, self._mirrored))

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        finished = dones.nonzero()[0].tolist()
        last = [infos[slot]["terminal_observation"][None] for slot in finished]
        rows = self._encode(np.concatenate([obs, *last]) if last else obs)
        # The last state of a match is gone once it has restarted, so the one before it stands in.
        rows[self.num_envs :, self._width :] = self._rows[finished, self._width :]
        for slot, row in zip(finished, rows[self.num_envs :], strict=True):
            infos[slot]["terminal_observation"] = row
        self._rows = rows[: self.num_envs]
        return self._rows, rewards, dones, infos
