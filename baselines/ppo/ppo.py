"""The updates are Stable-Baselines3's own. These classes choose the policy and the buffer, and check keywords."""

import warnings
from typing import Annotated, Any, Unpack

import stable_baselines3
from pydantic import Field, PositiveInt

from baselines.common.options import CommonOptions, Positive, Scheduled, Share, checked, current
from baselines.ppo.buffer import TensorRolloutBuffer
from baselines.ppo.policies import BranchActorCritic


class PPO(stable_baselines3.PPO):
    """For Discrete and MultiDiscrete actions. `ent_coef` may be a schedule."""

    policy_aliases = {"MlpPolicy": BranchActorCritic}

    @checked
    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: Scheduled = 1e-3,
        n_steps: PositiveInt = 32,
        batch_size: Annotated[int, Field(ge=2)] = 1024,
        n_epochs: PositiveInt = 2,
        gamma: Share = 0.99,
        gae_lambda: Share = 0.95,
        clip_range: Scheduled = 0.2,
        ent_coef: Scheduled = 0.01,
        vf_coef: Positive = 0.5,
        max_grad_norm: Positive = 0.5,
        _init_setup_model: bool = True,
        **options: Unpack[CommonOptions],
    ) -> None:
        self.ent_schedule = ent_coef
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # Our buffer has no short one.
            super().__init__(
                policy,
                env,
                learning_rate,
                n_steps,
                batch_size,
                n_epochs,
                gamma,
                gae_lambda,
                clip_range,
                vf_coef=vf_coef,
                max_grad_norm=max_grad_norm,
                rollout_buffer_class=TensorRolloutBuffer,
                _init_setup_model=_init_setup_model,
                **options,
            )

    def train(self) -> None:
        self.ent_coef = current(self.ent_schedule, self._current_progress_remaining)
        super().train()


class A2C(stable_baselines3.A2C):
    """For Discrete and MultiDiscrete actions, with Adam and normalised advantages. `ent_coef` may be a schedule."""

    policy_aliases = {"MlpPolicy": BranchActorCritic}

    @checked
    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: Scheduled = 1e-3,
        n_steps: PositiveInt = 8,
        gamma: Share = 0.99,
        gae_lambda: Share = 0.95,
        ent_coef: Scheduled = 0.01,
        vf_coef: Positive = 0.5,
        max_grad_norm: Positive = 0.5,
        _init_setup_model: bool = True,
        **options: Unpack[CommonOptions],
    ) -> None:
        self.ent_schedule = ent_coef
        super().__init__(
            policy,
            env,
            learning_rate,
            n_steps,
            gamma,
            gae_lambda,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            use_rms_prop=False,
            normalize_advantage=True,
            rollout_buffer_class=TensorRolloutBuffer,
            _init_setup_model=_init_setup_model,
            **options,
        )

    def train(self) -> None:
        self.ent_coef = current(self.ent_schedule, self._current_progress_remaining)
        super().train()
