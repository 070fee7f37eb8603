"""sb3-contrib's MaskablePPO, for HFO's high-level actions."""

from typing import Any

import numpy as np
import sb3_contrib
from gymnasium import spaces
from pydantic import PositiveInt
from sb3_contrib.common.maskable import policies as stock
from sb3_contrib.common.maskable.buffers import (
    MaskableDictRolloutBuffer,
    MaskableRolloutBuffer,
    MaskableRolloutBufferSamples,
)
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import GymEnv
from torch import Tensor, nn

from baselines.common.algorithm import checked
from baselines.common.options import Scheduled, Share
from baselines.common.rows import RowLayout
from baselines.common.saving import AtomicallySavedPolicy
from baselines.common.scaling import RunningScale
from baselines.ppo.buffer import TensorRolloutBuffer
from baselines.ppo.on_policy import OnPolicy


class _Scaled(BaseFeaturesExtractor):
    """Flattens and standardises."""

    def __init__(self, observation_space: spaces.Space) -> None:
        super().__init__(observation_space, get_flattened_obs_dim(observation_space))
        self.scale = RunningScale(self.features_dim)

    def forward(self, obs: Tensor) -> Tensor:
        return self.scale(obs.flatten(1))


class _MaskedBuffer(MaskableRolloutBuffer, TensorRolloutBuffer):
    samples = MaskableRolloutBufferSamples
    fields = (*TensorRolloutBuffer.fields, "action_masks")
    get = TensorRolloutBuffer.get


class MaskedCnnPolicy(AtomicallySavedPolicy, stock.MaskableActorCriticCnnPolicy):
    """sb3-contrib's "CnnPolicy", with atomic saves."""


class MaskedMultiInputPolicy(AtomicallySavedPolicy, stock.MaskableMultiInputActorCriticPolicy):
    """sb3-contrib's "MultiInputPolicy", with atomic saves."""


class MaskedActorCritic(AtomicallySavedPolicy, stock.MaskableActorCriticPolicy):
    """sb3-contrib's "MlpPolicy". Its default features extractor standardises the inputs."""

    stochastic = True
    # An exported policy is played with the masks.
    masked = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"features_extractor_class": _Scaled, **kwargs})

    def adapt_inputs(self, obs: np.ndarray | Tensor) -> None:
        """Fold a batch of observations into the statistics that standardise the inputs."""
        for extractor in {self.pi_features_extractor, self.vf_features_extractor}:
            if isinstance(extractor, _Scaled):
                layout = RowLayout(self.observation_space, self.normalize_images)
                extractor.scale.adapt(layout.flatten(obs, self.device))

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.features_extractor, self.mlp_extractor.policy_net, self.action_net)]


class MaskablePPO(OnPolicy, sb3_contrib.MaskablePPO):
    """For an env with `action_masks`. It takes all of its parent's keywords, and `ent_coef` may be a schedule."""

    policy_aliases = {
        "MlpPolicy": MaskedActorCritic,
        "CnnPolicy": MaskedCnnPolicy,
        "MultiInputPolicy": MaskedMultiInputPolicy,
    }
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
    tensor_buffer_class = _MaskedBuffer
    dict_buffer_class = MaskableDictRolloutBuffer

    @checked
    def __init__(
        self,
        policy: str | type[BasePolicy],
        env: GymEnv | str,
        learning_rate: Scheduled = 1e-3,
        n_steps: PositiveInt = 64,
        batch_size: PositiveInt | None = 2048,
        n_epochs: PositiveInt = 2,
        gamma: Share = 0.99,
        gae_lambda: Share = 0.95,
        ent_coef: Scheduled = 0.01,
        **options: Any,
    ) -> None:
        settings = learning_rate, n_steps, batch_size, n_epochs, gamma, gae_lambda
        super().__init__(policy, env, *settings, ent_coef=ent_coef, **options)

    def _choose_policy(self, name: str) -> None:
        """Keep the class from `policy_aliases`, whatever the action space."""

    def _require_supported_spaces(self) -> None:
        super()._require_supported_spaces()
        # Our envs offer masks only where the actions are Discrete.
        if self._env_attribute("choice_counts") and not isinstance(self.action_space, spaces.Discrete):
            raise ValueError("MaskablePPO needs Discrete actions: in HFO, flat_actions and actions without parameters")
