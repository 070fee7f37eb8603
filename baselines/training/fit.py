"""`baselines.fit`: what `python -m baselines.train` does, from Python."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from stable_baselines3.common.base_class import BaseAlgorithm

from baselines.common.files import output_folder
from baselines.common.options import describe_fault
from baselines.training import run
from baselines.training.changes import changes_from
from baselines.training.learner import Learner
from baselines.training.recipes import resolve_settings
from baselines.training.settings import Settings

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Run:
    """A run that has stopped. `model` takes observations as the run's wrappers give them; the folder's policy
    takes the game's own. If both sides learn, the model and the counts are the first side's."""

    folder: Path
    model: BaseAlgorithm
    steps: int
    episodes: int
    minutes: float

    def __fspath__(self) -> str:
        return str(self.folder)


def fit(
    *,
    recipe: Location | None = None,
    out: Location | None = None,
    resume: Location | None = None,
    restart_schedules: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Train a team in the new folder `out` (by default `runs/ENV-ALGO-N`), or go on with the run in `resume`.

    `settings` are a recipe's keys, the budget's `steps`, `episodes` and `minutes`, and `backend`, `teammate` and
    `opponent`. Where a recipe has `module:name`, they may have the object itself. Ctrl-C saves the run first.
    """
    try:
        folder, (learner, *_) = start_or_resume(
            recipe, changes_from({}, settings), out, resume, restart_schedules, quiet
        )
    except ValidationError as error:
        raise ValueError(describe_fault(error)) from None
    if learner.interrupted:
        raise KeyboardInterrupt(f"the run is saved in {folder}")
    return Run(folder, learner.model, learner.league.steps, learner.league.episodes, learner.seconds / 60)


def start_or_resume(
    recipe: Location | None,
    changes: dict[str, Any],
    out: Location | None,
    resume: Location | None,
    restart_schedules: bool,
    quiet: bool = False,
    on_start: Callable[[Settings, Path], None] | None = None,
) -> tuple[Path, list[Learner]]:
    """The run's folder and its learners, once it has stopped. `on_start` hears of a new run before it trains."""
    if resume:
        if recipe or out:
            raise ValueError("a resumed run keeps its recipe and its folder")
        folder = Path(resume).expanduser()
        return folder, run.resume(folder, changes, quiet, restart_schedules=restart_schedules)
    if restart_schedules:
        raise ValueError("only a resumed run has schedules to restart")
    settings = resolve_settings(os.fspath(recipe) if recipe else None, changes)
    with output_folder(Path(out).expanduser() if out else None, f"{settings.env}-{settings.algo_name}") as folder:
        if on_start:
            on_start(settings, folder)
        return folder, run.start(settings, folder, quiet)
