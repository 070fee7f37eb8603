"""Encoding observations once, on their way out of the env, rather than in every pass of every network."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from baselines.rays import RayEncoder


class VecEncode(VecEnvWrapper):
    def __init__(self, venv: VecEnv, encoder: RayEncoder) -> None:
        self.encoder = encoder
        features, self._mirrored = self._encode(np.zeros((1, spaces.flatdim(venv.observation_space)), np.float32))
        super().__init__(venv, spaces.Box(-np.inf, np.inf, features.shape[1:], np.float32))

    def _encode(self, obs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, mirrored = self.encoder(torch.from_numpy(obs))
        return features.contiguous().numpy(), mirrored.numpy()

    def reset(self) -> np.ndarray:
        features, self._mirrored = self._encode(self.venv.reset())  # type: ignore[arg-type]
        return features

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(self.encoder.real_actions(actions, self._mirrored))

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        finished = [infos[slot] for slot in dones.nonzero()[0].tolist()]
        last = [info["terminal_observation"][None] for info in finished]
        features, mirrored = self._encode(np.concatenate([obs, *last]) if last else obs)  # type: ignore[arg-type]
        for info, row in zip(finished, features[self.num_envs :], strict=True):
            info["terminal_observation"] = row
        self._mirrored = mirrored[: self.num_envs]
        return features[: self.num_envs], rewards, dones, infos
