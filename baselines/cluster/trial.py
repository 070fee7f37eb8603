"""A run that is trained to its budget and then scored. Sweeps and the benchmark are lists of these."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselines.common.files import write_atomically
from baselines.judging.score import score
from baselines.training.folder import is_run, read_settings
from baselines.training.settings import Settings

if TYPE_CHECKING:
    from baselines.training.saving import OnSave

SCORE = "score.json"

# `wins`, `steps` and `minutes` of a trial that has finished, or the `error` of one that has not.
Metrics = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """The final policy is scored on `matches` matches from `seed`. `labels` are recorded with the score."""

    settings: Settings
    matches: int
    seed: int = 0
    labels: dict[str, Any] = field(default_factory=dict)

    def require_own(self, folder: Path, any_seed: bool = False) -> None:
        """Refuse a folder that holds a run with other settings than this trial's."""
        own = self.settings.record()
        if is_run(folder) and (read_settings(folder) | ({"seed": own["seed"]} if any_seed else {})) != own:
            raise FileExistsError(f"{folder} was trained with other settings: choose another --out")

    def finish(self, folder: Path, on_save: OnSave = None) -> Metrics:
        """Start the run or go on with it, score it, and write the metrics to its `score.json`."""
        from baselines.training import run  # Here, because it loads torch.

        if is_run(folder):
            learner, *_ = run.resume(folder, self.settings.record(), quiet=True, on_save=on_save)
        else:
            learner, *_ = run.start(self.settings, folder, quiet=True, on_save=on_save)
        if learner.interrupted:
            raise KeyboardInterrupt
        wins = score(folder, matches=self.matches, seed=self.seed).win_rate
        metrics = {"wins": wins, "steps": learner.league.steps, "minutes": learner.seconds / 60}
        write_score(folder, {**self.labels, **metrics, "matches": self.matches})
        return metrics


def write_score(folder: Path, record: dict[str, Any]) -> None:
    write_atomically(folder / SCORE, json.dumps(record, indent=2).encode() + b"\n")


def last_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]
