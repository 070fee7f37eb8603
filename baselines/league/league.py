"""A VecEnv whose matches are shared out among opponents. Any algorithm can learn in it."""

from collections import deque
from typing import Any

import numpy as np
from pydantic import PositiveInt
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import nn

from baselines.common.options import Positive, Table, Weight
from baselines.league.pool import Pool, Snapshot
from soccer_envs import Batch, Seats, load_policy
from soccer_envs.views.sb3 import BatchVecEnv

RECENT_MATCHES = 500


class Opponents(Table):
    """The weights `latest`, `pool` and `fixed` share out the matches."""

    # Against the latest policy, both teams are the learner and both learn.
    latest: Weight = 0
    pool: Weight = 0
    # By policy name or ONNX file.
    fixed: dict[str, Weight] = {}
    pool_size: PositiveInt = 10
    snapshot_steps: PositiveInt = 500_000
    # Pool matches that start within this many steps meet the same snapshot, which keeps its batches large.
    swap_steps: PositiveInt = 100_000
    k_factor: Positive = 1.0


class League(BatchVecEnv):
    """`side` learns. With a pool, call `follow` with the learner's network before the first step."""

    def __init__(self, batch: Batch, opponents: Opponents, side: str | None = None, seed: int | None = None) -> None:
        game = batch.game
        self.side = game.playing_side(side)
        if (opponents.latest or opponents.pool) and not game.symmetric:
            raise ValueError(f"the sides of {game.id} differ, so it has no self-play: set latest and pool to 0")
        self.opponents = opponents
        self._other_side = next(each for each in game.teams if each != self.side)
        fixed = {name: weight for name, weight in opponents.fixed.items() if weight}
        if not (fixed or opponents.latest or opponents.pool):
            fixed = {"scripted": 1.0}
        if fixed.keys() - {"scripted"}:
            game.require_opponents()
        self._fixed_names = list(fixed)
        # Each match keeps its kind of opponent: 0 is the latest policy, 1 the pool, then come the fixed ones.
        self._kind = _shared_out([opponents.latest, opponents.pool, *fixed.values()], batch.num_envs)

        learning = np.zeros((batch.num_envs, len(batch.agents)), bool)
        learning[:, game.columns(self.side)] = learning[self._kind == 0] = True
        seats = Seats(batch, learning)
        for kind, name in enumerate(fixed, 2):
            if game.teams[self._other_side]:
                policy = load_policy(name, game, side=self._other_side)
                seats.seat(policy, self._other_side, (self._kind == kind)[:, None])
        super().__init__(seats)

        self._score = np.full(len(game.outcomes), 0.5)
        self._score[list(game.wins[self.side])], self._score[list(game.wins[self._other_side])] = 1, 0
        self._rng = np.random.default_rng(seed)
        self.pool: Pool | None = None
        self._facing: dict[int, Snapshot] = {}
        self._recent_scores: dict[str, deque[float]] = {name: deque(maxlen=RECENT_MATCHES) for name in fixed}
        self._recent_outcomes: deque[int] = deque(maxlen=RECENT_MATCHES)
        # Where agents have different roles, each one's reward is logged.
        tracked = [] if game.symmetric else game.teams[self.side]
        self._recent_returns: dict[str, deque[float]] = {agent: deque(maxlen=RECENT_MATCHES) for agent in tracked}
        self.steps = self.episodes = 0

    def follow(self, actor: nn.Module, stochastic: bool = True) -> None:
        """Take snapshots of `actor`, a network from rows of observations to the scores of their choices."""
        if self.opponents.pool:
            size, k_factor = self.opponents.pool_size, self.opponents.k_factor
            self.pool = Pool(self.batch.game, self._other_side, actor, stochastic, size, k_factor, self._rng)

    def reset(self) -> Any:
        if self.opponents.pool:
            if self.pool is None:
                raise ValueError("call follow(actor) before reset(): the pool needs a network to take snapshots of")
            self._next_opponent = self.pool.draw()
            self._meet_next_opponent(np.flatnonzero(self._kind == 1).tolist())
        return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        result = super().step_wait()
        _, _, dones, infos = result
        for slot in dones.nonzero()[0].tolist() if self._recent_returns else ():
            self._recent_returns[self.batch.agents[self.seats.columns[slot]]].append(infos[slot]["episode"]["r"])
        before, self.steps = self.steps, self.steps + self.num_envs
        outcome = self.seats.outcome
        finished = outcome.nonzero()[0]
        self.episodes += len(finished)
        self._recent_outcomes.extend(outcome[finished].tolist())
        for match, kind in zip(finished.tolist(), self._kind[finished].tolist(), strict=True):
            score = float(self._score[outcome[match]])
            if kind > 1:
                self._recent_scores[self._fixed_names[kind - 2]].append(score)
            elif kind == 1 and self.pool:
                self.pool.rate(self._facing[match], score)
        if self.pool:
            if self.steps // self.opponents.snapshot_steps > before // self.opponents.snapshot_steps:
                self.pool.add()
            if self.steps // self.opponents.swap_steps > before // self.opponents.swap_steps:
                self._next_opponent = self.pool.draw()
            self._meet_next_opponent(finished[self._kind[finished] == 1].tolist())
        return result

    def _meet_next_opponent(self, matches: list[int]) -> None:
        """Opponents change only between episodes, so that each outcome rates one snapshot."""
        changing = [match for match in matches if self._facing.get(match) is not self._next_opponent]
        if changing:
            self._facing.update(dict.fromkeys(changing, self._next_opponent))
            seats = np.zeros((self.batch.num_envs, 1), bool)
            seats[changing] = True
            self.seats.seat(self._next_opponent, self._other_side, seats)

    def win_rates(self) -> dict[str, float]:
        """Over the recent matches against each fixed opponent."""
        return {name: scores.count(1.0) / len(scores) for name, scores in self._recent_scores.items() if scores}

    def against(self, name: str) -> str:
        """Words for a fixed opponent, who has nobody to play if the other side has no agents."""
        return f" vs {name}" if self.batch.game.teams[self._other_side] else ""

    def statistics(self) -> dict[str, float]:
        statistics = {f"win_rate/{name}": rate for name, rate in self.win_rates().items() if self.against(name)}
        if self._recent_outcomes:
            statistics |= {f"reward/{agent}": float(np.mean(each)) for agent, each in self._recent_returns.items()}
            for value, name in list(enumerate(self.batch.game.outcomes))[1:]:
                statistics[f"outcome/{name}"] = self._recent_outcomes.count(value) / len(self._recent_outcomes)
        return {**statistics, "selfplay/elo": self.pool.rating} if self.pool else statistics

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "episodes": self.episodes, "pool": self.pool and self.pool.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps, self.episodes = state["steps"], state["episodes"]
        if self.pool and state["pool"]:
            self.pool.load_state_dict(state["pool"])


def _shared_out(weights: list[float], matches: int) -> np.ndarray:
    """The index of a weight for each match, in proportion."""
    edges = np.cumsum(weights) / sum(weights)
    return np.searchsorted(edges, (np.arange(matches) + 0.5) / matches)
