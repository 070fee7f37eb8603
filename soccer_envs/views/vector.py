"""Gymnasium's VectorEnv: one player in every match of a batch."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from soccer_envs.core.batch import BATCH_OPTIONS, ResetNeeded
from soccer_envs.core.game import RENDER_MODES
from soccer_envs.core.starts import Seed
from soccer_envs.core.trees import Tree, tree_map
from soccer_envs.seating.seating import ROLES
from soccer_envs.views.first_agent import FirstAgent

_MODES_BY_NAME = {mode.name.lower(): mode for mode in AutoresetMode}


class SoccerVectorEnv(FirstAgent, VectorEnv):
    """`options` has the game's options, `teammate`, `opponent` and `side`."""

    metadata = {"render_modes": list(RENDER_MODES), "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        copy: bool = True,
        **options: Any,
    ) -> None:
        self.autoreset_mode = _MODES_BY_NAME.get(str(autoreset_mode)) or AutoresetMode(autoreset_mode)
        autoreset = "same_step" if self.autoreset_mode is AutoresetMode.SAME_STEP else "next_step"
        self._open(env_id, options, num_envs, threads=threads, copy=copy, autoreset=autoreset)
        seats = self._seating
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode, "render_fps": seats.game.render_fps}
        self.num_envs = self.batch.num_envs
        self.single_observation_space, self.single_action_space = seats.observation_space, seats.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._fixed_options.update(BATCH_OPTIONS, ["autoreset_mode"])

    def reset(self, *, seed: Seed = None, options: dict[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """`options` may hold a `state`, a `teammate` and an `opponent`, and a `reset_mask` of the matches to reset."""
        obs, info = self._seating.reset(seed, options)
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
        return obs, self._vector_info(info, (options or {}).get("reset_mask"))

    def step(self, actions: Any) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self.autoreset_mode is AutoresetMode.DISABLED and len(self.batch.waiting):
            raise ResetNeeded(f"match {self.batch.waiting[0]} is over: reset it with options={{'reset_mask': mask}}")
        obs, rewards, terminated, truncated, info = self._seating.step(actions)
        return obs, rewards, terminated, truncated, self._vector_info(info)

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        return self._seating.set_state(fields)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting: to one value, or to a list with one per match."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"{name!r} needs one value or a list of {self.num_envs}, not a list of {len(values)}")
        self._set_per_match(name, dict(enumerate(values)))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """An attribute or a method's result, once per match. The matches share one batch, so a method runs once."""
        if name == "action_masks":
            return tuple(self._seating.action_masks())
        if name in ("state", "final_state"):
            return tuple(getattr(self, name)())
        if name in ROLES:
            return tuple(self._seating.match_players(name))
        if name == "render":
            return self.render() or (None,) * self.num_envs
        found = getattr(self, name)
        is_method = getattr(found, "__self__", None) is self
        return (found(*args, **kwargs) if is_method else found,) * self.num_envs

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode == "human":
            self.batch.render()
            return None
        return tuple(self.batch.pictures())

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_seating"):  # Gymnasium also closes an env whose options were refused.
            self.batch.close()

    def _vector_info(self, info: dict[str, Any], matches: Any = None) -> dict[str, Any]:
        """Gymnasium pairs each key with a mask of the rows that have it: `matches`, or all."""
        finished_rows = info.pop("final_obs", None)
        info |= {f"_{key}": np.ones(self.num_envs, bool) if matches is None else np.array(matches) for key in info}
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            finished = info["outcome"] != 0

            def with_zero_rows(space: Any, rows: np.ndarray | None = None) -> np.ndarray:
                every_row = np.zeros((self.num_envs, *space.shape), space.dtype)
                if rows is not None:
                    every_row[finished] = rows
                return every_row

            given = () if finished_rows is None else (finished_rows,)
            info["final_obs"] = tree_map(with_zero_rows, self.single_observation_space, *given)
            info["final_info"] = {"outcome": info["outcome"].copy(), "_outcome": finished.copy()}
            info["_final_obs"], info["_final_info"] = finished, finished.copy()
        return info
