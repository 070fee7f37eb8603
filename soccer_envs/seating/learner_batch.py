"""A batch that shows only the learners, while policies play the other agents."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import BATCH_OPTIONS
from soccer_envs.core.rewards import named_events
from soccer_envs.core.starts import Seed
from soccer_envs.core.trees import Layout, Tree, put, take, tree_map, unpadding_slices
from soccer_envs.seating.seating import Seating
from soccer_envs.seating.view import SeatedView


class LearnerBatch(SeatedView):
    """Has the interface of `Batch`, with `agents` and the agent axis of every array cut down to the learners.

    `game`, the state, and what a reward function takes and returns still cover the whole game.
    """

    def __init__(self, seating: Seating) -> None:
        self._attach(seating)
        batch = seating.batch
        self.game = game = batch.game
        self.num_envs, self.threads = batch.num_envs, batch.threads
        self.copy, self.autoreset = batch.copy, batch.autoreset
        self._fixed_options.update(BATCH_OPTIONS)
        columns = np.flatnonzero(seating.learning[0])
        self.agents = [batch.agents[column] for column in columns]
        # A slice copies nothing.
        adjacent = columns[-1] - columns[0] < len(columns)
        self._index = (slice(None), slice(columns[0], columns[-1] + 1) if adjacent else columns)

        self._obs_slices = unpadding_slices(Layout(game.observation_spaces[agent] for agent in self.agents).leaves)
        self._info_slices = unpadding_slices(Layout(game.info_spaces[agent] for agent in self.agents).leaves)
        self._action_layout = Layout(game.action_spaces[agent] for agent in self.agents)
        self._action_slices = unpadding_slices(self._action_layout.leaves)
        self._check_actions = ActionCheck({agent: game.action_spaces[agent] for agent in self.agents})

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """As `Batch.reset`. `options` may also hold a `teammate` and an `opponent`."""
        obs, info = self._seating.reset(seed, options)
        return self._own(obs, self._obs_slices), self._own_info(info)

    def step(self, actions: Any) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        everyones = self.batch.zero_actions()
        checked = self._check_actions(actions, (self.num_envs, len(self.agents)))
        put(everyones, self._index, self._action_slices, checked)
        obs, rewards, terminated, truncated, info = self._seating.step(everyones)
        return self._own(obs, self._obs_slices), self._own(rewards, ()), terminated, truncated, self._own_info(info)

    @property
    def events(self) -> dict[str, np.ndarray]:
        return named_events(self.event_array, self.game.event_names)

    @property
    def event_array(self) -> np.ndarray:
        return self.batch.event_array[self._index]

    @property
    def waiting(self) -> np.ndarray:
        return self.batch.waiting

    def zero_actions(self) -> Tree:
        return self._action_layout.zeros(self.num_envs, len(self.agents))

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        return self._own(self._seating.set_state(fields), self._obs_slices)

    def info(self, obs: Tree) -> dict[str, np.ndarray]:
        """The per-agent arrays of the info, such as masks, for the observations that `set_state` just returned."""
        return self._own(self._seating.latest_info(), self._info_slices)

    def picture(self, match: int = 0) -> np.ndarray:
        return self.batch.picture(match)

    def pictures(self) -> list[np.ndarray]:
        return self.batch.pictures()

    def render(self, match: int = 0) -> np.ndarray | None:
        return self.batch.render(match)

    def close(self) -> None:
        self.batch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _own(self, tree: Tree, slices: Tree) -> Tree:
        return tree_map(np.ascontiguousarray, take(tree, self._index, slices))

    def _own_info(self, info: dict[str, Any]) -> dict[str, Any]:
        own = {"outcome": info["outcome"], **self._own(info, self._info_slices)}
        if "final_obs" in info:
            own["final_obs"] = take(info["final_obs"], self._index, self._obs_slices)
        return own
