"""DDPG with inverted gradients, multi-step targets and an optional RND bonus."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import torch
from gymnasium import spaces
from pydantic import Field
from stable_baselines3.common.utils import polyak_update
from torch import Tensor
from torch.nn.functional import mse_loss

from baselines.common.networks import descend, in_pieces
from baselines.common.off_policy import SequenceAlgorithm, Statistics, Targets
from baselines.common.options import Scheduled, checked, current, falling_exploration
from baselines.common.replay import Sequences
from baselines.common.returns import lambda_returns
from baselines.common.rnd import RNDOptions
from baselines.ddpg.losses import actor_loss
from baselines.ddpg.policies import DDPGPolicy

DEFAULT_BONUS = 0.005


class RNDDDPG(SequenceAlgorithm):
    """DDPG for `Dict(kind=Discrete, params=Box)` and Box actions, with Random Network Distillation.

    Of an observation `Dict(features, messages, heard)`, the actor and the critic see `features`, and RND sees it all.
    It also takes the keywords of `SequenceAlgorithm`, whose `learning_rate` is the critic's.

    :param tau: How far the targets move per update. 1 copies the networks.
    :param exploration: The chance of a uniformly random kind and parameters. By default it falls from 1 to 0.05
        over the first fifth of training.
    :param parameter_noise: The spread of Gaussian noise on the parameters of the other actions.
    :param critic: "single" reads the whole action. "multi_pass" and "basis" value each kind with its own parameters
        only. By default "basis" wherever `parameter_kinds` is known.
    :param parameter_kinds: The kind that reads each parameter. By default, the env's attribute of this name.
    :param excluded_kinds: Kinds that are never played.
    :param rare_kinds: Kinds that have an effect in few states, such as a kick. The actor improves their parameters
        only in states where they were played: elsewhere the critic's gradient is noise, which would drown the rest.
        Their parameters get twice the noise.
    :param upper_half: Parameters that keep to the upper half of their range, such as the power of a dash.
    :param independent: Give each of the env's `learners_per_match` its own networks, rather than one for all.
    :param rnd: As there, but on by default. `{"weight": 0}` gives plain DDPG.
    :param policy_kwargs: `net_arch` and `activation_fn`.
    """

    policy_aliases = {"MlpPolicy": DDPGPolicy, "MultiInputPolicy": DDPGPolicy}
    policy: DDPGPolicy
    action_spaces = (spaces.Dict, spaces.Box)

    @checked
    def __init__(
        self,
        policy: Any,
        env: Any,
        *,
        actor_learning_rate: Scheduled = 3e-4,
        tau: Annotated[float, Field(gt=0, le=1)] = 1.0,
        exploration: Scheduled = falling_exploration,
        parameter_noise: Scheduled = 0.1,
        critic: Literal["single", "multi_pass", "basis"] | None = None,
        parameter_kinds: Sequence[int] | None = None,
        excluded_kinds: Sequence[int] = (),
        rare_kinds: Sequence[int] = (),
        upper_half: Sequence[int] = (),
        independent: bool = False,
        rnd: RNDOptions | None = None,
        _init_setup_model: bool = True,
        **options: Any,
    ) -> None:
        rnd = RNDOptions(**{"weight": DEFAULT_BONUS, **(rnd.model_dump(exclude_unset=True) if rnd else {})})
        super().__init__(policy, env, rnd=rnd, _init_setup_model=False, **options)
        self.actor_learning_rate, self.tau = actor_learning_rate, tau
        self.exploration, self.parameter_noise = exploration, parameter_noise
        if self.env is not None:
            parameter_kinds = parameter_kinds or self._env_attribute("parameter_kinds")
            flat_kinds = isinstance(self.action_space, spaces.Box) and self._env_attribute("choice_counts")
            critic = critic or ("single" if parameter_kinds is None else "basis")
            if critic != "single" and parameter_kinds is None:
                raise ValueError(
                    f"the critic {critic!r} needs Dict actions and parameter_kinds: the kind that reads each"
                )
            if independent:
                self.n_learners = self._env_attribute("learners_per_match") or self.n_envs
            self.policy_kwargs = {
                **self.policy_kwargs,
                "learners": self.n_learners,
                "critic": critic,
                "parameter_kinds": parameter_kinds,
                "excluded_kinds": excluded_kinds,
                "rare_kinds": rare_kinds,
                "upper_half": upper_half,
                "flat_kinds": flat_kinds[0] if flat_kinds else 0,
            }
        if _init_setup_model:
            self._setup_model()

    def _env_attribute(self, name: str) -> Any:
        assert self.env is not None
        return self.env.get_attr(name, 0)[0] if self.env.has_attr(name) else None

    def _apply_schedules(self) -> None:
        super()._apply_schedules()
        self.policy.optimizer.param_groups[1]["lr"] = current(
            self.actor_learning_rate, self._current_progress_remaining
        )
        self.logger.record("train/exploration", current(self.exploration, self._current_progress_remaining))

    def _explore(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        actions, no_log_probs = self.acting_policy.act(rows, deterministic=True)
        params, remaining = actions[:, self.policy.kinds :], self._current_progress_remaining
        noise = current(self.parameter_noise, remaining) * self.policy.noise_scale
        params.addcmul_(torch.randn_like(params), noise).clamp_(-1, 1)
        at_random = torch.rand_like(actions[:, :1]) < current(self.exploration, remaining)
        return torch.where(at_random, torch.empty_like(actions).uniform_(-1, 1), actions), no_log_probs

    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        target, share = self.policy.targets[learner], 1 - (1 - self.tau) ** self.target_update_interval
        polyak_update(self.policy.learners[learner].parameters(), target.parameters(), share)
        inputs = self.policy.inputs(sequences.observations)
        returns = lambda_returns(sequences, in_pieces(target.value, inputs, size=512), self.gamma, self.trace_decay)
        return {"inputs": inputs, "actions": sequences.actions, "returns": returns.flatten()}

    def _update(self, batch: Targets, learner: int) -> Statistics:
        networks, inputs = self.policy.learners[learner], batch["inputs"]
        proposal = networks.actor(inputs)
        q_taken, objective = networks.evaluate(inputs, batch["actions"], proposal)
        critic_loss = mse_loss(q_taken, batch["returns"])
        descend(self.policy.optimizer, critic_loss + actor_loss(objective, proposal), self.max_grad_norm)
        return {"critic_loss": critic_loss.detach(), "q_mean": q_taken.detach().mean()}
