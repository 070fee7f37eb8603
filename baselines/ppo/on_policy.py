"""What our on-policy algorithms add to Stable-Baselines3's, whose updates they keep."""

import warnings
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import maybe_make_env
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import FloatSchedule

from baselines.common.algorithm import Algorithm
from baselines.common.free_memory import require_memory
from baselines.common.options import current
from baselines.common.policies import check_policy_kwargs, default_policy_kwargs
from baselines.ppo.buffer import TensorRolloutBuffer
from baselines.ppo.parameterized import ParameterizedActor, ParameterizedActorCritic
from baselines.ppo.policies import BranchActorCritic, StockCnnPolicy, StockMlpPolicy, StockMultiInputPolicy


class OnPolicy(Algorithm, OnPolicyAlgorithm):
    """Chooses a fast policy and buffer where the spaces allow them, and lets `ent_coef` follow a schedule.

    A subclass lists this class before the stock algorithm among its bases.
    """

    policy_aliases = {
        "MlpPolicy": BranchActorCritic,
        "CnnPolicy": StockCnnPolicy,
        "MultiInputPolicy": StockMultiInputPolicy,
    }
    action_spaces: ClassVar[tuple[type[spaces.Space], ...]] = (
        spaces.Discrete,
        spaces.MultiDiscrete,
        spaces.MultiBinary,
        spaces.Box,
    )
    fixed_keywords = frozenset({"use_sde"})
    setup_keywords = Algorithm.setup_keywords | {"rollout_buffer_class", "rollout_buffer_kwargs"}
    tensor_buffer_class: ClassVar[type[RolloutBuffer]] = TensorRolloutBuffer
    dict_buffer_class: ClassVar[type[RolloutBuffer]] = DictRolloutBuffer

    def __init__(
        self,
        policy: str | type[BasePolicy],
        env: GymEnv | str,
        *args: Any,
        _init_setup_model: bool = True,
        **kwargs: Any,
    ) -> None:
        if env is not None:
            # The stock constructor checks the action space with a bare assertion, so ours must come first.
            self.env = env = self._wrap_env(maybe_make_env(env, kwargs.get("verbose", 0)), kwargs.get("verbose", 0))
            self.action_space = env.action_space
            Algorithm._require_supported_spaces(self)
        # As a class, or the stock constructor would refuse Dict observations by name before we can say more.
        policy_class = self._get_policy_from_name(policy) if isinstance(policy, str) else policy
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # Our buffer has no short one.
            super().__init__(policy_class, env, *args, _init_setup_model=False, **kwargs)  # type: ignore[arg-type,misc]
        if self.env is not None:
            if isinstance(policy, str):
                self._choose_policy(policy)
            self._describe_flat_actions(is_named=isinstance(policy, str))
        if _init_setup_model:
            self._require_supported_spaces()
            if isinstance(policy, str):
                self._require_fitting_name(policy)
            self._setup_model()

    def _choose_policy(self, name: str) -> None:
        """Replace the class that a policy's name stands for, where the actions need another."""
        if name != "MlpPolicy" or self.policy_class is not BranchActorCritic:
            return
        if self._flat_action_layout() and not self.use_sde:
            self.policy_class = ParameterizedActorCritic
        elif isinstance(self.action_space, spaces.Box | spaces.MultiBinary):
            self.policy_class = StockMlpPolicy

    def _describe_flat_actions(self, is_named: bool) -> None:
        """Tell a policy for HFO's flat actions what they are. A class that was given may have been told already."""
        layout = self._flat_action_layout()
        if layout and issubclass(self.policy_class, ParameterizedActor):
            if is_named and (given := {"kinds", "parameter_kinds"} & self.policy_kwargs.keys()):
                raise ValueError(f"policy_kwargs cannot set {min(given)}: it comes from the env")
            self.policy_kwargs = {"kinds": layout[0], "parameter_kinds": layout[1]} | self.policy_kwargs

    def _require_fitting_name(self, name: str) -> None:
        space = self.observation_space
        if isinstance(space, spaces.Dict) and name != "MultiInputPolicy":
            raise ValueError(f"Dict observations, such as those with messages, need MultiInputPolicy, not {name}")
        if name == "MultiInputPolicy" and not isinstance(space, spaces.Dict):
            raise ValueError(f"MultiInputPolicy needs Dict observations, not {space}: use MlpPolicy")
        check_policy_kwargs(self.policy_class, default_policy_kwargs(name, space) | self.policy_kwargs, space)

    def _require_supported_spaces(self) -> None:
        super()._require_supported_spaces()
        if issubclass(self.policy_class, ParameterizedActor):
            self._require_no_message()

    def _unused_keywords(self) -> dict[str, str]:
        return {} if self.use_sde else {"sde_sample_freq": "it needs use_sde=True"}

    def _attributes_for(self, name: str, value: Any) -> dict[str, Any]:
        if name in ("clip_range", "clip_range_vf") and value is not None:
            value = FloatSchedule(value)
        return super()._attributes_for(name, value)

    def _keyword_assigned(self, name: str) -> None:
        super()._keyword_assigned(name)
        if name in ("gamma", "gae_lambda"):
            setattr(self.rollout_buffer, name, getattr(self, name))

    def _upgraded_from_0_1_0(self) -> dict[str, Any]:
        return {**super()._upgraded_from_0_1_0(), "ent_coef": vars(self).get("ent_schedule", self.ent_coef)}

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "ent_schedule"]

    def _setup_model(self) -> None:
        self._require_rollout_memory()
        check_policy_kwargs(self.policy_class, self.policy_kwargs, self.observation_space)
        if self.rollout_buffer_class is None:
            is_dict = isinstance(self.observation_space, spaces.Dict)
            self.rollout_buffer_class = self.dict_buffer_class if is_dict else self.tensor_buffer_class
        super()._setup_model()

    def _require_rollout_memory(self) -> None:
        floats = self.n_steps * self.n_envs * spaces.flatdim(self.observation_space)
        require_memory(f"n_steps={self.n_steps:,}", floats, torch.device("cpu"))

    def _resize_rollout_buffer(self) -> None:
        if self.rollout_buffer.buffer_size != self.n_steps:
            # `n_steps` was assigned. The rollout begins with a reset of the buffer, which gives it the new size.
            self._require_rollout_memory()
            self.rollout_buffer.buffer_size = self.n_steps

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> bool:
        self._resize_rollout_buffer()
        return super().collect_rollouts(*args, **kwargs)

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        """Only an episode's last info has its statistics, and looking through a thousand others is slow."""
        assert dones is not None
        super()._update_info_buffer([infos[index] for index in dones.nonzero()[0]], dones[dones])

    def train(self) -> None:
        # The stock update reads a number.
        given = self.ent_coef
        vars(self)["ent_coef"] = current(given, self._current_progress_remaining)
        try:
            super().train()
        finally:
            vars(self)["ent_coef"] = given
        # Only now, since the update compares probabilities with those under the statistics that collected the steps.
        if hasattr(self.policy, "adapt_inputs"):
            buffer = self.rollout_buffer
            if isinstance(buffer, TensorRolloutBuffer):  # It has them on the device already.
                observations: Any = buffer.as_batch.observations
            else:
                observations = buffer.observations.reshape(-1, *buffer.obs_shape)
            self.policy.adapt_inputs(observations)  # type: ignore[operator]
