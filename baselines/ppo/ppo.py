"""The updates are Stable-Baselines3's own. These classes choose the policy and the buffer, and check keywords."""

import warnings
from typing import Annotated, Any, Unpack

import numpy as np
import stable_baselines3
import torch
from gymnasium import spaces
from pydantic import Field, PositiveInt
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from baselines.common.free_memory import require_memory
from baselines.common.options import CommonOptions, Positive, Scheduled, Share, checked, current
from baselines.common.scaling import RunningScale
from baselines.ppo.buffer import TensorRolloutBuffer
from baselines.ppo.parameterized import ParameterizedActorCritic
from baselines.ppo.policies import BranchActorCritic


class AroundUpdates(OnPolicyAlgorithm):
    """Lets `ent_coef` follow a schedule, and adapts the policy's input scale to each rollout once it is learned."""

    ent_schedule: Scheduled

    def _setup_model(self) -> None:
        floats = self.n_steps * self.n_envs * spaces.flatdim(self.observation_space)
        require_memory(f"n_steps={self.n_steps:,}", floats, torch.device("cpu"))
        super()._setup_model()

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        """Only an episode's last info has its statistics, and looking through a thousand others is slow."""
        assert dones is not None
        super()._update_info_buffer([infos[slot] for slot in dones.nonzero()[0]], dones[dones])

    def train(self) -> None:
        self.ent_coef = current(self.ent_schedule, self._current_progress_remaining)
        super().train()
        assert isinstance(self.rollout_buffer, TensorRolloutBuffer)
        for scale in (module for module in self.policy.modules() if isinstance(module, RunningScale)):
            scale.adapt(self.rollout_buffer.whole.observations)


class PPO(AroundUpdates, stable_baselines3.PPO):
    """For Discrete and MultiDiscrete actions, and HFO's flat ones. `ent_coef` may be a schedule."""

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
        if isinstance(getattr(env, "observation_space", None), spaces.Dict):
            raise ValueError("this PPO takes no Dict observations, and so no messages: use Stable-Baselines3's own")
        if policy == "MlpPolicy" and (layout := _flat_layout(env)):
            policy = ParameterizedActorCritic
            options["policy_kwargs"] = {**(options.get("policy_kwargs") or {}), **layout}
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


def _flat_layout(env: Any) -> dict[str, Any]:
    """How an env of ours divides its Box into scores and parameters. Empty for any other env."""
    own = getattr(env, "unwrapped", None)
    if not (isinstance(getattr(own, "action_space", None), spaces.Box) and getattr(own, "parameter_kinds", None)):
        return {}
    return {"kinds": env.unwrapped.choice_counts[0], "parameter_kinds": env.unwrapped.parameter_kinds}


class A2C(AroundUpdates, stable_baselines3.A2C):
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
