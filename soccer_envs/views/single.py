"""Gymnasium's Env: one player of one match."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import Batch, ResetNeeded
from soccer_envs.core.game import RENDER_MODES
from soccer_envs.core.trees import Tree, tree_map
from soccer_envs.policies import Player
from soccer_envs.registry import make_game
from soccer_envs.views.first_agent import FirstAgent


class SoccerEnv(FirstAgent, gymnasium.Env):
    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 10}

    def __init__(
        self, env_id: str, teammate: Player = "scripted", opponent: Player = "scripted", **options: Any
    ) -> None:
        game = make_game(env_id, **options)
        self._take_seats(Batch(game, 1, autoreset="next_step"), teammate, opponent)
        self.metadata = {**self.metadata, "render_fps": game.render_fps}
        self.render_mode = game.render_mode
        self.observation_space = self._seats.observation_space
        self.action_space = self._seats.action_space
        self._check = ActionCheck({game.agents[0]: self.action_space})
        self._running = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """`options` may hold a `state`, a `teammate` and an `opponent`."""
        obs, info = self._seats.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._running = not len(self.batch.waiting)
        return _first(obs), self._own(info)

    def step(self, action: Any) -> tuple[Tree, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("no match is running: call reset() before step()")
        rows = tree_map(lambda leaf: leaf[None], self._check(action, ()))
        obs, rewards, terminated, truncated, info = self._seats.step(rows)
        self._running = not info["outcome"][0]
        return _first(obs), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), self._own(info)

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        obs = self._seats.set_state(fields)
        self._running = not len(self.batch.waiting)
        return _first(obs)

    def render(self) -> Any:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()

    def __getattr__(self, name: str) -> Any:
        # MaskablePPO tests for the attribute, so only a view with masks may have it.
        if name == "action_masks" and self._seats.masked:
            return lambda: self._seats.action_masks()[0]
        raise AttributeError(name)

    def _own(self, info: dict[str, np.ndarray]) -> dict[str, Any]:
        return {**_first(info), "outcome": int(info["outcome"][0])}


def _first(rows: Tree) -> Tree:
    return tree_map(lambda leaf: leaf[0], rows)
