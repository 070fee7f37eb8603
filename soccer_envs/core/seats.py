"""A batch in which policies play some of the players, and the caller plays the rest."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from soccer_envs.core.actions import ActionCheck
from soccer_envs.core.batch import Batch, Seed
from soccer_envs.core.trees import Tree, put, take, unpadded
from soccer_envs.policies import Player, Policy, load_policy


class _Crew:
    """Seats with the same spaces. Their rows, match by match, are taken from and put into the batch's arrays."""

    def __init__(self, batch: Batch, seats: np.ndarray) -> None:
        game = batch.game
        self.index = seats.nonzero()
        self.size = len(self.index[0])
        agent = batch.agents[self.index[1][0] if self.size else 0]
        self.observation_space = game.observation_spaces[agent]
        self.action_space = game.action_spaces[agent]
        self.obs_window = unpadded(self.observation_space)
        self.action_window = unpadded(self.action_space)
        self.info_window = unpadded(game.info_spaces[agent])
        self.check = ActionCheck({agent: self.action_space})
        self._everyone = bool(seats.all())

    def rows(self, tree: Tree, window: Tree) -> Tree:
        if self._everyone and isinstance(tree, np.ndarray):
            return tree.reshape(self.size, *tree.shape[2:])  # No copy.
        return take(tree, self.index, window)

    def act(self, actions: Tree, rows: Any) -> None:
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is None:
            raise TypeError("a player must give actions, and not predict's (actions, state): take predict(obs)[0]")
        put(actions, self.index, self.action_window, self.check(rows, (self.size,)))


class Seats:
    """`learning` (num_envs, agents) marks the caller's seats. Each is one row of every array, match by match.

    Every other seat needs a player, from `seat`, before the first step.
    """

    def __init__(self, batch: Batch, learning: np.ndarray) -> None:
        batch.game.require_agents()
        self.batch = batch
        self.learning = learning = np.array(learning)
        if learning.dtype != bool or learning.shape != (batch.num_envs, len(batch.agents)):
            raise ValueError(f"learning must be a bool array of shape (num_envs, agents), not {learning!r:.80}")
        self._learners = _Crew(batch, learning)
        for agent in np.compress(learning.any(0), batch.agents):
            own = batch.game.observation_spaces[agent], batch.game.action_spaces[agent]
            if own != (self._learners.observation_space, self._learners.action_space):
                raise ValueError(f"the learners share their rows, so {agent} must have the same spaces as the others")
        self.matches, self.columns = self._learners.index
        self.observation_space = self._learners.observation_space
        self.action_space = self._learners.action_space
        self.masked = "action_mask" in self._learners.info_window
        self._crews: list[tuple[Callable[..., Any], np.ndarray, _Crew]] = []
        # The last step's rewards of every seat.
        self.rewards = np.zeros(learning.shape, np.float32)
        self._unseated = int((~learning).sum())
        self._obs: Tree = None
        self._seeds: np.random.SeedSequence | None = None
        self._info: dict[str, Any] = {}

    def seat(self, player: Player, side: str, seats: np.ndarray | None = None) -> None:
        """Give `player` the free seats of `side`, or those of them that the mask `seats` marks."""
        taken = np.zeros_like(self.learning)
        taken[:, self.batch.game.columns(side)] = True
        taken &= ~self.learning if seats is None else ~self.learning & seats
        policy = player if callable(player) else load_policy(player, self.batch.game, side=side, seed=self._next_seed())
        if not taken.any():
            return
        crews = []
        for other, held, crew in self._crews:
            if other is policy and crew.action_space == _Crew(self.batch, taken).action_space:
                taken = taken | held
            elif not (held & taken).any():
                crews.append((other, held, crew))
            elif (left := held & ~taken).any():
                crews.append((other, left, _Crew(self.batch, left)))
        self._crews = [*crews, (policy, taken, _Crew(self.batch, taken))]
        self._unseated = int((~self.learning).sum()) - sum(crew.size for _, _, crew in self._crews)

    def reset(self, seed: Seed = None, options: Mapping[str, Any] | None = None) -> tuple[Tree, dict[str, Any]]:
        """Reset the batch. A seed also seeds the built-in and ONNX players, and those seated by name later."""
        obs, info = self.batch.reset(seed, options)
        if seed is not None:
            self._seeds = np.random.SeedSequence(seed if np.ndim(seed) == 0 else [each or 0 for each in seed])  # type: ignore[union-attr]
            for policy, _, _ in self._crews:
                if isinstance(policy, Policy):
                    policy.seed(self._next_seed())
        return self._seen(obs, info)

    def _next_seed(self) -> int | None:
        return None if self._seeds is None else int(self._seeds.spawn(1)[0].generate_state(1)[0])

    def step(self, rows: Any = None) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """As `Batch.step`, in rows. `info["final_obs"]` has the rows that just finished, and only those."""
        actions = self.batch.zero_actions()
        if self._learners.size:
            self._learners.act(actions, rows)
        if self._unseated:
            raise ValueError(f"{self._unseated} seats have no player: give them one with seat()")
        # Before a reset there is nothing to play from, and the batch will say so.
        for policy, _, crew in self._crews if self._obs is not None else ():
            obs = crew.rows(self._obs, crew.obs_window)
            if isinstance(policy, Policy) and policy.wants_mask and "kind_mask" in crew.info_window:
                crew.act(actions, policy(obs, mask=crew.rows(self._info["kind_mask"], crew.info_window["kind_mask"])))
            else:
                crew.act(actions, policy(obs))
        obs, rewards, terminated, truncated, info = self.batch.step(actions)
        self.rewards = rewards
        own_obs, own_info = self._seen(obs, info)
        if "final_obs" in info:
            finished = own_info["outcome"].nonzero()[0]
            index = (self.matches[finished], self.columns[finished])
            own_info["final_obs"] = take(info["final_obs"], index, self._learners.obs_window)
        return own_obs, rewards[self._learners.index], terminated[self.matches], truncated[self.matches], own_info

    def set_state(self, fields: Mapping[str, Any]) -> Tree:
        obs = self.batch.set_state(fields)
        return self._seen(obs, {"outcome": np.zeros(self.batch.num_envs, np.int64), **self.batch.info(obs)})[0]

    def action_masks(self) -> np.ndarray:
        """Which actions apply to each row now. Only where `masked` is true."""
        return self._learners.rows(self._info["action_mask"], self._learners.info_window["action_mask"]).astype(bool)

    @property
    def outcome(self) -> np.ndarray:
        """The last step's outcome of every match."""
        return self._info["outcome"]

    def _seen(self, obs: Tree, info: dict[str, Any]) -> tuple[Tree, dict[str, Any]]:
        self._obs, self._info = obs, info
        learners = self._learners
        own_info = {"outcome": info["outcome"][self.matches], **take(info, learners.index, learners.info_window)}
        return learners.rows(obs, learners.obs_window), own_info
