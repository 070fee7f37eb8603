"""A fixed encoding of SoccerTwos' rays, which recipes put in front of their networks. It has no weights.

Raw rays tell what was hit apart from how far away it is, and a small network is slow to learn their product.
The game is also the same in a mirror, so views are mirrored to put the ball on the right: what is learned on
one side then holds on the other.
"""

import copy

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from baselines.common.actors import Actor, Tensors
from baselines.wrappers.base import PolicyWrapper
from soccer_envs.twos import RAY_BEARINGS, RAY_SLOTS, RAY_TAGS

_THINGS = len(RAY_TAGS) - 1
_FRAMES = len(RAY_SLOTS)
_MIRROR_RAYS = np.abs(np.exp(1j * RAY_BEARINGS)[:, None] - np.exp(-1j * RAY_BEARINGS)).argmin(1)
# Per branch, each choice's mirror image: sideways steps and turns change hands.
_MIRROR_CHOICES = np.array([[0, 1, 2], [0, 2, 1], [0, 2, 1]])
# The same for the 27 joint actions.
_MIRROR_JOINT = np.arange(27).reshape(3, 3, 3)[np.ix_(*_MIRROR_CHOICES)].ravel()
_OBSERVATION_SHAPE = (RAY_SLOTS.size * (len(RAY_TAGS) + 1),)
# What decides the mirroring: the ball first, newest frame first. Other things only break ties.
_PRIORITY = np.outer([0.01, 0.1, 1], [1000, 0.3, 1, 0.01, 0.001, 0.003]).reshape(1, -1)


class RayEncoder(nn.Module):
    """Per frame and kind of thing: whether it is seen, and where. Then how near each newest ray's hit is."""

    direction_pooling: Tensor
    position_pooling: Tensor
    priority: Tensor
    newest: Tensor
    mirror_rays: Tensor

    def __init__(self) -> None:
        super().__init__()
        pooling = np.zeros((3, _FRAMES, RAY_SLOTS.size), np.float32)
        for frame, slots in enumerate(RAY_SLOTS):
            pooling[:, frame, slots] = [np.ones_like(RAY_BEARINGS), np.sin(RAY_BEARINGS).round(6), np.cos(RAY_BEARINGS)]
        # The factors bring each group of features to a spread of about one.
        buffers = {
            "direction_pooling": (pooling.T * np.array([1, 2, 1], np.float32)).T.reshape(-1, RAY_SLOTS.size),
            "position_pooling": (pooling.T * np.array([-2, 6, 3], np.float32)).T.reshape(-1, RAY_SLOTS.size),
            "priority": _PRIORITY.astype(np.float32),
            "newest": RAY_SLOTS[-1],
            "mirror_rays": _MIRROR_RAYS,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of features, and per row 1 if it was mirrored, else 0."""
        # The batch goes last, where elementwise work is vectorized.
        rays = obs.T.contiguous().view(RAY_SLOTS.size, len(RAY_TAGS) + 1, -1)
        hits = rays[:, :_THINGS]
        reach = hits * rays[:, -1:]
        count, rightward, forward = (self.direction_pooling @ hits.flatten(1)).view(3, _FRAMES * _THINGS, -1).unbind()
        distance, right, ahead = (self.position_pooling @ reach.flatten(1)).view(3, _FRAMES * _THINGS, -1).unbind()
        mirrored = (self.priority @ rightward < -2e-4).float()
        seen, mean = count.clamp(max=1), count.clamp(min=1).reciprocal()
        signed_mean = torch.addcmul(mean, mean, mirrored, value=-2)
        nearness = hits.index_select(0, self.newest) - reach.index_select(0, self.newest)
        nearness = torch.lerp(nearness, nearness.index_select(0, self.mirror_rays), mirrored).flatten(0, 1)
        features = [seen, rightward * signed_mean, forward * mean, right * signed_mean, ahead * mean]
        features += [torch.addcmul(seen + seen, distance, mean), nearness + nearness]
        return torch.cat(features).T, mirrored[0]


def mirrored_actions(actions: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Rows of branches, or joint actions, with left and right swapped where `mirrored` is not 0."""
    if actions.ndim == 1:
        return np.where(mirrored, _MIRROR_JOINT[actions], actions)
    return np.where(mirrored[:, None], _MIRROR_CHOICES[np.arange(len(_MIRROR_CHOICES)), actions], actions)


class EncodeRays(PolicyWrapper):
    """Encodes observations once, on their way out of the env, rather than in every pass of every network."""

    def __init__(self, venv: VecEnv) -> None:
        if venv.observation_space.shape != _OBSERVATION_SHAPE:
            raise ValueError(f"EncodeRays takes SoccerTwos' own observations, not {venv.observation_space}")
        self.encoder = RayEncoder()
        width = self.encoder(torch.zeros(1, *_OBSERVATION_SHAPE))[0].shape[1]
        super().__init__(venv, spaces.Box(-np.inf, np.inf, (width,), np.float32))

    def _encode(self, obs: np.ndarray) -> np.ndarray:
        features, mirrored = self.encoder(torch.from_numpy(obs))
        self.mirrored = mirrored.numpy()[: self.num_envs]
        return features.numpy()

    def reset(self) -> np.ndarray:
        return self._encode(np.asarray(self.venv.reset()))

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(mirrored_actions(actions, self.mirrored))

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        finished = dones.nonzero()[0].tolist()
        last = [infos[slot]["terminal_observation"][None] for slot in finished]
        rows = self._encode(np.concatenate([obs, *last]) if last else np.asarray(obs))
        for slot, row in zip(finished, rows[self.num_envs :], strict=True):
            infos[slot]["terminal_observation"] = row.copy()
        return rows[: self.num_envs], rewards, dones, infos

    def wrap_actor(self, actor: Actor) -> Actor:
        first_columns = _MIRROR_CHOICES.shape[1] * np.arange(len(_MIRROR_CHOICES))[:, None]
        is_joint = isinstance(self.action_space, spaces.Discrete)
        mirror = _MIRROR_JOINT if is_joint else (first_columns + _MIRROR_CHOICES).ravel()
        return _EncodedActor(copy.deepcopy(self.encoder), actor, mirror)


class _EncodedActor(Actor):
    mirror: Tensor

    def __init__(self, encoder: RayEncoder, actor: Actor, mirror: np.ndarray) -> None:
        """`mirror` has, for each column of the scores, that of its mirror image."""
        super().__init__(**actor.traits)
        self.encoder, self.actor = encoder, actor
        self.register_buffer("mirror", torch.tensor(mirror), persistent=False)

    def forward(self, inputs: Tensors) -> Tensors:
        features, mirrored = self.encoder(inputs["observation"])
        outputs = self.actor({**inputs, "observation": features})
        scores = outputs["scores"]
        return {**outputs, "scores": torch.where(mirrored[:, None] > 0, scores.index_select(1, self.mirror), scores)}
