"""Snapshots of the learner, and Elo ratings that come from outcomes alone."""

import copy
from typing import Any

import numpy as np
import torch

from baselines.common.actors import Actor, Weights, load_weights
from soccer_envs import Game, NetworkPolicy

INITIAL_ELO = 1200.0


def expected_score(rating: float, other: float) -> float:
    return 1 / (1 + 10 ** ((other - rating) / 400))


class ActorPolicy(NetworkPolicy):
    """Plays with an actor's weights as they are at each step."""

    def __init__(self, actor: Actor, game: Game, side: str, seed: int) -> None:
        self.actor, self._device = actor, next(actor.parameters()).device
        super().__init__(self._forward, game, side, seed=seed, **actor.traits)

    @torch.no_grad()
    def _forward(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        tensors = {name: torch.as_tensor(values, device=self._device) for name, values in inputs.items()}
        return {name: values.cpu().numpy() for name, values in self.actor(tensors).items()}


class Snapshot(ActorPolicy):
    """A frozen copy of a learner, with the rating that it had and has since earned."""

    def __init__(self, actor: Actor, game: Game, side: str, rating: float, seed: int) -> None:
        super().__init__(actor, game, side, seed)
        self.rating = rating


class Pool:
    """The latest `size` snapshots of `actor`, the network that is learning. They play `side`."""

    def __init__(
        self, actor: Actor, game: Game, side: str, size: int, k_factor: float, rng: np.random.Generator
    ) -> None:
        self._actor, self._game, self._side = actor, game, side
        self._size, self._k_factor, self._rng = size, k_factor, rng
        # Copied now, since a network that has been trained may hold tensors that cannot be.
        self._template = copy.deepcopy(actor).requires_grad_(False).eval()
        self.rating = INITIAL_ELO
        self.snapshots: list[Snapshot] = []
        self.add()

    def add(self) -> None:
        """Take a snapshot of the learner as it is now."""
        self._add(self._actor.state_dict(), self.rating)

    def _add(self, weights: Weights, rating: float) -> None:
        actor = copy.deepcopy(self._template)
        load_weights(actor, weights)
        self.snapshots.append(Snapshot(actor, self._game, self._side, rating, seed=int(self._rng.integers(2**63))))
        del self.snapshots[: -self._size]

    def draw(self) -> Snapshot:
        return self.snapshots[self._rng.integers(len(self.snapshots))]

    def rate(self, opponent: Snapshot, score: float) -> None:
        """Update both ratings after a match. `score` is the learner's: 1, a half or 0."""
        change = self._k_factor * (score - expected_score(self.rating, opponent.rating))
        self.rating += change
        opponent.rating -= change

    def state_dict(self) -> dict[str, Any]:
        snapshots = [{"rating": each.rating, "weights": each.actor.state_dict()} for each in self.snapshots]
        return {"rating": self.rating, "snapshots": snapshots}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rating, self.snapshots = state["rating"], []
        for saved in state["snapshots"]:
            self._add(saved["weights"], saved["rating"])
