"""DDPG with inverted gradients, multi-step targets and an optional RND bonus."""

from collections.abc import Sequence
from typing import Any, Unpack

import torch
from gymnasium import spaces
from pydantic import NonNegativeInt, PositiveInt
from stable_baselines3.common.utils import polyak_update, update_learning_rate
from torch import Tensor
from torch.nn.functional import mse_loss

from baselines.common.networks import descend
from baselines.common.off_policy import SequenceAlgorithm, Statistics, Targets, in_pieces
from baselines.common.options import CommonOptions, Positive, Scheduled, Share, Weight, checked, current
from baselines.common.replay import Sequences
from baselines.common.returns import lambda_returns
from baselines.common.rnd import RNDOptions
from baselines.ddpg.losses import actor_loss
from baselines.ddpg.policies import DDPGPolicy


def _falling_exploration(progress_remaining: float) -> float:
    return max(1 - 5 * (1 - progress_remaining), 0.05)


class RNDDDPG(SequenceAlgorithm):
    """DDPG for `Dict(kind=Discrete, params=Box)` and Box actions, with Random Network Distillation.

    Of an observation `Dict(features, messages, heard)`, the actor and the critic see `features`, and RND sees it all.

    :param learning_rate: The critic's.
    :param trace_decay: The λ of the returns, which look up to `sequence_length` steps ahead. 0 gives one-step targets.
    :param target_update_interval: Updates between two moves of the target networks.
    :param tau: How far the targets move per update. 1 copies the networks.
    :param exploration: The chance of a uniformly random kind and parameters. By default it falls from 1 to 0.05
        over the first fifth of training.
    :param parameter_noise: The spread of Gaussian noise on the parameters of the other actions.
    :param multi_pass: Value each kind with its own parameters only. By default, wherever `parameter_kinds` is known.
    :param parameter_kinds: The kind that reads each parameter. By default, the env's attribute of this name.
    :param excluded_kinds: Kinds that are never played.
    :param independent: Give each of the env's `learners_per_match` its own networks, rather than one for all.
    :param rnd: The bonus's `weight` and networks.
    :param policy_kwargs: `net_arch` and `activation_fn`.
    """

    policy_aliases = {"MlpPolicy": DDPGPolicy, "MultiInputPolicy": DDPGPolicy}
    policy: DDPGPolicy

    @checked
    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: Scheduled = 1e-3,
        actor_learning_rate: Scheduled = 3e-4,
        buffer_size: PositiveInt = 500_000,
        learning_starts: NonNegativeInt = 500,
        batch_size: PositiveInt = 128,
        gamma: Share = 0.99,
        train_freq: PositiveInt = 8,
        gradient_steps: PositiveInt = 4,
        sequence_length: PositiveInt = 8,
        trace_decay: Share = 0.7,
        target_update_interval: PositiveInt = 25,
        tau: Share = 1.0,
        exploration: Scheduled = _falling_exploration,
        parameter_noise: Weight = 0.1,
        multi_pass: bool | None = None,
        parameter_kinds: Sequence[int] | None = None,
        excluded_kinds: Sequence[int] = (),
        independent: bool = False,
        rnd: RNDOptions = RNDOptions(weight=0.01),  # noqa: B008
        max_grad_norm: Positive = 10.0,
        _init_setup_model: bool = True,
        **options: Unpack[CommonOptions],
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate=learning_rate,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            tau=tau,
            gamma=gamma,
            train_freq=train_freq,
            gradient_steps=gradient_steps,
            sequence_length=sequence_length,
            target_update_interval=target_update_interval,
            rnd=rnd,
            action_spaces=(spaces.Dict, spaces.Box),
            **options,
        )
        self.actor_learning_rate, self.trace_decay, self.max_grad_norm = actor_learning_rate, trace_decay, max_grad_norm
        self.exploration, self.parameter_noise = exploration, parameter_noise
        if self.env is not None:
            if parameter_kinds is None and isinstance(self.action_space, spaces.Dict):
                parameter_kinds = self._env_attribute("parameter_kinds")
            if multi_pass and parameter_kinds is None:
                raise ValueError(
                    "multi_pass needs Dict actions and parameter_kinds: the kind that reads each parameter"
                )
            if independent:
                self.n_learners = self._env_attribute("learners_per_match") or self.n_envs
            self.policy_kwargs = {
                **self.policy_kwargs,
                "learners": self.n_learners,
                "parameter_kinds": None if multi_pass is False else parameter_kinds,
                "excluded_kinds": excluded_kinds,
            }
        if _init_setup_model:
            self._setup_model()

    def _env_attribute(self, name: str) -> Any:
        assert self.env is not None
        return self.env.get_attr(name, 0)[0] if self.env.has_attr(name) else None

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return [*super()._get_torch_save_params()[0], "policy.actor_optimizer"], []

    def _set_learning_rates(self) -> None:
        super()._set_learning_rates()
        update_learning_rate(
            self.policy.actor_optimizer, current(self.actor_learning_rate, self._current_progress_remaining)
        )
        self.logger.record("train/exploration", current(self.exploration, self._current_progress_remaining))

    def _explore(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        actions, no_log_probs = self.policy.act(rows, deterministic=True)
        params = actions[:, self.policy.kinds :]
        params.add_(torch.randn_like(params), alpha=self.parameter_noise).clamp_(-1, 1)
        at_random = torch.rand_like(actions[:, :1]) < current(self.exploration, self._current_progress_remaining)
        return torch.where(at_random, torch.empty_like(actions).uniform_(-1, 1), actions), no_log_probs

    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        target, share = self.policy.targets[learner], 1 - (1 - self.tau) ** self.target_update_interval
        polyak_update(self.policy.learners[learner].parameters(), target.parameters(), share)
        inputs = self.policy.inputs(sequences.observations)
        returns = lambda_returns(sequences, in_pieces(target.value, inputs, size=512), self.gamma, self.trace_decay)
        return {"inputs": inputs, "actions": sequences.actions, "returns": returns.flatten()}

    def _update(self, batch: Targets, learner: int) -> Statistics:
        networks, inputs = self.policy.learners[learner], batch["inputs"]
        q_taken = networks.q_taken(inputs, batch["actions"])
        critic_loss = mse_loss(q_taken, batch["returns"])
        descend(self.policy.optimizer, critic_loss, self.max_grad_norm)
        proposal = networks.actor(inputs)
        descend(
            self.policy.actor_optimizer, actor_loss(networks.objective(inputs, proposal), proposal), self.max_grad_norm
        )
        return {"critic_loss": critic_loss.detach(), "q_mean": q_taken.detach().mean()}
