"""A VecEnv whose matches are shared out among opponents. Any algorithm can learn in it."""

from collections import deque
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from baselines.common.actors import Actor
from baselines.common.workers import workers
from baselines.league.opponents import Opponents, share_out
from baselines.league.pool import ActorPolicy, Pool, Snapshot
from baselines.training.references import recorded
from soccer_envs import Batch, Player, Seats
from soccer_envs.views.sb3 import BatchVecEnv

RECENT_MATCHES = 500
# The kinds of opponent. Each fixed one has a number of its own, from the last on.
_LATEST, _POOL, _FIRST_FIXED = range(3)


class League(BatchVecEnv):
    """`side` learns, or only its first agent if `teammate` plays the others.

    It meets `opponents`, or in their place the one player `opponent`. With a pool, call `start_pool` before `reset`.

    With `has_rival`, another model learns the other side, and is what `latest` and `pool` stand for.
    """

    lazy_infos = True

    def __init__(
        self,
        batch: Batch,
        opponents: Opponents,
        side: str | None = None,
        seed: int | None = None,
        teammate: Player | None = None,
        opponent: Player | None = None,
        has_rival: bool = False,
    ) -> None:
        game = batch.game
        self.side = game.playing_side(side)
        self._other_side = game.other_side(self.side)
        self.opponents, self._has_rival = opponents, has_rival
        if (opponents.latest or opponents.pool) and not (game.symmetric or has_rival):
            raise ValueError(
                f'the sides of {game.id} differ here, so its self-play is a run with side = "both": '
                "start or resume one, or set latest and pool to 0"
            )
        fixed = _fixed_opponents(opponents, opponent)
        self._fixed_names = [recorded(player) for player, _ in fixed]
        if set(self._fixed_names) - {"scripted"}:
            game.require_opponents()
        # Each match keeps its kind of opponent.
        self._opponent_of_match = share_out(
            [opponents.latest, opponents.pool, *(weight for _, weight in fixed)], batch.num_envs
        )
        super().__init__(self._seated(batch, teammate, [player for player, _ in fixed]))

        self._score = np.full(len(game.outcomes), 0.5)
        self._score[list(game.wins[self.side])], self._score[list(game.wins[self._other_side])] = 1, 0
        self._rng = np.random.default_rng(seed)
        self.pool: Pool | None = None
        self._snapshot_of_match: dict[int, Snapshot] = {}
        self._recent_scores: dict[str, deque[float]] = {
            name: deque(maxlen=RECENT_MATCHES) for name in self._fixed_names
        }
        self._recent_outcomes: deque[int] = deque(maxlen=RECENT_MATCHES)
        # Where agents have different roles, each one's reward is logged.
        tracked = [] if game.symmetric else [batch.agents[column] for column in np.unique(self.seats.columns)]
        self._recent_returns: dict[str, deque[float]] = {agent: deque(maxlen=RECENT_MATCHES) for agent in tracked}
        self.steps = self.episodes = 0
        self._sparse_weights = np.array([game.reward_presets["sparse"].get(name, 0) for name in game.event_names])
        self._reward_was_replaced = False

    def _seated(self, batch: Batch, teammate: Player | None, fixed: list[Player]) -> Seats:
        game = batch.game
        if teammate is not None and len(game.teams[self.side]) < 2:
            raise ValueError(f"the teammate has nobody to play: {self.side} has one agent")
        learners = slice(None if teammate is None else 1)
        learning = np.zeros((batch.num_envs, len(batch.agents)), bool)
        learning[:, game.columns(self.side)[learners]] = True
        plays_itself = (self._opponent_of_match == _LATEST) & (not self._has_rival)
        learning[np.ix_(plays_itself, game.columns(self._other_side)[learners])] = True
        seats = Seats(batch, learning)
        if teammate is not None:
            for side in game.sides if plays_itself.any() else [self.side]:
                seats.seat(teammate, side)
        for kind, player in enumerate(fixed if game.teams[self._other_side] else [], _FIRST_FIXED):
            seats.seat(player, self._other_side, (self._opponent_of_match == kind)[:, None])
        return seats

    def start_pool(self, actor: Actor) -> None:
        """Fill the pool with snapshots of `actor`, the learning network that can play the other side.

        The first is taken now. A rival also takes its seats as the latest opponent.
        """
        if self._has_rival and self.opponents.latest:
            rival = ActorPolicy(actor, self.batch.game, self._other_side, seed=int(self._rng.integers(2**63)))
            self.seats.seat(rival, self._other_side, (self._opponent_of_match == _LATEST)[:, None])
        if self.opponents.pool:
            size, k_factor = self.opponents.pool_size, self.opponents.k_factor
            self.pool = Pool(actor, self.batch.game, self._other_side, size, k_factor, self._rng)

    def fade_reward(self, faded: float) -> None:
        """Pay this share of the sparse reward, and the rest of the game's, unless `set_attr` has set another."""
        if not self._reward_was_replaced:
            game = self.batch.game
            weights = (1 - faded) * game.rewards.weights + faded * self._sparse_weights
            self.batch.set_reward(dict(zip(game.event_names, weights.T, strict=True)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in ("teammate", "opponent"):
            raise ValueError(f"a league rates the players that it began with, so it takes no other {attr_name}")
        super().set_attr(attr_name, value, indices)
        self._reward_was_replaced |= attr_name == "reward"

    def reset(self) -> Any:
        if self.opponents.pool:
            if self.pool is None:
                raise ValueError("call start_pool(actor) before reset(): the pool needs a network to take snapshots of")
            self._next_opponent = self.pool.draw()
            self._meet_next_opponent(np.flatnonzero(self._opponent_of_match == _POOL).tolist())
        return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        result = super().step_wait()
        _, _, dones, infos = result
        if self._recent_returns:
            for slot in dones.nonzero()[0].tolist():
                self._recent_returns[self.batch.agents[self.seats.columns[slot]]].append(infos[slot]["episode"]["r"])
        before, self.steps = self.steps, self.steps + self.num_envs * workers().count
        outcome = self.seats.outcome
        finished = outcome.nonzero()[0]
        self.episodes += len(finished)
        self._recent_outcomes.extend(outcome[finished].tolist())
        for match, kind in zip(finished.tolist(), self._opponent_of_match[finished].tolist(), strict=True):
            score = float(self._score[outcome[match]])
            if kind >= _FIRST_FIXED:
                self._recent_scores[self._fixed_names[kind - _FIRST_FIXED]].append(score)
            elif kind == _POOL and self.pool:
                self.pool.rate(self._snapshot_of_match[match], score)
        if self.pool:
            if self.steps // self.opponents.snapshot_steps > before // self.opponents.snapshot_steps:
                self.pool.add()
            if self.steps // self.opponents.swap_steps > before // self.opponents.swap_steps:
                self._next_opponent = self.pool.draw()
            self._meet_next_opponent(finished[self._opponent_of_match[finished] == _POOL].tolist())
        return result

    def _meet_next_opponent(self, matches: list[int]) -> None:
        """Opponents change only between episodes, so that each outcome rates one snapshot."""
        changing = [match for match in matches if self._snapshot_of_match.get(match) is not self._next_opponent]
        if changing:
            self._snapshot_of_match.update(dict.fromkeys(changing, self._next_opponent))
            seats = np.zeros((self.batch.num_envs, 1), bool)
            seats[changing] = True
            self.seats.seat(self._next_opponent, self._other_side, seats)

    def win_rates(self) -> dict[str, float]:
        """Over the recent matches against each fixed opponent."""
        return {name: scores.count(1.0) / len(scores) for name, scores in self._recent_scores.items() if scores}

    def versus_label(self, name: str) -> str:
        """The suffix " vs NAME" for a progress line, or "" if the other side has no agents."""
        return f" vs {name}" if self.batch.game.teams[self._other_side] else ""

    def statistics(self) -> dict[str, float]:
        """What a run logs: recent win rates, returns and outcomes, and the self-play rating."""
        statistics: dict[str, float] = {}
        if self.batch.game.teams[self._other_side]:
            statistics |= {f"win_rate/{name}": rate for name, rate in self.win_rates().items()}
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


def _fixed_opponents(opponents: Opponents, opponent: Player | None) -> list[tuple[Player, float]]:
    """Each player that is not the learner's present or past, with its weight."""
    if not opponents.has_any:
        return [("scripted" if opponent is None else opponent, 1.0)]
    if opponent is not None:
        raise ValueError("game.opponent plays every match, so the weights in opponents must be 0: give one of the two")
    return [(name, weight) for name, weight in opponents.fixed.items() if weight]
