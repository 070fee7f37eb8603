"""PettingZoo's parallel API: a batch of one match."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import ResetNeeded
from soccer_envs.core.checks import whole_number
from soccer_envs.core.game import NATIVE, RENDER_MODES
from soccer_envs.core.trees import Tree, is_branch, put, stacked, take, unpadding_slices
from soccer_envs.make import make_seating
from soccer_envs.registry import make_limited_game
from soccer_envs.seating.seating import Seating
from soccer_envs.seating.view import CHANGEABLE, SeatedView


class SoccerParallelEnv(SeatedView, ParallelEnv):
    """`options` has the game's options, `teammate`, `opponent` and `side`.

    The agents that `teammate` and `opponent` play are left out of `agents`.
    """

    def __init__(self, env_id: str, **options: Any) -> None:
        self._attach(make_seating(Seating, env_id, options, autoreset="next_step"))
        game, learning = self.batch.game, self._seating.learning[0]
        self.metadata = {
            "name": env_id.split("/")[-1].replace("-", "_"),
            "render_modes": list(RENDER_MODES),
            "render_fps": game.render_fps,
            "is_parallelizable": True,
        }
        self._columns = {agent: column for column, agent in enumerate(game.agents) if learning[column]}
        self.possible_agents = list(self._columns)
        self.agents: list[str] = []
        self.observation_spaces = {agent: game.observation_spaces[agent] for agent in self._columns}
        self.action_spaces = {agent: game.action_spaces[agent] for agent in self._columns}
        # For wrappers that draw random numbers. The match has its own stream.
        self.np_random = np.random.default_rng()
        self._has_begun = False
        self._env_id, self._options = env_id, options
        # The limit that holds from the next reset on, if it was changed.
        self._next_max_cycles: int | None = None
        # The decisions until this view ends the episode, or None if it leaves that to the engine.
        self._cycles_left: int | None = None

        self._checks = {agent: ActionCheck({agent: space}) for agent, space in self.action_spaces.items()}
        self._obs_slices = {agent: unpadding_slices(space) for agent, space in self.observation_spaces.items()}
        self._action_slices = {agent: unpadding_slices(space) for agent, space in self.action_spaces.items()}
        self._info_slices = {agent: unpadding_slices(game.info_spaces[agent]) for agent in self._columns}
        first, *others = self._action_slices.values()
        self._shared_action_slices = first if learning.all() and all(each == first for each in others) else None

    @property
    def max_cycles(self) -> int | None:
        """The most decisions in an episode. PettingZoo's tools assign to it, which takes effect at the next reset."""
        return self._next_max_cycles or self.batch.game.max_cycles

    @max_cycles.setter
    def max_cycles(self, max_cycles: int) -> None:
        limit: int | None = whole_number("max_cycles", max_cycles, 1)
        if not self._calls_time_itself(limit):
            given = {key: value for key, value in self._options.items() if key in self.batch.game.option_names()}
            limit = make_limited_game(self._env_id, given, max_cycles).max_cycles
        self._next_max_cycles = limit

    def _calls_time_itself(self, limit: int | None) -> bool:
        """Whether this view ends episodes at `limit`. It does on a real engine, whose own limit is higher."""
        game = self.batch.game
        return game.backend != NATIVE and limit is not None and limit < (game.max_cycles or math.inf)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[self._known(agent)]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict[str, Tree], dict[str, dict]]:
        """`options` may hold a `state`, a `teammate` and an `opponent`."""
        if isinstance(options, Mapping):  # PettingZoo's own checks pass {"options": 1}.
            options = {key: value for key, value in options.items() if key != "options"}
        limit = self._next_max_cycles
        cycles_left = limit if self._calls_time_itself(limit) else None
        if cycles_left or limit in (None, self.batch.game.max_cycles):
            obs, info = self._seating.reset(seed, options)
        else:
            obs, info = self._reset_new_batch(seed, options)
        self._cycles_left = cycles_left
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        return self._begin(obs), self._infos(info)

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        agents = self.agents
        if not agents:
            if self._has_begun and is_branch(actions) and not actions:  # SuperSuit's black_death steps once more.
                return {}, {}, {}, {}, {}
            raise ResetNeeded("no match is running: call reset() before step()")
        if not is_branch(actions):
            raise TypeError(f"actions must be a dict by agent, not {actions!r:.80}")
        if actions.keys() != self._columns.keys():
            for agent in actions:
                self._known(agent)
            raise ValueError(f"no action for {', '.join(agent for agent in agents if agent not in actions)}")
        obs, rewards, terminated, truncated, info = self._seating.step(self._batch_actions(actions))
        ended, timed_out, everyones_rewards = bool(terminated[0]), bool(truncated[0]), rewards[0].tolist()
        if self._cycles_left is not None and not ended:
            self._cycles_left -= 1
            if not self._cycles_left:
                timed_out, info = True, {**info, "outcome": [self.batch.game.time_outcome]}
        if ended or timed_out:
            self.agents = []
        return (
            self._observations(obs),
            {agent: everyones_rewards[column] for agent, column in self._columns.items()},
            dict.fromkeys(agents, ended),
            dict.fromkeys(agents, timed_out),
            self._infos(info),
        )

    def check_action(self, agent: str, action: Any) -> Tree:
        """One agent's action as checked arrays."""
        return self._checks[agent](action, ())

    def set_state(self, fields: Mapping[str, Any]) -> dict[str, Tree]:
        """Replace these fields, whose match axis may be left out, and return the observations."""
        return self._begin(self._seating.set_state(fields))

    def latest_infos(self) -> dict[str, dict]:
        """The infos that go with the latest observations, also after `set_state`."""
        return self._infos(self._seating.latest_info())

    def render(self) -> np.ndarray | None:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()

    def _reset_new_batch(self, seed: int | None, options: dict | None) -> tuple[Tree, dict[str, Any]]:
        """Reset into a new batch with the present settings, since a batch's time limit is fixed."""
        settings = {name: getattr(self, name) for name in CHANGEABLE}
        seating = make_seating(
            Seating, self._env_id, self._options | settings, new_max_cycles=self.max_cycles, autoreset="next_step"
        )
        result = seating.reset(int(self.np_random.integers(2**63)) if seed is None else seed, options)
        self.batch.close()
        self._attach(seating)
        return result

    def _own_states(self, states: np.ndarray) -> np.ndarray:
        return states[0]

    def _begin(self, obs: Tree) -> dict[str, Tree]:
        """Play on from a new state, unless it is that of a finished match."""
        self._has_begun = True
        self.agents = [] if len(self.batch.waiting) else list(self.possible_agents)
        return self._observations(obs)

    def _known(self, agent: str) -> str:
        if agent not in self._columns:
            raise ValueError(f"unknown agent {agent!r}: the agents are {', '.join(self.possible_agents)}")
        return agent

    def _batch_actions(self, actions: Mapping[str, Any]) -> Tree:
        """The batch's arrays. Stacking is fast; going agent by agent also pads, leaves seats free and names a fault."""
        if self._shared_action_slices is not None:
            with contextlib.suppress(ValueError, TypeError):
                listed = [actions[agent] for agent in self._columns]
                return stacked(listed, self._shared_action_slices, (1, len(listed)))
        joined = self.batch.zero_actions()
        for agent, column in self._columns.items():
            put(joined, (0, column), self._action_slices[agent], self.check_action(agent, actions[agent]))
        return joined

    def _observations(self, obs: Tree) -> dict[str, Tree]:
        return {agent: take(obs, (0, column), self._obs_slices[agent]) for agent, column in self._columns.items()}

    def _infos(self, info: dict[str, Any]) -> dict[str, dict]:
        outcome, infos = int(info["outcome"][0]), {}
        for agent, column in self._columns.items():
            slices = self._info_slices[agent]
            infos[agent] = {"outcome": outcome, **take(info, (0, column), slices)} if slices else {"outcome": outcome}
        return infos
