"""Our tasks as envs of EPyMARL. `python -m soccer_envs.adapters.epymarl` runs EPyMARL with them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from soccer_envs import TASKS, make_batch
from soccer_envs.core.batch import ResetNeeded
from soccer_envs.core.checks import flag, one_of

_SCALARISATIONS: dict[str, Callable[[np.ndarray], float]] = {"sum": np.sum, "mean": np.mean}


class EPyMARLEnv:
    """One match of the task `key`, with the methods of EPyMARL's `MultiAgentEnv`.

    `options` go to `make_batch`, unless they are None.
    With `common_reward`, a step pays the "sum" or the "mean" of the agents' rewards. Without it, it pays one to each.
    """

    def __init__(
        self,
        key: str,
        seed: int | None = None,
        common_reward: bool = True,
        reward_scalarisation: str = "sum",
        **options: Any,
    ) -> None:
        self._common_reward = flag("common_reward", common_reward)
        self._scalarise = _SCALARISATIONS[one_of("reward_scalarisation", reward_scalarisation, _SCALARISATIONS)]
        task = TASKS[one_of("task", key, TASKS)]
        given = {name: value for name, value in options.items() if value is not None}
        if given.pop("flat_actions", True) is not True:
            raise ValueError("EPyMARL takes one number per action, so flat_actions must be True")
        self.batch = make_batch(task.id, 1, autoreset="next_step", flat_actions=True, **given)
        game, first = self.batch.game, self.batch.agents[0]
        action_space = game.action_spaces[first]
        if not isinstance(action_space, spaces.Discrete):
            raise ValueError(f"EPyMARL takes only discrete actions, and those of {key} have real parameters")
        if not isinstance(game.observation_spaces[first], spaces.Box):
            raise ValueError(f"EPyMARL takes only flat observations, and those of {key} have messages")
        self.n_agents = len(self.batch.agents)
        self.episode_limit = game.max_cycles
        self._action_count = int(action_space.n)
        self._obs_size = spaces.flatdim(game.observation_spaces[first])
        self._wins = game.wins[game.side_of(first)]
        self._next_seed = seed

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        self._obs, self._info = self.batch.reset(self._next_seed if seed is None else seed, options)
        self._next_seed = None
        return self.get_obs(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, float | np.ndarray, bool, bool, dict[str, bool]]:
        """Returns observations, the reward, terminated, truncated and an info.

        EPyMARL bootstraps where the info has `episode_limit`, and logs the mean of `battle_won`: the task's score.
        """
        if len(self.batch.waiting):
            raise ResetNeeded("the match is over: call reset() before step()")
        listed = actions.tolist() if hasattr(actions, "tolist") else actions  # A tensor may be on a GPU.
        self._obs, rewards, terminated, truncated, self._info = self.batch.step([listed])
        reward = float(self._scalarise(rewards[0])) if self._common_reward else rewards[0]
        info = {"episode_limit": bool(truncated[0]), "battle_won": self._info["outcome"][0] in self._wins}
        return self.get_obs(), reward, bool(terminated[0]), bool(truncated[0]), info

    def get_obs(self) -> np.ndarray:
        return self._obs[0]

    def get_obs_agent(self, agent_id: int) -> np.ndarray:
        return self.get_obs()[agent_id]

    def get_obs_size(self) -> int:
        return self._obs_size

    def get_state(self) -> np.ndarray:
        return self.batch.state()[0]

    def get_state_size(self) -> int:
        return spaces.flatdim(self.batch.state_space)

    def get_avail_actions(self) -> np.ndarray:
        key = self.batch.game.action_mask_key
        return self._info[key][0] if key else np.ones((self.n_agents, self._action_count), np.int8)

    def get_avail_agent_actions(self, agent_id: int) -> np.ndarray:
        return self.get_avail_actions()[agent_id]

    def get_total_actions(self) -> int:
        return self._action_count

    def get_env_info(self) -> dict[str, int | None]:
        return {
            "state_shape": self.get_state_size(),
            "obs_shape": self.get_obs_size(),
            "n_actions": self.get_total_actions(),
            "n_agents": self.n_agents,
            "episode_limit": self.episode_limit,
        }

    def get_stats(self) -> dict[str, float]:
        return {}

    def seed(self, seed: int | None = None) -> None:
        """Seed the next reset."""
        self._next_seed = seed

    def render(self) -> np.ndarray | None:
        """The picture of the match. With `render_mode="human"`, every step shows it in a window."""
        return self.batch.render()

    def save_replay(self) -> None:
        raise NotImplementedError("soccer-envs writes no replays: leave save_replay off")

    def close(self) -> None:
        self.batch.close()
