"""Snapshots of the learner, and Elo ratings that come from outcomes alone."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from soccer_envs import Game, Policy

INITIAL_ELO = 1200.0


def expected_score(rating: float, other: float) -> float:
    return 1 / (1 + 10 ** ((other - rating) / 400))


class Snapshot(Policy):
    """A frozen copy of the learner, with the rating that it had and has since earned."""

    def __init__(self, game: Game, side: str, actor: nn.Module, stochastic: bool, rating: float, seed: int) -> None:
        super().__init__(game, side, seed)
        self.actor = copy.deepcopy(actor).requires_grad_(False)
        self.stochastic = stochastic
        self.rating = rating

    def decide(self, features: np.ndarray, mask: np.ndarray | None, greedy: bool) -> tuple[np.ndarray, np.ndarray]:
        scores = self.actor(torch.as_tensor(features, device=next(self.actor.parameters()).device))
        return self.choose(scores.cpu().numpy(), mask, greedy or not self.stochastic), features[:, :0]


@dataclass
class Pool:
    """The latest `size` snapshots of `actor`, the network that is learning."""

    game: Game
    side: str
    actor: nn.Module
    stochastic: bool
    size: int
    k_factor: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.rating = INITIAL_ELO
        self.snapshots: list[Snapshot] = []
        self.add()

    def add(self) -> None:
        seed = int(self.rng.integers(2**63))
        self.snapshots.append(Snapshot(self.game, self.side, self.actor, self.stochastic, self.rating, seed))
        del self.snapshots[: -self.size]

    def draw(self) -> Snapshot:
        return self.snapshots[self.rng.integers(len(self.snapshots))]

    def rate(self, opponent: Snapshot, score: float) -> None:
        """`score` is the learner's: 1, a half or 0."""
        change = self.k_factor * (score - expected_score(self.rating, opponent.rating))
        self.rating += change
        opponent.rating -= change

    def state_dict(self) -> dict[str, Any]:
        snapshots = [{"rating": each.rating, "weights": each.actor.state_dict()} for each in self.snapshots]
        return {"rating": self.rating, "snapshots": snapshots}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rating, self.snapshots = state["rating"], []
        for saved in state["snapshots"]:
            self.add()
            self.snapshots[-1].rating = saved["rating"]
            self.snapshots[-1].actor.load_state_dict(saved["weights"])
