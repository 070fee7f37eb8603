"""Our tasks as tasks of BenchMARL."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from benchmarl.environments import TaskClass
from gymnasium import spaces
from tensordict import TensorDictBase
from torchrl.data import Composite
from torchrl.envs import EnvBase, FlattenObservation, Transform

from soccer_envs import TASKS, Game, make_game
from soccer_envs.adapters.torchrl import BatchEnv
from soccer_envs.core.checks import one_of
from soccer_envs.registry import game_class


class SoccerTask(TaskClass):
    """The task `name` of `soccer_envs.TASKS`. `config` has further options of `make_batch`, such as a `reward`.

    BenchMARL takes one array of actions per agent, so they are flat: a Discrete, or a Box where they have parameters.
    """

    def __init__(self, name: str, config: dict[str, Any] | None = None) -> None:
        super().__init__(one_of("task", name, TASKS), config)

    def _options(self) -> dict[str, Any]:
        if self.config.get("flat_actions", True) is not True:
            raise ValueError("BenchMARL takes one array of actions per agent, so flat_actions must be True")
        return {**self.config, "flat_actions": True}

    def _game(self) -> Game:
        names = game_class(TASKS[self.name].id).option_names()
        return make_game(
            TASKS[self.name].id, **{name: value for name, value in self._options().items() if name in names}
        )

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: torch.device | str
    ) -> Callable[[], BatchEnv]:
        return partial(BatchEnv, TASKS[self.name].id, num_envs, seed=seed, device=device, **self._options())

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """BenchMARL's MLP takes vectors, so the teammates' messages are joined into one."""
        keys = [(side, "observation", "messages") for side in env.group_map]
        return [FlattenObservation(-2, -1, in_keys=keys)] if env.game.messages else []

    def supports_continuous_actions(self) -> bool:
        return not self.supports_discrete_actions()

    def supports_discrete_actions(self) -> bool:
        game = self._game()
        return isinstance(game.action_spaces[game.agents[0]], spaces.Discrete)

    def max_steps(self, env: EnvBase) -> int:
        return env.game.max_cycles

    def has_render(self, env: EnvBase) -> bool:
        # Only on request: BenchMARL's CSV logger fails on a video, since torchvision 0.26 no longer writes them.
        return env.game.render_mode == "rgb_array"

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: EnvBase) -> Composite:
        return _group_specs(env, "observation")

    def action_mask_spec(self, env: EnvBase) -> Composite | None:
        key = env.game.action_mask_key
        return None if key is None else _group_specs(env, key)

    def state_spec(self, env: EnvBase) -> Composite:
        return Composite(state=env.full_observation_spec_unbatched["state"], device=env.device)

    def info_spec(self, env: EnvBase) -> None:
        return None

    def action_spec(self, env: EnvBase) -> Composite:
        return env.full_action_spec_unbatched

    def log_info(self, batch: TensorDictBase) -> dict[str, float]:
        """The learners' share of wins, among the episodes that ended in a collected batch."""
        outcomes = batch["next", "outcome"][batch["next", "done"]]
        if not len(outcomes):
            return {}
        game = self._game()
        return {"collection/win_rate": float(np.isin(outcomes.cpu(), game.wins[game.playing_side()]).mean())}

    @staticmethod
    def env_name() -> str:
        return "soccer"


def _group_specs(env: EnvBase, key: str) -> Composite:
    """The observation spec of one match, cut down to this entry of each group."""
    specs = env.full_observation_spec_unbatched
    groups = {side: Composite({key: specs[side, key]}, shape=specs[side].shape) for side in env.group_map}
    return Composite(groups, device=env.device)
