"""Encoding observations once, on their way out of the env, rather than in every pass of every network."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import nn


class VecEncode(VecEnvWrapper):
    def __init__(self, venv: VecEnv, encoder: nn.Module) -> None:
        self.encoder = encoder
        width = self._encode(np.zeros((1, spaces.flatdim(venv.observation_space)), np.float32)).shape[1]
        super().__init__(venv, spaces.Box(-np.inf, np.inf, (width,), np.float32))

    def _encode(self, obs: np.ndarray) -> np.ndarray:
        return self.encoder(torch.from_numpy(obs)).contiguous().numpy()

    def reset(self) -> np.ndarray:
        return self._encode(self.venv.reset())  # type: ignore[arg-type]

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        finished = [infos[slot] for slot in dones.nonzero()[0].tolist()]
        if finished:
            last = self._encode(np.array([info["terminal_observation"] for info in finished]))
            for info, row in zip(finished, last, strict=True):
                info["terminal_observation"] = row
        return self._encode(obs), rewards, dones, infos  # type: ignore[arg-type]
