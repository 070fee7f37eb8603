"""sb3-contrib's MaskablePPO, for HFO's high-level actions."""

from typing import Any, Unpack

import sb3_contrib
from gymnasium import spaces
from pydantic import PositiveInt
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from baselines.common.options import CommonOptions, Scheduled, Share, checked
from baselines.common.scaling import RunningScale
from baselines.ppo.buffer import TensorRolloutBuffer
from baselines.ppo.ppo import AroundUpdates


class _Scaled(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, spaces.flatdim(observation_space))
        self.scale = RunningScale(self.features_dim)

    def forward(self, obs: Tensor) -> Tensor:
        return self.scale(obs)


class _MaskedBuffer(MaskableRolloutBuffer, TensorRolloutBuffer):
    samples = MaskableRolloutBufferSamples
    fields = (*TensorRolloutBuffer.fields, "action_masks")
    get = TensorRolloutBuffer.get


class MaskedActorCritic(MaskableActorCriticPolicy):
    """The stock policy, on standardised inputs."""

    stochastic = True
    # An exported policy is played with the masks.
    masked = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"features_extractor_class": _Scaled, **kwargs})

    def actors(self) -> list[nn.Module]:
        return [nn.Sequential(self.features_extractor, self.mlp_extractor.policy_net, self.action_net)]


class MaskablePPO(AroundUpdates, sb3_contrib.MaskablePPO):
    """For an env with `action_masks`. `ent_coef` may be a schedule."""

    policy_aliases = {"MlpPolicy": MaskedActorCritic}

    @checked
    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: Scheduled = 1e-3,
        n_steps: PositiveInt = 64,
        batch_size: PositiveInt = 2048,
        n_epochs: PositiveInt = 2,
        gamma: Share = 0.99,
        gae_lambda: Share = 0.95,
        ent_coef: Scheduled = 0.01,
        _init_setup_model: bool = True,
        **options: Unpack[CommonOptions],
    ) -> None:
        if env is not None and not isinstance(env.action_space, spaces.Discrete):
            raise ValueError("MaskablePPO needs Discrete actions: in HFO, flat_actions and actions without parameters")
        self.ent_schedule = ent_coef
        settings = learning_rate, n_steps, batch_size, n_epochs, gamma, gae_lambda
        super().__init__(
            policy, env, *settings, rollout_buffer_class=_MaskedBuffer, _init_setup_model=_init_setup_model, **options
        )
