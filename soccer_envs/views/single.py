"""Gymnasium's Env: one player of one match."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import ResetNeeded
from soccer_envs.core.game import RENDER_MODES
from soccer_envs.core.trees import Tree, tree_map
from soccer_envs.views.first_agent import FirstAgent


class SoccerEnv(FirstAgent, gymnasium.Env):
    """`options` has the game's options, `teammate`, `opponent` and `side`."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 10}

    def __init__(self, env_id: str, **options: Any) -> None:
        self._open(env_id, options, 1, autoreset="next_step")
        seats = self._seating
        self.metadata = {**self.metadata, "render_fps": seats.game.render_fps}
        self.observation_space, self.action_space = seats.observation_space, seats.action_space
        self._check = ActionCheck({seats.game.agents[seats.columns[0]]: self.action_space})
        self._running = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """`options` may hold a `state`, a `teammate` and an `opponent`."""
        obs, info = self._seating.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._running = not len(self.batch.waiting)
        return _first_row(obs), _first_info(info)

    def step(self, action: Any) -> tuple[Tree, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("no match is running: call reset() before step()")
        rows = tree_map(lambda leaf: leaf[None], self._check(action, ()))
        obs, rewards, terminated, truncated, info = self._seating.step(rows)
        if info["outcome"][0]:
            self._running = False
        return _first_row(obs), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), _first_info(info)

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        """Replace these fields, whose match axis may be left out, and return the observation."""
        obs = self._seating.set_state(fields)
        self._running = not len(self.batch.waiting)
        return _first_row(obs)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        self._refuse_if_option(name)
        return super().set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()

    def __getattr__(self, name: str) -> Any:
        # MaskablePPO tests for the attribute, so only a view with masks may have it.
        if name == "action_masks" and self._seating.masked:
            return self._action_mask
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def _own_states(self, states: np.ndarray) -> np.ndarray:
        return states[0]

    def _action_mask(self) -> np.ndarray:
        return self._seating.action_masks()[0]


def _first_row(rows: Tree) -> Tree:
    return tree_map(lambda leaf: leaf[0], rows)


def _first_info(info: dict[str, np.ndarray]) -> dict[str, Any]:
    return {**_first_row(info), "outcome": int(info["outcome"][0])}
