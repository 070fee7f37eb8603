"""What every policy does: check rows of observations, choose, and answer in the game's own actions."""

import itertools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from soccer_envs.core.checks import flag, numeric_array, whole_number
from soccer_envs.core.game import Game, Script
from soccer_envs.core.trees import Tree, is_branch, tree_map


def feature_count(space: Any) -> int:
    return spaces.flatdim(space["features"] if isinstance(space, spaces.Dict) else space)


class Policy(ABC):
    """Maps rows of observations to rows of actions, for any player of one side. It keeps no memory of them."""

    # Whether an env that seats this policy passes it the mask.
    wants_mask = True

    def __init__(self, game: Game, side: str, seed: int | None = None, deterministic: bool = False) -> None:
        self.game = game
        self.side = side
        self.deterministic = flag("deterministic", deterministic)
        self.feature_count = feature_count(game.observation_spaces[game.teams[side][0]])
        self.choice_counts = game.choice_counts(side)
        self.parameter_count = len(game.parameter_kinds(side))
        self._padded_features = max(map(feature_count, game.observation_spaces.values()))
        self._padded_choices = max(sum(game.choice_counts(each)) for each in game.sides)
        edges = itertools.accumulate(self.choice_counts, initial=0)
        self._branches = [slice(*pair) for pair in itertools.pairwise(edges)]
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self.rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))

    def __call__(self, obs: Any, mask: Any = None, deterministic: bool | None = None) -> Tree:
        """`mask` (rows, choices) marks what may be chosen. One observation, without rows, gives one action."""
        features = numeric_array("observation", obs["features"] if is_branch(obs) else obs)
        if features.ndim not in (1, 2) or features.shape[-1] not in (self.feature_count, self._padded_features):
            raise ValueError(f"observations must have shape (rows, {self.feature_count}), not {features.shape}")
        rows = np.ascontiguousarray(np.atleast_2d(features)[:, : self.feature_count], np.float32)
        allowed = None if mask is None else self._allowed(mask, len(rows))
        greedy = self.deterministic if deterministic is None else deterministic
        actions = self.game.compose_actions(self.side, *self.decide(rows, allowed, greedy))
        return tree_map(lambda leaf: leaf[0], actions) if features.ndim == 1 else actions

    @abstractmethod
    def decide(self, features: np.ndarray, mask: np.ndarray | None, greedy: bool) -> tuple[np.ndarray, np.ndarray]:
        """Choices (rows, branches) and parameters (rows, parameters)."""

    def choose(self, scores: np.ndarray, mask: np.ndarray | None, greedy: bool) -> np.ndarray:
        """A choice per branch: the best allowed score, or a draw that takes the scores as logits."""
        if not greedy:
            scores = scores + self.rng.gumbel(size=scores.shape)
        if mask is not None:
            scores = np.where(mask, scores, -np.inf)
        return np.stack([scores[:, branch].argmax(axis=1) for branch in self._branches], axis=1)

    def _allowed(self, mask: Any, rows: int) -> np.ndarray:
        choices = sum(self.choice_counts)
        allowed = np.atleast_2d(numeric_array("mask", mask))
        if allowed.shape not in ((rows, choices), (rows, self._padded_choices)):
            raise ValueError(f"mask must have shape {(rows, choices)}, not {np.shape(mask)}")
        return allowed[:, :choices].astype(bool)


class RandomPolicy(Policy):
    """Uniform over the allowed choices and over the parameters."""

    def decide(self, features: np.ndarray, mask: np.ndarray | None, greedy: bool) -> tuple[np.ndarray, np.ndarray]:
        rows = len(features)
        choices = self.choose(self.rng.random((rows, sum(self.choice_counts))), mask, greedy=True)
        return choices, self.rng.uniform(-1, 1, (rows, self.parameter_count)).astype(np.float32)


class ScriptedPolicy(Policy):
    def __init__(self, script: Script, game: Game, side: str, seed: int | None, deterministic: bool) -> None:
        super().__init__(game, side, seed, deterministic)
        self._script, self._starts = script, np.array([branch.start for branch in self._branches])
        self.wants_mask = getattr(script, "wants_mask", True)

    def decide(self, features: np.ndarray, mask: np.ndarray | None, greedy: bool) -> tuple[np.ndarray, np.ndarray]:
        if not np.isfinite(features).all():
            raise ValueError("observations must be finite")
        choices, params = self._script(features, mask)
        if mask is None:
            return choices, params
        wished = np.arange(len(choices))[:, None], choices + self._starts
        if mask[wished].all():
            return choices, params
        wishes = np.zeros(mask.shape)
        wishes[wished] = 1
        return self.choose(wishes, mask, greedy=True), params
