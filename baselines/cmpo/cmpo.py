"""MPO whose E-step clips normalised advantages, and has no temperature to learn."""

from typing import Any

from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv
from torch import Tensor

from baselines.common import branches
from baselines.common.algorithm import checked
from baselines.common.off_policy import Statistics, Targets
from baselines.common.options import Positive
from baselines.mpo.mpo import MPO


def clipped_policy(log_prior: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The logarithm of q ∝ prior * exp(clip(advantage)), in each branch."""
    return (log_prior + advantages.clamp(-clip, clip)).log_softmax(1)


def clipped_e_step(
    log_prior: Tensor, q_values: Tensor, residuals: Tensor, clip: float
) -> tuple[Tensor, Tensor, Tensor]:
    """q ∝ prior * exp(clip(advantage / spread)) in each branch, KL(q ‖ prior), and the spread.

    As in Muesli, the spread is that of the returns about V: of the advantages and the `residuals` together.
    """
    advantages = q_values - branches.expected(log_prior, q_values)
    advantage_variance = branches.expected(log_prior, advantages.square()).sum(0).mean()
    spread = (advantage_variance + residuals.square().mean() + 1e-12).sqrt()
    log_improved = clipped_policy(log_prior, advantages / spread, clip)
    return log_improved.exp(), branches.expected(log_improved, log_improved - log_prior).sum(0).mean(), spread


class CMPO(MPO):
    """Takes MPO's keywords, but for those of the temperature, and `advantage_clip`, in standard deviations."""

    refused_keywords = dict.fromkeys(("epsilon", "initial_temperature"), "its E-step learns no temperature")
    data_parallel = True

    @checked
    def __init__(
        self, policy: str | type[BasePolicy], env: GymEnv | str, advantage_clip: Positive = 1.0, **options: Any
    ) -> None:
        self.advantage_clip = advantage_clip
        super().__init__(policy, env, **options)

    def _improve(self, log_prior: Tensor, q_values: Tensor, batch: Targets) -> tuple[Tensor, Tensor, Statistics]:
        improved, kl, spread = clipped_e_step(log_prior, q_values, batch["residuals"], self.advantage_clip)
        return improved, kl.new_zeros(()), {"kl_q": kl, "temperature": spread}
