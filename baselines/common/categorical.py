"""The actor that MPO and Muesli share on discrete actions."""

from typing import Any

import numpy as np
from pydantic import NonNegativeInt
from torch import Tensor, nn

from baselines.common import branches
from baselines.common.policies import FlatPolicy


class CategoricalPolicy(FlatPolicy):
    """An actor that chooses in each branch apart. Subclasses add `logits` and a critic, and then make the optimizer."""

    stochastic = True
    logits: nn.Module
    # The choices that the critic tells apart.
    valued_actions: branches.Branches | branches.JointActions

    def __init__(self, *args: Any, critic_inputs: NonNegativeInt = 0, **options: Any) -> None:
        super().__init__(*args, **options)
        self.branches = branches.Branches(self.action_space)  # type: ignore[arg-type]
        self.action_size = self.branches.count
        self.build_extractors(critic_inputs)
        self.trunk = self.layers.trunk(self.features_dim, self.actor_widths)

    def act(self, rows: Tensor, deterministic: bool) -> tuple[Tensor, Tensor]:
        log_probs = self.branches.log_probs(self.logits(self.trunk(self.extract_for_actor(rows))))
        actions = branches.draw(log_probs, deterministic)
        return actions, branches.chosen(log_probs, actions).sum(0)

    def env_actions(self, actions: np.ndarray) -> np.ndarray:
        return self.branches.env_actions(actions)

    def actors(self) -> list[nn.Module]:
        return [self.after_extractor(self.trunk, self.logits)]
