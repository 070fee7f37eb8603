"""The wrapper that encodes the rays of Unity's scenes, and mirrors the actions of the views that it has mirrored."""

import copy
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from baselines.common.actors import Actor, Tensors
from baselines.common.rows import features_of
from baselines.wrappers.base import FeatureWrapper, seats_of
from baselines.wrappers.ray_encoder import RayEncoder
from soccer_envs.twos import SceneGame

# Per branch, each choice's mirror image: sideways steps and turns change hands.
_MIRROR_CHOICES = np.array([[0, 1, 2], [0, 2, 1], [0, 2, 1]])
# The same for the branches' choices side by side, as in scores and in the last action.
_MIRROR_COLUMNS = (_MIRROR_CHOICES + 3 * np.arange(3)[:, None]).ravel()
# The same for the 27 joint actions.
_MIRROR_JOINT = np.arange(27).reshape(3, 3, 3)[np.ix_(*_MIRROR_CHOICES)].ravel()


def mirrored_actions(actions: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Rows of branches, or joint actions, with left and right swapped where `mirrored` is not 0."""
    if actions.ndim == 1:
        return np.where(mirrored, _MIRROR_JOINT[actions], actions)
    return np.where(mirrored[:, None], _MIRROR_CHOICES[np.arange(len(_MIRROR_CHOICES)), actions], actions)


class EncodeRays(FeatureWrapper):
    """Encodes observations once, on their way out of the env, rather than in every pass of every network.

    A last action after the rays is mirrored with them. With that or with messages, one view must be related to
    another, so the features end with a sign: -1 if they are mirrored, and else 1.
    """

    def __init__(self, venv: VecEnv) -> None:
        last_action_size = getattr(venv, "last_action_size", 0)
        has_messages = isinstance(venv.observation_space, spaces.Dict)
        seats = seats_of(venv, "EncodeRays")
        layout = seats.game.ray_layout(seats.side) if isinstance(seats.game, SceneGame) else None
        if not layout or features_of(venv.observation_space).shape != (layout.size + last_action_size,):
            raise ValueError(f"EncodeRays takes SoccerTwos' own observations, not {venv.observation_space}")
        self.encoder = RayEncoder(layout)
        self.ends_with_mirror_sign = bool(last_action_size or has_messages)
        super().__init__(venv, self.encoder.size + last_action_size + self.ends_with_mirror_sign)

    def changed(self, rows: np.ndarray, finished: np.ndarray | None) -> np.ndarray:
        rays, last_actions = np.hsplit(rows, [self.encoder.layout.size])
        features, mirrored = self.encoder.with_arrays(rays)
        if finished is None:
            self.mirrored = mirrored
        if not self.ends_with_mirror_sign:
            return features
        arrays = features, last_actions, mirrored, _MIRROR_COLUMNS
        return _with_sign(*map(torch.from_numpy, arrays)).numpy()

    def step_async(self, actions: Any) -> None:
        if isinstance(actions, dict):
            actions = {**actions, "move": mirrored_actions(actions["move"], self.mirrored)}
        else:
            actions = mirrored_actions(actions, self.mirrored)
        self.venv.step_async(actions)

    def wrap_actor(self, actor: Actor) -> Actor:
        space = self.action_space
        is_joint = isinstance(space["move"] if isinstance(space, spaces.Dict) else space, spaces.Discrete)
        return _EncodedActor(
            copy.deepcopy(self.encoder),
            actor,
            _MIRROR_JOINT if is_joint else _MIRROR_COLUMNS,
            self.ends_with_mirror_sign,
        )


def _mirrored_columns(rows: Tensor, mirrored: Tensor, images: Tensor) -> Tensor:
    """`images` has, for each column, that of its mirror image."""
    return torch.where(mirrored[:, None] > 0, rows.index_select(1, images), rows)


def _with_sign(features: Tensor, last_action: Tensor, mirrored: Tensor, images: Tensor) -> Tensor:
    last_actions = [_mirrored_columns(last_action, mirrored, images)] if last_action.shape[1] else []
    return torch.cat([features, *last_actions, 1 - 2 * mirrored[:, None]], 1)


class _EncodedActor(Actor):
    mirror_scores: Tensor
    mirror_action: Tensor

    def __init__(self, encoder: RayEncoder, actor: Actor, mirror_scores: np.ndarray, ends_with_sign: bool) -> None:
        super().__init__(**actor.traits)
        self.encoder, self.actor, self.ends_with_sign = encoder, actor, ends_with_sign
        self.register_buffer("mirror_scores", torch.tensor(mirror_scores), persistent=False)
        self.register_buffer("mirror_action", torch.tensor(_MIRROR_COLUMNS), persistent=False)

    def forward(self, inputs: Tensors) -> Tensors:
        rows, size = inputs["observation"], self.encoder.layout.size
        features, mirrored = self.encoder(rows[:, :size])
        if self.ends_with_sign:
            features = _with_sign(features, rows[:, size:], mirrored, self.mirror_action)
        outputs = self.actor({**inputs, "observation": features})
        return {**outputs, "scores": _mirrored_columns(outputs["scores"], mirrored, self.mirror_scores)}
