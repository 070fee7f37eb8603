"""HFO's features, with the teammates in the order of the actions that name them.

Features list teammates from the nearest, while `pass_0`, `pass_1` and so on go by uniform number. Sorting spares a
network from learning which pass belongs to which features.
"""

import copy
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from baselines.common.actors import Actor, Tensors
from baselines.wrappers.base import PolicyWrapper


class TeammateSorter(nn.Module):
    """Reorders rows of features with these names, so that the teammates' uniform numbers rise. It has no weights."""

    # (teammates, features of each), with the number last.
    columns: Tensor

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        teammates = [name.removesuffix("number") for name in names if name.startswith("teammate_") and "number" in name]
        if not teammates:
            raise ValueError("SortTeammates takes HFO's own features, without messages, of a player with teammates")
        features = [name.removeprefix(teammates[0]) for name in names if name.startswith(teammates[0])]
        features.sort(key=lambda feature: feature == "number")
        columns = [[names.index(teammate + feature) for feature in features] for teammate in teammates]
        self.register_buffer("columns", torch.tensor(columns), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        order = rows[:, self.columns[:, -1]].topk(len(self.columns), largest=False).indices
        places = self.columns.flatten().expand(rows.shape[0], -1)
        return rows.scatter(1, places, rows.gather(1, self.columns[order].flatten(1)))


class SortTeammates(PolicyWrapper):
    """Lists the teammates in HFO's observations by rising uniform number. Columns after the features stay."""

    def __init__(self, venv: VecEnv) -> None:
        seats = venv.get_attr("seats", 0)[0]
        names = list(seats.game.feature_names(seats.side)) if hasattr(seats.game, "feature_names") else []
        self.sorter = TeammateSorter(names if isinstance(venv.observation_space, spaces.Box) else [])
        super().__init__(venv)

    def _sorted(self, obs: Any) -> np.ndarray:
        return self.sorter(torch.from_numpy(np.asarray(obs))).numpy()

    def reset(self) -> np.ndarray:
        return self._sorted(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        finished = dones.nonzero()[0].tolist()
        last = [infos[slot]["terminal_observation"] for slot in finished]
        rows = self._sorted(np.vstack([np.asarray(obs), *last]))
        for slot, row in zip(finished, rows[self.num_envs :], strict=True):
            infos[slot]["terminal_observation"] = row.copy()
        return rows[: self.num_envs], rewards, dones, infos

    def wrap_actor(self, actor: Actor) -> Actor:
        return _SortingActor(copy.deepcopy(self.sorter), actor)


class _SortingActor(Actor):
    def __init__(self, sorter: TeammateSorter, actor: Actor) -> None:
        super().__init__(**actor.traits)
        self.sorter, self.actor = sorter, actor

    def forward(self, inputs: Tensors) -> Tensors:
        return self.actor({**inputs, "observation": self.sorter(inputs["observation"])})
