"""The metrics of an evaluation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from baselines.judging.matches import Results, wins_draws_losses
from soccer_envs import Game


def rate(count: int, total: int) -> dict[str, float]:
    """With Wilson's 95% interval."""
    interval = binomtest(count, total).proportion_ci(method="wilson")
    return {"count": count, "rate": count / total, "low": float(interval.low), "high": float(interval.high)}


def summary(game: Game, results: Results) -> dict[str, Any]:
    total = len(results.outcomes)
    if game.symmetric:
        counts = dict(zip(("wins", "draws", "losses"), wins_draws_losses(game, results), strict=True))
        labels = [
            f"{who}_{number}"
            for who, team in zip(("policy", "opponent"), game.teams.values(), strict=True)
            for number in range(len(team))
        ]
    else:
        counts = {name: int((results.outcomes == value).sum()) for value, name in enumerate(game.outcomes) if value}
        labels = game.agents
    scored = np.isin(results.outcomes, next(iter(game.wins.values())))
    per_agent = {"reward": results.rewards, **{name: results.events[name] for name in game.statistics}}
    return {
        "matches": total,
        "outcomes": {name: rate(count, total) for name, count in counts.items()},
        "mean_steps": float(results.lengths.mean()),
        "steps_to_goal": float(results.lengths[scored].mean()) if scored.any() else None,
        "agents": pd.DataFrame({name: sums.mean(0, float) for name, sums in per_agent.items()}, labels).to_dict(
            "index"
        ),
    }


def as_text(metrics: dict[str, Any]) -> str:
    width = max(map(len, metrics["outcomes"]))
    layout = "{rate:7.1%}  (95% interval {low:.1%} to {high:.1%}; {count:,} matches)"
    lines = [f"{name:<{width}} {layout.format(**each)}" for name, each in metrics["outcomes"].items()]
    to_goal = "" if metrics["steps_to_goal"] is None else f"; steps to goal {metrics['steps_to_goal']:.1f}"
    lines.append(f"mean steps {metrics['mean_steps']:.1f}{to_goal}")
    if metrics["agents"]:
        lines += ["", "Per match:", pd.DataFrame(metrics["agents"]).T.to_string(float_format="{:.2f}".format)]
    return "\n".join(lines)
