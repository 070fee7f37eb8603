"""Which runs a benchmark makes, how they are scored, and how each departs from the protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from baselines.cluster.trial import Trial, write_score
from baselines.judging.score import score
from baselines.training.names import WRAPPERS
from baselines.training.recipes import resolve_settings
from baselines.training.references import names_user_code
from baselines.training.settings import Settings
from soccer_envs import TASKS

EPISODES = 2000
MAX_RUNS = 10_000
# Training seeds are below this, so scoring plays matches that no run has seen.
FIRST_SCORING_SEED = 2**32
# Policies that are scored without any training.
FIXED_POLICIES = ("random", "still", "scripted")

# The ways in which a result can depart from the protocol: a mark for tables, and what it means.
DEPARTURES = {
    "other_reward": ("r", "trained with another reward than the task's"),
    "true_state": ("s", "used the true state in training"),
    "other_budget": ("b", "had another budget than the task's"),
    "other_setup": ("x", "had other starts, players, messages or first weights, or callbacks, which may change those"),
    "other_episodes": ("e", f"was scored on other than {EPISODES:,} episodes"),
}


def departures(settings: Settings) -> list[str]:
    """The keys of `DEPARTURES` that hold for a run on a task."""
    task, record = TASKS[settings.env], settings.record()
    game, messages = record["game"], task.options.get("messages")
    setup = [game.get("start"), game.get("teammate"), settings.init, settings.callbacks]
    setup += [(game.get("messages", messages) or None) != messages, game.get("hearing", "all") != "all"]
    wrappers = record["wrappers"].values()
    other_opponents = settings.opponents.has_any or game.get("opponent", task.opponent) != task.opponent
    found = {
        "other_reward": settings.fade_shaping or game.get("reward", task.options["reward"]) != task.options["reward"],
        # A user's wrapper can read the state, and there is no telling whether it does.
        "true_state": WRAPPERS["critic_state"] in wrappers or any(map(names_user_code, wrappers)),
        "other_budget": settings.budget.model_dump(exclude_none=True) != {"steps": task.steps},
        "other_setup": any(setup) or other_opponents,
    }
    return [name for name, holds in found.items() if holds]


@dataclass
class Plan:
    """By the run's folder within the results: `trials` to train, and the labels of `fixed` policies to score.

    `skipped` has the reason for each task and algorithm that do not fit.
    """

    trials: dict[str, Trial] = field(default_factory=dict)
    fixed: dict[str, dict[str, Any]] = field(default_factory=dict)
    skipped: dict[tuple[str, str], str] = field(default_factory=dict)


def plan_runs(tasks: Sequence[str], algos: Sequence[str], seeds: range, changes: dict[str, Any], episodes: int) -> Plan:
    """Every task that an algorithm fits, on every seed. An algorithm that fits none is refused."""
    if (count := len(tasks) * len(algos) * len(seeds)) > MAX_RUNS:
        raise ValueError(f"a benchmark takes at most {MAX_RUNS:,} runs, not {count:,}")
    if owned := changes.keys() & {"env", "algo", "seed"}:
        raise ValueError(f"the benchmark chooses each run's {min(owned)}: use --env, --algo and --seeds")
    plan = Plan()
    for algo in algos:
        for task in tasks:
            try:
                settings = None if algo in FIXED_POLICIES else _settings_that_fit(task, algo, changes)
            except (ValueError, TypeError) as error:
                plan.skipped[task, algo] = str(error)
                if all((each, algo) in plan.skipped for each in tasks):
                    raise
                continue
            marks = departures(settings) if settings else []
            if episodes != EPISODES:
                marks.append("other_episodes")
            for seed in seeds:
                name = f"{task}/{algo.replace(':', '-')}/seed{seed}"
                labels = {"task": task, "algo": algo, "seed": seed, "departures": marks}
                if settings:
                    seeded = settings.model_copy(update={"seed": seed})
                    plan.trials[name] = Trial(seeded, episodes, FIRST_SCORING_SEED + seed, labels)
                else:
                    plan.fixed[name] = labels
    return plan


def _settings_that_fit(task: str, algo: str, changes: dict[str, Any]) -> Settings:
    from baselines.training.sides import require_trainable  # Here, because it loads torch.

    settings = resolve_settings(None, {"threads": 1, **changes, "env": task, "algo": algo})
    try:
        require_trainable(settings)
    except ValueError:
        if "flat_actions" in settings.game:
            raise
        # The same task, for an algorithm that takes only Discrete actions.
        settings = settings.model_copy(update={"game": {**settings.game, "flat_actions": True}})
        require_trainable(settings)
    return settings


def score_fixed(labels: dict[str, Any], episodes: int, folder: Path) -> None:
    """Score a policy that needs no training, and record that in `folder`."""
    wins = score(
        labels["algo"], env=labels["task"], matches=episodes, seed=FIRST_SCORING_SEED + labels["seed"]
    ).win_rate
    write_score(folder, {**labels, "wins": wins, "steps": 0, "minutes": 0.0, "matches": episodes})
