"""Stable-Baselines3's VecEnv: a slot per learning player."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from soccer_envs.core.seats import Seats
from soccer_envs.core.trees import Tree, stacked, tree_map, unpadded
from soccer_envs.make import make_batch
from soccer_envs.policies import Player
from soccer_envs.registry import game_class


class BatchVecEnv(VecEnv):
    """The slots are the learners' seats. A finished slot's info has `terminal_observation` and `episode`."""

    def __init__(self, seats: Seats) -> None:
        if seats.batch.autoreset != "same_step" or not seats.batch.copy:
            raise ValueError("Stable-Baselines3 needs autoreset='same_step' and copy=True")
        self.seats = seats
        self.batch = seats.batch
        game = self.batch.game
        self.render_mode = game.render_mode
        side = next(side for side in game.sides if seats.columns[0] in game.columns(side))
        self.parameter_kinds, self.choice_counts = game.parameter_kinds(side), game.choice_counts(side)
        self.learners_per_match = int(seats.learning[0].sum())
        super().__init__(len(seats.matches), seats.observation_space, seats.action_space)
        self._action_window = unpadded(self.action_space)
        self._actions: Any = None
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Tree:
        obs, info = self.seats.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos(info)
        return obs

    def step_async(self, actions: Any) -> None:
        one_dict_per_slot = isinstance(self._action_window, dict) and isinstance(actions, list | tuple | np.ndarray)
        self._actions = stacked(actions, self._action_window, (len(actions),)) if one_dict_per_slot else actions

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, terminated, truncated, info = self.seats.step(self._actions)
        final_obs = info.pop("final_obs")
        infos = self._infos(info)
        dones = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        for row, slot in enumerate(dones.nonzero()[0].tolist()):
            infos[slot].update(
                {
                    "outcome": int(info["outcome"][slot]),
                    "TimeLimit.truncated": bool(truncated[slot]),
                    "terminal_observation": tree_map(lambda rows, row=row: rows[row], final_obs),
                    "episode": {"r": float(self._returns[slot]), "l": int(self._lengths[slot])},
                }
            )
        self._returns[dones] = self._lengths[dones] = 0
        return obs, rewards, dones, infos

    def _infos(self, info: dict[str, np.ndarray]) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = list(
            map(dict.copy, [{"outcome": 0, "TimeLimit.truncated": False}] * self.num_envs)
        )
        for key in info.keys() - {"outcome"}:
            for slot_info, row in zip(infos, info[key], strict=True):
                slot_info[key] = row
        return infos

    def close(self) -> None:
        self.batch.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.batch.pictures()

    def render(self, mode: str | None = None) -> np.ndarray | None:
        return self.batch.render() if self.render_mode == "human" else super().render(mode)

    def __getattr__(self, name: str) -> Any:
        # MaskablePPO tests for the attribute, so only a view with masks may have it.
        if name == "action_masks" and self.seats.masked:
            return self.seats.action_masks
        raise AttributeError(name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError(f"the slots share one batch, so {attr_name!r} can be set only for all of them")
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """The slots share one batch, so the method is called once."""
        slots = list(self._get_indices(indices))
        result = getattr(self, method_name)(*args, **kwargs)
        return list(result[slots]) if method_name == "action_masks" else [result] * len(slots)

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # The infos carry what a Monitor would add.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]


def make(env_id: str, num_envs: int, opponent: Player | None, seed: int | None, options: dict[str, Any]) -> BatchVecEnv:
    batch = make_batch(env_id, num_envs, **{**game_class(env_id).sb3_options, **options})
    batch.game.require_agents()
    own_side, *other_sides = batch.game.sides
    if opponent is not None:
        batch.game.require_opponents()
    learning = np.zeros((batch.num_envs, len(batch.agents)), bool)
    learning[:, slice(None) if batch.game.symmetric and opponent is None else batch.game.columns(own_side)] = True
    seats = Seats(batch, learning)
    for side in other_sides:
        seats.seat("scripted" if opponent is None else opponent, side)
    env = BatchVecEnv(seats)
    if seed is not None:
        env.seed(seed)
    return env
