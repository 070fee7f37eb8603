"""PettingZoo's parallel API: a batch of one match."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import Batch, ResetNeeded
from soccer_envs.core.game import RENDER_MODES
from soccer_envs.core.trees import Tree, is_branch, put, stacked, take, unpadded
from soccer_envs.registry import make_game


class SoccerParallelEnv(ParallelEnv):
    def __init__(self, env_id: str, **options: Any) -> None:
        game = make_game(env_id, **options)
        game.require_agents()
        self.batch = Batch(game, 1, autoreset="next_step")
        self.metadata = {
            "name": env_id.split("/")[-1].replace("-", "_"),
            "render_modes": list(RENDER_MODES),
            "render_fps": game.render_fps,
            "is_parallelizable": True,
        }
        self.render_mode = game.render_mode
        self.possible_agents = list(game.agents)
        self.agents: list[str] = []
        self.observation_spaces = game.observation_spaces
        self.action_spaces = game.action_spaces
        self._checks = {agent: ActionCheck({agent: space}) for agent, space in game.action_spaces.items()}
        self._obs_windows = [unpadded(space) for space in game.observation_spaces.values()]
        self._action_windows = [unpadded(space) for space in game.action_spaces.values()]
        self._info_windows = [unpadded(space) for space in game.info_spaces.values()]
        self._unpadded_actions = all(window == self._action_windows[0] for window in self._action_windows)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[self._known(agent)]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[self._known(agent)]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict[str, Tree], dict[str, dict]]:
        obs, info = self.batch.reset(seed, options)
        self.agents = [] if len(self.batch.waiting) else list(self.possible_agents)
        return self._observations(obs), self._infos(info)

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        agents = self.agents
        if not agents:
            raise ResetNeeded("no match is running: call reset() before step()")
        if not is_branch(actions):
            raise TypeError(f"actions must be a dict by agent, not {actions!r:.80}")
        if actions.keys() != self._checks.keys():
            for agent in actions:
                self._known(agent)
            raise ValueError(f"no action for {', '.join(agent for agent in agents if agent not in actions)}")
        obs, rewards, terminated, truncated, info = self.batch.step(self._joined(actions))
        ended, timed_out = bool(terminated[0]), bool(truncated[0])
        if ended or timed_out:
            self.agents = []
        return (
            self._observations(obs),
            dict(zip(agents, rewards[0].tolist(), strict=True)),
            dict.fromkeys(agents, ended),
            dict.fromkeys(agents, timed_out),
            self._infos(info),
        )

    def check_action(self, agent: str, action: Any) -> Tree:
        return self._checks[agent](action, ())

    def get_state(self) -> dict[str, np.ndarray]:
        """The state, as that of a batch of one."""
        return self.batch.get_state()

    def set_state(self, fields: Mapping[str, Any]) -> dict[str, Tree]:
        """Replace these fields, whose match axis may be left out, and return the observations."""
        obs = self.batch.set_state(fields)
        self.agents = [] if len(self.batch.waiting) else list(self.possible_agents)
        return self._observations(obs)

    def render(self) -> np.ndarray | None:
        return self.batch.render()

    def close(self) -> None:
        self.batch.close()

    def _known(self, agent: str) -> str:
        if agent not in self._checks:
            raise ValueError(f"unknown agent {agent!r}: the agents are {', '.join(self.possible_agents)}")
        return agent

    def _joined(self, actions: Mapping[str, Any]) -> Tree:
        """The batch's arrays. Going agent by agent is slow, so that is left for padding and for naming a fault."""
        listed = [actions[agent] for agent in self.possible_agents]
        if self._unpadded_actions:
            with contextlib.suppress(ValueError, TypeError):
                return stacked(listed, self._action_windows[0], (1, len(listed)))
        joined = self.batch.zero_actions()
        for column, agent in enumerate(self.possible_agents):
            put(joined, (0, column), self._action_windows[column], self.check_action(agent, listed[column]))
        return joined

    def _observations(self, obs: Tree) -> dict[str, Tree]:
        windows = zip(self.possible_agents, self._obs_windows, strict=True)
        return {agent: take(obs, (0, column), window) for column, (agent, window) in enumerate(windows)}

    def _infos(self, info: dict[str, Any]) -> dict[str, dict]:
        outcome = int(info["outcome"][0])
        windows = zip(self.possible_agents, self._info_windows, strict=True)
        return {
            agent: {"outcome": outcome, **take(info, (0, column), window)} if window else {"outcome": outcome}
            for column, (agent, window) in enumerate(windows)
        }
