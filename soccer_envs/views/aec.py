"""PettingZoo's turn-based API: the match advances once every agent has chosen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from soccer_envs.core.batch import ResetNeeded
from soccer_envs.core.trees import Tree, tree_map
from soccer_envs.seating.view import CHANGEABLE
from soccer_envs.views.parallel import SoccerParallelEnv

# The attributes that are those of the parallel env inside.
_SHARED = {*CHANGEABLE, "max_cycles", "np_random", "batch", "get_state", "set_players", "set_reward", "set_start"}


class SoccerAECEnv(AECEnv):
    """`options` has the game's options, `teammate`, `opponent` and `side`.

    It is not PettingZoo's conversion of the parallel env, whose `unwrapped` hides the turns from AEC wrappers.
    """

    agent_selection: str
    terminations: dict[str, bool]
    truncations: dict[str, bool]

    def __init__(self, env_id: str, **options: Any) -> None:
        self.env = env = SoccerParallelEnv(env_id, **options)
        self.metadata, self.possible_agents = dict(env.metadata), list(env.possible_agents)
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.state_space = env.state_space
        self._begin_round({}, {})

    def observation_space(self, agent: str) -> spaces.Space:
        return self.env.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space:
        return self.env.action_space(agent)

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        self._begin_round(*self.env.reset(seed, options))

    def set_state(self, fields: Mapping[str, Any]) -> dict[str, Tree]:
        """Replace these fields, and return the observations. The round of turns begins again."""
        obs = self.env.set_state(fields)
        self._begin_round(dict(obs), self.env.latest_infos())
        return obs

    def observe(self, agent: str) -> Tree:
        if not self._observations:
            raise ResetNeeded("call reset() before observe()")
        return self._observations[agent]

    def state(self) -> np.ndarray:
        return self.env.state()

    def step(self, action: Any) -> None:
        agents, agent = self.agents, self.agent_selection
        if not agents:
            raise ResetNeeded("no match is running: call reset() before step()")
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise ValueError(f"the match is over, so the action of {agent} must be None")
            self._was_dead_step(None)
            return
        # Checked now, while the turn can be taken again, and copied, since it is used later.
        self._actions[agent] = tree_map(np.array, self.env.check_action(agent, action))
        if agent == agents[-1]:
            obs, rewards, terminations, truncations, infos = self.env.step(self._actions)
            self.__dict__.update(  # One call, since `__setattr__` is slow.
                _observations=obs,
                rewards=rewards,
                _cumulative_rewards=dict(rewards),
                terminations=terminations,
                truncations=truncations,
                infos=infos,
            )
        elif agent == agents[0]:
            self._clear_rewards()
        self.agent_selection = agents[(agents.index(agent) + 1) % len(agents)]

    def render(self) -> np.ndarray | None:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def __getattr__(self, name: str) -> Any:
        if name in _SHARED:
            return getattr(self.env, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting goes to the parallel env, which applies or refuses it."""
        if name not in self.__dict__ and name != "env" and (name in _SHARED or self.env.is_fixed_option(name)):
            setattr(self.env, name, value)
        else:
            self.__dict__[name] = value

    def _begin_round(self, obs: dict[str, Tree], infos: dict[str, dict]) -> None:
        """Give the first agent its turn. Before a reset, and in a finished state, there are no agents."""
        self._observations, self.infos = obs, infos
        self._actions: dict[str, Tree] = {}
        self.agents, self.agent_selection = list(self.env.agents), self.possible_agents[0]
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self._skip_agent_selection = None
