"""PettingZoo's turn-based API: the match advances once every agent has chosen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from soccer_envs.core.batch import ResetNeeded
from soccer_envs.core.trees import Tree, tree_map
from soccer_envs.views.parallel import SoccerParallelEnv


class SoccerAECEnv(parallel_to_aec_wrapper):
    env: SoccerParallelEnv

    def __init__(self, env_id: str, **options: Any) -> None:
        super().__init__(SoccerParallelEnv(env_id, **options))
        self.agents: list[str] = []

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no match is running: call reset() before step()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            # Checked now, while the turn can be taken again, and copied, since it is used later.
            action = tree_map(np.array, self.env.check_action(agent, action))
        elif action is not None:
            raise ValueError(f"the match is over, so the action of {agent} must be None")
        super().step(action)

    def get_state(self) -> dict[str, np.ndarray]:
        return self.env.get_state()

    def set_state(self, fields: Mapping[str, Any]) -> dict[str, Tree]:
        """Replace these fields. The round of turns begins again."""
        observations = self.env.set_state(fields)
        if self.env.agents:
            self.reset(options={"state": self.get_state()})
        else:
            self.agents = []
        return observations
