"""Muesli: a policy gradient, held to a CMPO policy that one step of a learned model gives."""

import copy
import functools
from typing import Annotated, Any

import torch
from gymnasium import spaces
from pydantic import Field
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from torch import Tensor

from baselines.cmpo.cmpo import clipped_policy
from baselines.common import branches
from baselines.common.algorithm import checked
from baselines.common.networks import descend, in_pieces, move_towards
from baselines.common.off_policy import SequenceAlgorithm, Statistics, Targets
from baselines.common.options import Positive, PositiveShare, Scheduled, Weight, current
from baselines.common.replay import Sequences
from baselines.common.returns import retrace
from baselines.muesli.policies import MuesliPolicy

# Per update, of the running variance of the advantages.
VARIANCE_DECAY = 0.99
# The model is unrolled beyond its first step from one in so many rows. From all, that would be most of an update.
DEEP_UNROLL_EVERY = 4


class Muesli(SequenceAlgorithm):
    """Muesli (https://arxiv.org/abs/2104.06159), for Discrete and MultiDiscrete actions.

    It also takes the keywords of `SequenceAlgorithm`.

    :param tau: How far the prior moves towards the learned networks per update.
    :param unroll_steps: For how many steps the model learns to predict rewards, values and policies.
    :param advantage_clip: CMPO's bound on an advantage, in standard deviations.
    :param cmpo_coef: The weight of KL(CMPO policy ‖ policy) beside the policy gradient.
    :param vf_coef: The weight of the values' errors. That of the rewards' is 1.
    :param ent_coef: The weight of an entropy bonus.
    :param policy_kwargs: Stable-Baselines3's; `model_width`; and `critic_inputs`: how many of the last inputs only the
        value and the model see, through `critic_arch`.
    """

    policy_aliases = dict.fromkeys(("MlpPolicy", "CnnPolicy", "MultiInputPolicy"), MuesliPolicy)
    policy: MuesliPolicy
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete)
    data_parallel = True

    @checked
    def __init__(
        self,
        policy: str | type[BasePolicy],
        env: GymEnv | str,
        *,
        tau: PositiveShare = 0.1,
        unroll_steps: Annotated[int, Field(ge=1, le=100)] = 5,
        advantage_clip: Positive = 1.0,
        cmpo_coef: Weight = 1.0,
        vf_coef: Positive = 0.25,
        ent_coef: Scheduled = 0.0,
        _init_setup_model: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(policy, env, _init_setup_model=False, **options)
        self.tau, self.unroll_steps, self.advantage_clip = tau, unroll_steps, advantage_clip
        self.cmpo_coef, self.vf_coef, self.ent_coef = cmpo_coef, vf_coef, ent_coef
        if _init_setup_model:
            self._require_supported_spaces()
            self._setup_model()

    def _setup_model(self) -> None:
        super()._setup_model()
        self.prior = copy.deepcopy(self.policy).requires_grad_(False)

    def _apply_schedules(self) -> None:
        super()._apply_schedules()
        self._ent_coef_now = current(self.ent_coef, self._current_progress_remaining)

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return [*super()._get_torch_save_params()[0], "prior"], []

    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        policy, joint, updates = self.policy, self.policy.valued_actions, self.target_update_interval
        # One move for the whole period, as far as a move after each update would go.
        move_towards(self.prior, policy, 1 - (1 - self.tau) ** updates)
        inputs, choices = policy.inputs(sequences.observations), joint.choices(sequences.actions)
        look_ahead = functools.partial(self.prior.look_ahead, gamma=self.gamma)
        logits, values, q_values = in_pieces(look_ahead, inputs, size=512)
        log_prior, q_values = joint.log_probs(logits), joint.split(q_values)
        # Centred, since an error that the model makes for all actions would only push them against the clip.
        advantages = q_values - branches.expected(log_prior, q_values)

        steps = len(choices)
        q_taken = values[:steps] + branches.chosen(advantages[..., :steps], choices)[0]
        log_probs = branches.chosen(log_prior[..., :steps], choices)[0]
        returns = retrace(sequences, values, q_taken, log_probs, self.gamma, self.trace_decay)[0]
        gains = returns.flatten() - values[:steps]
        spread = policy.advantage_spread(gains, 1 - VARIANCE_DECAY**updates)
        # Each branch's share of the CMPO policy, which is all that a policy of independent branches can fit.
        improved = clipped_policy(log_prior, advantages / spread, self.advantage_clip)[0].exp().T @ joint.parts
        return {
            "inputs": inputs,
            "actions": sequences.actions,
            "behaviour_log_probs": sequences.log_probs.flatten(),
            "returns": returns.flatten(),
            "gains": gains / spread,
            "spread": spread.expand(steps),
            "improved": improved,
            **self._model_targets(sequences, joint.parts[choices[:, 0]], returns, improved),
        }

    def _model_targets(self, sequences: Sequences, choices: Tensor, returns: Tensor, improved: Tensor) -> Targets:
        """From each step on, what the model is given and must predict, as (steps, unrolled steps, ...).

        It is not `valid` beyond the end of the episode or of the sequence. A goal leads to a value of 0, and no policy.
        """
        length = len(returns)
        ahead = torch.arange(min(self.unroll_steps, length), device=self.device)
        times = torch.arange(length, device=self.device)[:, None] + ahead

        def unrolled(per_step: Tensor) -> Tensor:
            return per_step[times.clamp(max=length - 1)].transpose(1, 2).flatten(0, 1)

        ended = unrolled(sequences.ended).float()
        in_sequence = (times < length).repeat_interleave(returns.shape[1], 0)
        return {
            "valid": (ended.cumsum(1) == ended) * in_sequence.float(),
            "choices": unrolled(choices.unflatten(0, returns.shape)),
            "rewards": unrolled(sequences.rewards),
            "next_returns": unrolled((returns - sequences.rewards) / max(self.gamma, 1e-6)),
            "next_improved": unrolled(improved[sequences.following] * ~sequences.terminated[..., None]),
        }

    def _update(self, batch: Targets, learner: int) -> Statistics:
        policy = self.policy
        logits, state = policy(batch["inputs"])
        log_probs = policy.branches.log_probs(logits)
        taken = branches.chosen(log_probs, batch["actions"]).sum(0)
        weights = (taken.detach() - batch["behaviour_log_probs"]).exp().clamp(max=1)
        entropy = branches.entropy(log_probs).mean()
        policy_loss = -(weights * batch["gains"] * taken).mean() - self._ent_coef_now * entropy
        policy_loss = policy_loss + self.cmpo_coef * self._cross_entropy(batch["improved"], log_probs).mean()

        value_loss = (policy.model.value(state)[:, 0] - batch["returns"]).square().mean()
        reward_loss, model_value_loss, model_policy_loss = self._model_losses(state, batch)
        # In units of the advantages' variance, so that the balance of the losses is the same for any scale of reward.
        errors = (reward_loss + self.vf_coef * (value_loss + model_value_loss)) / batch["spread"][0].square()
        descend(policy.optimizer, policy_loss + model_policy_loss + errors, self.max_grad_norm)
        statistics = {"entropy": entropy, "value_loss": value_loss, "reward_loss": reward_loss}
        statistics |= {"model_value_loss": model_value_loss, "advantage_spread": batch["spread"][0]}
        return {name: value.detach() for name, value in statistics.items()}

    def _model_losses(self, state: Tensor, batch: Targets) -> tuple[Tensor, Tensor, Tensor]:
        """Of the rewards, the values and the policies, each as a mean over the valid unrolled steps."""
        model, steps = self.policy.model, []
        # The first step, which the look-ahead takes, learns from every row.
        deep_rows = -(-len(state) // DEEP_UNROLL_EVERY)
        for choices in batch["choices"].unbind(1):
            state, reward = model(state, choices[: len(state)])
            steps.append((state, reward))
            state = state[:deep_rows]
        states, rewards = (torch.cat(each) for each in zip(*steps, strict=True))
        valid, true_rewards, next_returns, next_improved = (
            torch.cat([batch[name][:, 0], batch[name][:deep_rows, 1:].transpose(0, 1).flatten(0, 1)])
            for name in ("valid", "rewards", "next_returns", "next_improved")
        )
        shares, log_probs = valid / valid.sum(), self.policy.branches.log_probs(model.logits(states))
        return (
            shares @ (rewards - true_rewards).square(),
            shares @ (model.value(states)[:, 0] - next_returns).square(),
            shares @ self._cross_entropy(next_improved, log_probs),
        )

    def _cross_entropy(self, improved: Tensor, log_probs: Tensor) -> Tensor:
        """Per row. Its gradient is that of KL(CMPO policy ‖ policy)."""
        return -(self.policy.branches.split(improved, absent=0.0) * log_probs).sum((0, 1))
