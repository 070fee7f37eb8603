"""`baselines.score`: what `python -m baselines.evaluate` does, from Python."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from baselines.judging.entrants import Lineup, lineup_for
from baselines.judging.matches import play_side, win_count
from baselines.judging.report import rate, summary
from soccer_envs import Player


@dataclass(frozen=True)
class Score:
    """The team's share of wins, with Wilson's 95% interval. `metrics` has all that `evaluate --json` prints."""

    win_rate: float
    interval: tuple[float, float]
    metrics: dict[str, Any]

    def __repr__(self) -> str:
        low, high = self.interval
        return f"Score(win_rate={self.win_rate:.3f}, interval=({low:.3f}, {high:.3f}))"


def score(
    policy: Player | Sequence[Player],
    *,
    env: str | None = None,
    opponent: Player | None = None,
    teammate: Player | None = None,
    side: str | None = None,
    matches: int = 2000,
    seed: int = 0,
    deterministic: bool = False,
    game: dict[str, Any] | None = None,
) -> Score:
    """Play `matches` matches with a name, an ONNX file, a run's folder or an object, or a list with one per agent.

    A run's folder brings its game and its options along, and `game` has changes to those. The opponent is the
    run's own, if it had just one, or else `scripted`.
    """
    entrants = [policy] if isinstance(policy, str) or not isinstance(policy, Sequence) else policy
    players = {name: each for name, each in (("opponent", opponent), ("teammate", teammate)) if each is not None}
    lineup = lineup_for(entrants, env, {**(game or {}), **players}, side)
    for note in lineup.notes:
        print(note, file=sys.stderr)
    return score_lineup(lineup, matches, seed, deterministic)


def score_lineup(lineup: Lineup, matches: int, seed: int, deterministic: bool = False) -> Score:
    game, side = lineup.game, lineup.side
    if game.agents and not lineup.team:
        raise ValueError("name the policy to play: a name, an ONNX file or a run's folder")
    results = play_side(game, side, lineup.team, lineup.opponents, matches, seed, deterministic)
    wins = rate(win_count(game, side, results), matches)
    return Score(wins["rate"], (wins["low"], wins["high"]), summary(game, results))
