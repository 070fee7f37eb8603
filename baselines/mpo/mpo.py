"""MPO: a Retrace critic, an E-step with a learned temperature, and an M-step under a KL bound."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from gymnasium import spaces
from pydantic import PositiveInt
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor
from torch.nn.functional import mse_loss

from baselines.common import branches
from baselines.common.algorithm import checked
from baselines.common.networks import descend, in_pieces
from baselines.common.off_policy import SequenceAlgorithm, Statistics, Targets
from baselines.common.options import Positive, PositiveScheduled, Scheduled, Share, current
from baselines.common.replay import Sequences
from baselines.common.returns import retrace
from baselines.mpo import losses
from baselines.mpo.policies import BranchPolicy, Duals, GaussianPolicy, JointPolicy

# The bound of the second E-step, which favours actions inside the Box.
EPSILON_PENALTY = 1e-3


class MPO(SequenceAlgorithm):
    """Maximum a Posteriori Policy Optimisation (https://arxiv.org/abs/1806.06920), for Discrete, MultiDiscrete and Box.

    It also takes the keywords of `SequenceAlgorithm`.

    :param critic: For discrete actions, "additive" gives an advantage per branch, and "joint" one per joint action.
    :param epsilon: The E-step's bound on KL(q ‖ target policy). By default 0.02, or 0.1 for a Box.
    :param epsilon_policy: The M-step's bound on KL(target policy ‖ policy); for a Box, on each dimension's mean.
        By default 0.003, or 0.01 for a Box.
    :param epsilon_std: For a Box, the M-step's bound on each dimension's spread.
    :param initial_temperature: Where η starts. It, and the multiplier that starts at `initial_alpha`, learn at
        `dual_learning_rate`.
    :param action_samples: For a Box, the actions drawn per state.
    :param ent_coef: For discrete actions, the E-step adds `-ent_coef * log π` to Q, so the policy settles at
        softmax(Q / ent_coef) rather than collapsing.
    :param residual_weight: For discrete actions, the weight of an M-step term that corrects for the critic's error
        on the action taken. 0 leaves it out.
    :param vf_coef: The weight of the critic's loss. It matters when the trunk is shared.
    :param memory: Make the policy recurrent. It learns through whole replayed sequences.
    :param policy_kwargs: Stable-Baselines3's. For a Box also `initial_std`. Otherwise also `advantage_scale`;
        `critic_inputs`, how many of the last inputs only the critic sees, through `critic_arch`; and for the
        additive critic, `share_trunk`.
    """

    policy_aliases = dict.fromkeys(("MlpPolicy", "CnnPolicy", "MultiInputPolicy"), BranchPolicy)
    policy: Any
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete, spaces.Box)
    fixed_keywords = SequenceAlgorithm.fixed_keywords | {"critic", "initial_temperature", "initial_alpha"}
    data_parallel = True
    critic = "additive"

    @checked
    def __init__(
        self,
        policy: str | type[BasePolicy],
        env: GymEnv | str,
        *,
        critic: Literal["additive", "joint"] = "additive",
        epsilon: Positive | None = None,
        epsilon_policy: PositiveScheduled | None = None,
        epsilon_std: Positive = 1e-4,
        initial_temperature: Positive = 1.0,
        initial_alpha: Positive = 1.0,
        dual_learning_rate: Positive = 1e-2,
        action_samples: PositiveInt = 16,
        ent_coef: Scheduled = 0.0,
        residual_weight: Share = 1.0,
        vf_coef: Positive = 1.0,
        memory: bool = False,
        **options: Any,
    ) -> None:
        self.critic, self.memory = critic, memory
        self.epsilon, self.epsilon_policy, self.epsilon_std = epsilon, epsilon_policy, epsilon_std
        self.initial_temperature, self.initial_alpha = initial_temperature, initial_alpha
        self.dual_learning_rate, self.action_samples = dual_learning_rate, action_samples
        self.ent_coef, self.residual_weight, self.vf_coef = ent_coef, residual_weight, vf_coef
        super().__init__(policy, env, **options)

    @property
    def _continuous(self) -> bool:
        return isinstance(self.action_space, spaces.Box)

    def _unused_keywords(self) -> Mapping[str, str]:
        if self._continuous:
            return dict.fromkeys(("critic", "ent_coef", "residual_weight"), "it applies to discrete actions only")
        return dict.fromkeys(("epsilon_std", "action_samples"), "it applies to Box actions only")

    def _setup_model(self) -> None:
        if self._continuous and self.policy_class is BranchPolicy:
            self.policy_class = GaussianPolicy
        elif self.critic == "joint" and not issubclass(self.policy_class, JointPolicy):
            if self.policy_class is not BranchPolicy:
                raise TypeError(f'critic="joint" needs a subclass of JointPolicy, not {self.policy_class.__name__}')
            self.policy_class = JointPolicy
        super()._setup_model()
        starts: dict[str, Any] = {"temperature": self.initial_temperature, "alpha": self.initial_alpha}
        if self._continuous:
            alphas = torch.full([self.policy.action_size], self.initial_alpha)
            starts |= {"alpha": alphas, "alpha_std": 10 * alphas, "penalty_temperature": self.initial_temperature}
        self.duals = Duals(self.dual_learning_rate, self.device, **starts)
        # A random stream of its own, since the updates may run beside the collection.
        self._draws = torch.Generator(self.device).manual_seed(torch.initial_seed() ^ 0x5EED)

    def _apply_schedules(self) -> None:
        super()._apply_schedules()
        update_learning_rate(self.duals.optimizer, self.dual_learning_rate)
        self._epsilon_now = self.epsilon or (0.1 if self._continuous else 0.02)
        epsilon_policy = self.epsilon_policy or (0.01 if self._continuous else 0.003)
        self._epsilon_policy_now = current(epsilon_policy, self._current_progress_remaining)
        self._ent_coef_now = current(self.ent_coef, self._current_progress_remaining)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_draws"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return [*super()._get_torch_save_params()[0], "duals", "duals.optimizer"], []

    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        inputs = self.policy.inputs(sequences.observations)
        evaluate = self._evaluate_gaussian if self._continuous else self._evaluate_branches
        targets, values, q_taken, log_probs = evaluate(
            self.policy.recall_sequences(inputs, sequences), sequences.actions
        )
        returns, weights = retrace(sequences, values, q_taken, log_probs, self.gamma, self.trace_decay)
        targets["residuals"] = weights.flatten() * (returns.flatten() - q_taken)
        return {"inputs": inputs, "actions": sequences.actions, "returns": returns.flatten(), **targets}

    def _evaluate_branches(self, inputs: Tensor, actions: Tensor) -> tuple[Targets, Tensor, Tensor, Tensor]:
        """What the updates need, V of every row, and Q and the log-probability of every action taken."""
        logits, values, raw = in_pieces(self.policy, inputs)
        steps = len(actions)
        log_probs, choices = (
            self.policy.valued_actions.log_probs(logits[:steps]),
            self.policy.valued_actions.choices(actions),
        )
        advantages = self._centred(raw[:steps], log_probs)
        q_taken = values[:steps] + branches.chosen(advantages, choices).sum(0)
        targets = {"log_probs_by_choice": log_probs, "advantages_by_choice": advantages}
        return targets, values, q_taken, branches.chosen(log_probs, choices).sum(0)

    def _centred(self, raw_advantages: Tensor, log_probs: Tensor) -> Tensor:
        advantages = self.policy.valued_actions.split(raw_advantages, absent=0.0)
        return advantages - branches.expected(log_probs, advantages)

    def _evaluate_gaussian(self, inputs: Tensor, actions: Tensor) -> tuple[Targets, Tensor, Tensor, Tensor]:
        mean, std = in_pieces(self.policy, inputs)
        noise = torch.randn(len(inputs), self.action_samples, mean.shape[1], device=self.device, generator=self._draws)
        samples = mean[:, None] + std[:, None] * noise
        q_values = in_pieces(self.policy.q_values, inputs, samples, size=128)
        steps = len(actions)
        q_taken = in_pieces(self.policy.q_values, inputs[:steps], actions)
        targets = {"mean": mean, "std": std, "samples": samples, "q_values": q_values}
        return targets, q_values.mean(1), q_taken, losses.gaussian_log_probs(actions, mean[:steps], std[:steps])

    def _update(self, batch: Targets, learner: int) -> Statistics:
        q_taken, policy_loss, statistics = (self._gaussian_losses if self._continuous else self._branch_losses)(batch)
        critic_loss = mse_loss(q_taken, batch["returns"])
        descend(self.policy.optimizer, policy_loss + self.vf_coef * critic_loss, self.max_grad_norm)
        self.duals.step()
        return {name: value.detach() for name, value in {"critic_loss": critic_loss, **statistics}.items()}

    def _improve(self, log_prior: Tensor, q_values: Tensor, batch: Targets) -> tuple[Tensor, Tensor, Statistics]:
        """The E-step: the improved policy, a loss for whatever it learns, and statistics."""
        temperature = self.duals["temperature"]
        improved, loss, kl = losses.e_step(log_prior, q_values, temperature, self._epsilon_now)
        return improved, loss, {"temperature": temperature, "kl_q_ratio": kl / self._epsilon_now}

    def _bounded(self, kl: Tensor) -> tuple[Tensor, Statistics]:
        alpha, epsilon = self.duals["alpha"], self._epsilon_policy_now
        return losses.bound_loss(kl, alpha, epsilon), {"alpha": alpha.mean(), "kl_policy_ratio": kl.mean() / epsilon}

    def _branch_losses(self, batch: Targets) -> tuple[Tensor, Tensor, Statistics]:
        logits, values, raw = self.policy(batch["inputs"])
        log_probs, target_log_probs = self.policy.valued_actions.log_probs(logits), batch["log_probs_by_choice"]
        choices = self.policy.valued_actions.choices(batch["actions"])
        q_taken = values + branches.chosen(self._centred(raw, target_log_probs), choices).sum(0)
        # An entropy bonus in the reward's units. A floor on the logarithm keeps the bonus of an absent choice finite.
        bonus = -self._ent_coef_now * target_log_probs.clamp(min=-20)
        improved, temperature_loss, e_step_stats = self._improve(
            target_log_probs, batch["advantages_by_choice"] + bonus, batch
        )
        bound_loss, m_step_stats = self._bounded(losses.categorical_kl(target_log_probs, log_probs))
        entropy = branches.entropy(target_log_probs).mean()
        loss = losses.fit_loss(improved, log_probs) + bound_loss + temperature_loss
        if self.residual_weight:
            taken = branches.chosen(log_probs, choices).sum(0)
            loss = loss + self.residual_weight * losses.residual_loss(
                batch["residuals"], taken, e_step_stats["temperature"]
            )
        return q_taken, loss, {"entropy": entropy, **e_step_stats, **m_step_stats}

    def _gaussian_losses(self, batch: Targets) -> tuple[Tensor, Tensor, Statistics]:
        mean, std = self.policy(batch["inputs"])
        samples = batch["samples"].transpose(0, 1)
        # The draws already follow the target policy, so the prior over them is uniform.
        uniform = torch.full((1, 1, 1), -math.log(len(samples)), device=self.device)
        improved, temperature_loss, e_step_stats = self._improve(uniform, batch["q_values"].T[None], batch)
        outside = (samples - samples.clamp(-1, 1)).norm(dim=-1)[None]
        inside, penalty_loss, _ = losses.e_step(uniform, -outside, self.duals["penalty_temperature"], EPSILON_PENALTY)

        # Mean and spread are fitted apart, or the spread would shrink before the mean had moved.
        log_probs = losses.gaussian_log_probs(samples, mean, batch["std"])
        log_probs = log_probs + losses.gaussian_log_probs(samples, batch["mean"], std)
        kl_mean, kl_std = losses.gaussian_kls(batch["mean"], batch["std"], mean, std)
        bound_loss, m_step_stats = self._bounded(kl_mean)
        bound_loss = bound_loss + losses.bound_loss(kl_std, self.duals["alpha_std"], self.epsilon_std)
        loss = losses.fit_loss(improved + inside, log_probs[None]) + bound_loss + temperature_loss + penalty_loss
        statistics = {
            "std": std.mean(),
            "kl_std_ratio": kl_std.mean() / self.epsilon_std,
            **e_step_stats,
            **m_step_stats,
        }
        return self.policy.q_values(batch["inputs"], batch["actions"]), loss, statistics
