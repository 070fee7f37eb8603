"""The batch as one vectorized TorchRL env."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Binary, Bounded, Categorical, Composite, MultiCategorical, TensorSpec, Unbounded
from torchrl.envs import EnvBase

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import Batch
from soccer_envs.core.trees import Tree, put, take, tree_map, unpadding_slices
from soccer_envs.make import make_batch
from soccer_envs.seating.learner_batch import LearnerBatch

_END_KEYS = ("done", "terminated", "truncated")


class BatchEnv(EnvBase):
    """`num_envs` matches of a game or task, with `batch_size` (num_envs,). `options` are those of `make_batch`.

    Each side is a group, which has `observation`, `action`, `reward` and the game's masks, with the agent on the second
    axis. `state`, `outcome`, `done`, `terminated` and `truncated` belong to the match. A finished match shows its last
    observation and state until TorchRL resets it.
    """

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        device: torch.device | str = "cpu",
        **options: Any,
    ) -> None:
        for name in options.keys() & {"autoreset", "copy"}:
            raise ValueError(f"TorchRL resets the matches and keeps their observations, so this env takes no {name}=")
        batch = make_batch(env_id, num_envs, autoreset="next_step", **options)
        super().__init__(device=device, batch_size=torch.Size([batch.num_envs]))
        self.batch, self.game = batch, batch.game
        self._next_seed = seed
        self.game.require_agents()
        learners = {side: [each for each in team if each in batch.agents] for side, team in self.game.teams.items()}
        self.group_map = {side: agents for side, agents in learners.items() if agents}
        self._groups = {side: _Group(batch, agents) for side, agents in self.group_map.items()}

        observations = {
            "state": _spec(batch.state_space, self.batch_size),
            "outcome": Categorical(len(self.game.outcomes), (batch.num_envs, 1)),
        }
        actions, rewards = {}, {}
        for side, group in self._groups.items():
            shape = group.shape
            observations[side] = _spec(spaces.Dict({"observation": group.observation_space, **group.masks}), shape)
            actions[side] = Composite(action=_spec(group.action_space, shape), shape=shape)
            rewards[side] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        ends = {key: Categorical(2, (batch.num_envs, 1), dtype=torch.bool) for key in _END_KEYS}
        self.full_observation_spec = Composite(observations, shape=self.batch_size)
        self.full_action_spec = Composite(actions, shape=self.batch_size)
        self.full_reward_spec = Composite(rewards, shape=self.batch_size)
        self.full_done_spec = Composite(ends, shape=self.batch_size)

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed = seed

    def _reset(self, tensordict: TensorDictBase | None = None, **options: Any) -> TensorDictBase:
        """`options` are those of the batch's reset, such as `state` and `opponent`."""
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        if chosen is not None:
            options["reset_mask"] = chosen.numpy(force=True).reshape(-1)
        obs, info = self.batch.reset(self._next_seed, options)
        self._next_seed = None
        running = np.zeros(self.batch.num_envs, bool)
        return self._result(obs, info, running, running)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        actions = self.batch.zero_actions()
        for side, group in self._groups.items():
            group.write_actions(actions, tensordict[side, "action"])
        obs, rewards, terminated, truncated, info = self.batch.step(actions)
        return self._result(obs, info, terminated, truncated, rewards)

    def _result(
        self,
        obs: Tree,
        info: dict[str, Any],
        terminated: np.ndarray,
        truncated: np.ndarray,
        rewards: np.ndarray | None = None,
    ) -> TensorDictBase:
        ends = dict(zip(_END_KEYS, (terminated | truncated, terminated, truncated), strict=True))
        result: dict[str, Any] = {key: flags[:, None].copy() for key, flags in ends.items()}
        result |= {"state": self.batch.state(), "outcome": info["outcome"][:, None]}
        for side, group in self._groups.items():
            result[side] = TensorDict(group.entries(obs, info, rewards), group.shape, device=self.device)
        return TensorDict(result, self.batch_size, device=self.device)

    def render(self, match: int = 0) -> np.ndarray | None:
        """The picture of one match, as the batch's `render` gives it."""
        return self.batch.render(match)

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.batch.close()
        super().close(raise_if_closed=raise_if_closed)


class _Group:
    """The learners of one side: their spaces, and their part of the batch's arrays."""

    def __init__(self, batch: Batch | LearnerBatch, agents: Sequence[str]) -> None:
        game, first = batch.game, agents[0]
        self.shape = (batch.num_envs, len(agents))
        self.observation_space, self.action_space = game.observation_spaces[first], game.action_spaces[first]
        self.masks = game.info_spaces[first]
        for agent in agents:
            if (
                game.observation_spaces[agent] != self.observation_space
                or game.action_spaces[agent] != self.action_space
            ):
                raise ValueError(f"a TorchRL group shares its spaces, and {agent} has other spaces than {first}")
        start = batch.agents.index(first)
        self._index = (slice(None), slice(start, start + len(agents)))
        self._obs_slices, self._mask_slices = unpadding_slices(self.observation_space), unpadding_slices(self.masks)
        self._action_slices = unpadding_slices(self.action_space)
        self._check = ActionCheck(dict.fromkeys(agents, self.action_space))

    def entries(self, obs: Tree, info: dict[str, Any], rewards: np.ndarray | None) -> dict[str, Tree]:
        entries = {key: mask.astype(bool) for key, mask in take(info, self._index, self._mask_slices).items()}
        entries["observation"] = tree_map(np.ascontiguousarray, take(obs, self._index, self._obs_slices))
        if rewards is not None:
            entries["reward"] = np.ascontiguousarray(rewards[self._index][..., None])
        return entries

    def write_actions(self, everyones: Tree, own: torch.Tensor | TensorDictBase) -> None:
        arrays = tree_map(lambda _, tensor: tensor.numpy(force=True), self._action_slices, own)
        put(everyones, self._index, self._action_slices, self._check(arrays, self.shape))


def _spec(space: spaces.Space, leading: Sequence[int]) -> TensorSpec:
    """The spec of a Gymnasium space, with these leading axes."""
    if isinstance(space, spaces.Dict):
        return Composite({key: _spec(member, leading) for key, member in space.items()}, shape=leading)
    shape = torch.Size([*leading, *(space.shape or ())])
    if isinstance(space, spaces.Discrete):
        return Categorical(int(space.n), shape)
    if isinstance(space, spaces.MultiDiscrete):
        return MultiCategorical(space.nvec.tolist()).expand(shape)
    if isinstance(space, spaces.MultiBinary):
        return Binary(shape[-1], shape, dtype=torch.bool)
    if isinstance(space, spaces.Box):
        return Bounded(torch.tensor(space.low), torch.tensor(space.high), space.shape).expand(shape)
    raise TypeError(f"{space} has no TorchRL spec here")
