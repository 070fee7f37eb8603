"""Gymnasium's VectorEnv: the first player of every match of a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from soccer_envs.core.batch import Seed
from soccer_envs.core.game import RENDER_MODES
from soccer_envs.core.trees import Tree, tree_map
from soccer_envs.make import make_batch
from soccer_envs.policies import Player
from soccer_envs.views.first_agent import FirstAgent

_AUTORESET = {AutoresetMode.NEXT_STEP: "next_step", AutoresetMode.SAME_STEP: "same_step"}


class SoccerVectorEnv(FirstAgent, VectorEnv):
    metadata = {"render_modes": list(RENDER_MODES), "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        teammate: Player = "scripted",
        opponent: Player = "scripted",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = {name: mode for mode, name in _AUTORESET.items()}.get(str(autoreset_mode)) or AutoresetMode(
            autoreset_mode
        )
        if mode not in _AUTORESET:
            raise ValueError(f"autoreset_mode must be NEXT_STEP or SAME_STEP, not {mode.name}")
        self._take_seats(make_batch(env_id, num_envs, autoreset=_AUTORESET[mode], **options), teammate, opponent)
        self.metadata = {**self.metadata, "autoreset_mode": mode, "render_fps": self.batch.game.render_fps}
        self.render_mode = self.batch.game.render_mode
        self.num_envs = self.batch.num_envs
        self.single_observation_space = self._seats.observation_space
        self.single_action_space = self._seats.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """`options` may hold a `state`, a `teammate` and an `opponent`."""
        obs, info = self._seats.reset(seed, options)
        if isinstance(seed, int):
            super().reset(seed=seed)
        return obs, self._vector_info(info)

    def step(self, actions: Any) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        obs, rewards, terminated, truncated, info = self._seats.step(actions)
        return obs, rewards, terminated, truncated, self._vector_info(info)

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        return self._seats.set_state(fields)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode == "human":
            self.batch.render()
            return None
        return tuple(self.batch.pictures())

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "batch"):  # Gymnasium also closes an env whose options were refused.
            self.batch.close()

    def _vector_info(self, info: dict[str, Any]) -> dict[str, Any]:
        """Gymnasium pairs each key with a mask of the rows that have it."""
        finished_rows = info.pop("final_obs", None)
        info |= {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        if self.batch.autoreset == "same_step":
            finished = info["outcome"] != 0

            def spread(template: Any, rows: np.ndarray | None = None) -> np.ndarray:
                every_row = np.zeros((self.num_envs, *template.shape), template.dtype)
                if rows is not None:
                    every_row[finished] = rows
                return every_row

            given = () if finished_rows is None else (finished_rows,)
            info["final_obs"] = tree_map(spread, self.single_observation_space, *given)
            info["final_info"] = {"outcome": info["outcome"].copy(), "_outcome": finished.copy()}
            info["_final_obs"], info["_final_info"] = finished, finished.copy()
        return info
