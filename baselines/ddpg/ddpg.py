"""DDPG with inverted gradients, multi-step targets and an optional RND bonus."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import torch
from gymnasium import spaces
from pydantic import PositiveInt
from stable_baselines3.common.noise import ActionNoise, VectorizedActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from torch import Tensor
from torch.nn.functional import mse_loss

from baselines.common.algorithm import checked
from baselines.common.networks import descend, in_pieces, move_towards
from baselines.common.off_policy import GradientSteps, SequenceAlgorithm, Statistics, Targets
from baselines.common.options import PositiveShare, Scheduled, Share, current, falling_exploration
from baselines.common.replay import Sequences
from baselines.common.returns import lambda_returns
from baselines.common.rnd import RNDOptions
from baselines.ddpg.exploration import RandomActions
from baselines.ddpg.losses import actor_loss
from baselines.ddpg.policies import DDPGPolicy

DEFAULT_BONUS = 0.005
# The keywords that are handed to the policy.
_POLICY_KEYWORDS = ("critic", "parameter_kinds", "excluded_kinds", "rare_kinds", "upper_half")


class RNDDDPG(SequenceAlgorithm):
    """DDPG for `Dict(kind=Discrete, params=Box)` and Box actions, with Random Network Distillation.

    Of an observation `Dict(features, messages, heard)`, the actor and the critic see `features`, and RND sees it all.
    It also takes the keywords of `SequenceAlgorithm`, whose `learning_rate` is the critic's. By default it
    makes fewer and larger updates, since each takes so many operations that a small one is mostly overhead.

    :param tau: How far the targets move per update. 1 copies the networks.
    :param exploration: The chance of a uniformly random kind and parameters. By default it falls from 1 to 0.05
        over the first fifth of training.
    :param exploration_steps: The most steps for which such an action is held. Short holds are the most common.
    :param parameter_noise: The spread of Gaussian noise on the parameters of the other actions.
    :param action_noise: Stable-Baselines3's noise, added as well: to the parameters, or to the scores and parameters.
    :param priority_share: This share of the replayed sequences is drawn by how much better than expected they turned
        out, so that a rare goal or a rare sight is learned from many times.
    :param critic: "single" reads the whole action. "multi_pass" and "basis" value each kind with its own parameters
        only. By default "basis" wherever `parameter_kinds` is known.
    :param parameter_kinds: The kind that reads each parameter. By default, the env's attribute of this name.
    :param excluded_kinds: Kinds that are never played.
    :param rare_kinds: Kinds that have an effect in few states, such as a kick. The actor improves their parameters
        only in states where they were played: elsewhere the critic's gradient is noise, which would drown the rest.
        Their parameters get twice the noise.
    :param upper_half: Parameters that keep to the upper half of their range, such as the power of a dash.
    :param independent: Give each of the env's `learners_per_match` its own networks, rather than one for all.
    :param rnd: As in `SequenceAlgorithm`, but on by default. `{"weight": 0}` gives plain DDPG.
    :param silent: Send zeros where the actions have a `message`, which it cannot learn, instead of refusing them.
    """

    policy_aliases = dict.fromkeys(("MlpPolicy", "CnnPolicy", "MultiInputPolicy"), DDPGPolicy)
    policy: DDPGPolicy
    action_spaces = (spaces.Dict, spaces.Box)
    fixed_keywords = SequenceAlgorithm.fixed_keywords | {*_POLICY_KEYWORDS, "independent"}
    data_parallel = True

    @checked
    def __init__(
        self,
        policy: str | type[BasePolicy],
        env: GymEnv | str,
        *,
        learning_rate: Scheduled = 3e-3,
        batch_size: PositiveInt = 512,
        gradient_steps: GradientSteps = 1,
        target_update_interval: PositiveInt = 6,
        actor_learning_rate: Scheduled = 1e-3,
        tau: PositiveShare = 1.0,
        exploration: Scheduled = falling_exploration,
        exploration_steps: PositiveInt = 1,
        parameter_noise: Scheduled = 0.1,
        action_noise: ActionNoise | None = None,
        priority_share: Share = 0.0,
        critic: Literal["single", "multi_pass", "basis"] | None = None,
        parameter_kinds: Sequence[int] | None = None,
        excluded_kinds: Sequence[int] = (),
        rare_kinds: Sequence[int] = (),
        upper_half: Sequence[int] = (),
        independent: bool = False,
        rnd: RNDOptions | None = None,
        silent: bool = False,
        _init_setup_model: bool = True,
        **options: Any,
    ) -> None:
        rnd = RNDOptions(**{"weight": DEFAULT_BONUS, **(rnd.model_dump(exclude_unset=True) if rnd else {})})
        options |= {"learning_rate": learning_rate, "batch_size": batch_size, "gradient_steps": gradient_steps}
        options["target_update_interval"] = target_update_interval
        super().__init__(policy, env, rnd=rnd, _init_setup_model=False, **options)
        self.actor_learning_rate, self.tau, self.silent = actor_learning_rate, tau, silent
        self.exploration, self.parameter_noise, self.action_noise = exploration, parameter_noise, action_noise
        self.exploration_steps, self.priority_share = exploration_steps, priority_share
        if self.env is not None:
            parameter_kinds = parameter_kinds or self._env_attribute("parameter_kinds")
            critic = critic or ("single" if parameter_kinds is None else "basis")
            if critic != "single" and parameter_kinds is None:
                raise ValueError(
                    f"the critic {critic!r} needs Dict actions and parameter_kinds: the kind that reads each parameter"
                )
            if independent:
                self.n_learners = self._env_attribute("learners_per_match") or self.n_envs
            layout = self._flat_action_layout()
            values = critic, parameter_kinds, excluded_kinds, rare_kinds, upper_half
            own = dict(zip(_POLICY_KEYWORDS, values, strict=True))
            own |= {"learners": self.n_learners, "flat_kinds": layout[0] if layout else 0}
            for name in own.keys() & self.policy_kwargs.keys():
                advice = f"pass {name} to RNDDDPG itself" if name in _POLICY_KEYWORDS else "RNDDDPG works it out"
                raise ValueError(f"policy_kwargs cannot set {name}: {advice}")
            self.policy_kwargs |= own
        if _init_setup_model:
            self._require_supported_spaces()
            self._setup_model()

    def _setup_model(self) -> None:
        super()._setup_model()
        self._random_actions = RandomActions(self.n_envs, self.policy.action_size, self.device)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_random_actions"]

    def _require_supported_spaces(self) -> None:
        super()._require_supported_spaces()
        if not self.silent:
            self._require_no_message()

    def _upgraded_from_0_1_0(self) -> dict[str, Any]:
        return {**super()._upgraded_from_0_1_0(), "silent": True}

    def _unused_keywords(self) -> Mapping[str, str]:
        if self.policy_kwargs.get("parameter_kinds") is None:
            return {"rare_kinds": "it needs parameter_kinds, the kind that reads each parameter"}
        return {}

    def _keyword_value(self, name: str) -> Any:
        if name == "independent":
            return self.n_learners > 1
        return self.policy_kwargs[name] if name in _POLICY_KEYWORDS else super()._keyword_value(name)

    def _attributes_for(self, name: str, value: Any) -> dict[str, Any]:
        if name == "independent" and value and "n_learners" in vars(self):
            return {}  # It was built so, though perhaps with a single learner.
        return super()._attributes_for(name, value)

    def _apply_schedules(self) -> None:
        super()._apply_schedules()
        _, actors = self.policy.optimizer.param_groups
        actors["lr"] = current(self.actor_learning_rate, self._current_progress_remaining)
        self.logger.record("train/exploration", current(self.exploration, self._current_progress_remaining))

    def _explore(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        actions, no_log_probs = self.acting_policy.act(rows, deterministic=True)
        params, remaining = actions[:, self.policy.kinds :], self._current_progress_remaining
        noise = current(self.parameter_noise, remaining) * self.policy.noise_scale
        params.addcmul_(torch.randn_like(params), noise)
        if self.action_noise is not None:
            self._add_action_noise(actions)
        params.clamp_(-1, 1)
        chance = current(self.exploration, remaining)
        return self._random_actions.mixed_into(actions, chance, self.exploration_steps), no_log_probs

    def _noise_per_env(self) -> VectorizedActionNoise:
        assert self.action_noise is not None
        noise = self.action_noise
        if isinstance(noise, VectorizedActionNoise):
            if noise.n_envs == self.n_envs:
                return noise
            noise = noise.base_noise  # The model was loaded into another number of envs.
        self.action_noise = VectorizedActionNoise(noise, self.n_envs)
        return self.action_noise

    def _add_action_noise(self, actions: Tensor) -> None:
        noise = torch.as_tensor(self._noise_per_env()(), device=self.device).reshape(self.n_envs, -1)
        params = self.policy.action_size - self.policy.kinds
        if noise.shape[1] not in (1, params, self.policy.action_size):
            raise ValueError(f"action_noise has {noise.shape[1]} values, and the actions have {params} parameters")
        actions[:, -max(noise.shape[1], params) :] += noise

    def _episodes_ended(self, envs: list[int]) -> None:
        self._random_actions.release(envs)
        if self.action_noise is not None:
            self._noise_per_env().reset(envs)

    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        target = self.policy.targets[learner]
        # One move for the whole period, as far as a move of `tau` after each update would go.
        move_towards(target, self.policy.learners[learner], 1 - (1 - self.tau) ** self.target_update_interval)
        inputs = self.policy.inputs(sequences.observations)
        values = in_pieces(target.value, inputs, size=512)
        returns = lambda_returns(sequences, values, self.gamma, self.trace_decay)
        if self.priority_share:
            self.replay_buffer.priorities.put_(sequences.cells, (returns - sequences.at_steps(values)).relu().square())
        return {"inputs": inputs, "actions": sequences.actions, "returns": returns.flatten()}

    def _update(self, batch: Targets, learner: int) -> Statistics:
        networks, inputs = self.policy.learners[learner], batch["inputs"]
        proposal = networks.propose(inputs)
        q_taken, objective = networks.evaluate(inputs, batch["actions"], proposal)
        critic_loss = mse_loss(q_taken, batch["returns"])
        descend(self.policy.optimizer, critic_loss + actor_loss(objective, proposal), self.max_grad_norm)
        return {"critic_loss": critic_loss.detach(), "q_mean": q_taken.detach().mean()}
