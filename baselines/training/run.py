"""Training until the budget is spent, with progress and checkpoints on the way."""

import contextlib
import gc
import signal
import threading
import time
from collections.abc import Callable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from tqdm import tqdm

from baselines.common.files import locked, require_unused
from baselines.training.checkpoint import load_checkpoint, save_checkpoint
from baselines.training.export import export_policies
from baselines.training.folder import (
    CHECKPOINT,
    PROGRESS,
    read_settings,
    without_programs,
    write_settings,
)
from baselines.training.learner import Learner
from baselines.training.progress import ProgressLog
from baselines.training.recipes import Settings, overridden
from soccer_envs import EngineError

_ENDLESS = 10**18
_RESUME_OR_MOVE = "continue it with --resume, or choose another --out"

# Called after each checkpoint on the way.
OnSave = Callable[[], None] | None


class _Supervisor(BaseCallback):
    def __init__(self, learner: Learner, folder: Path, log: ProgressLog, bar: tqdm, on_save: OnSave) -> None:
        super().__init__()
        self.learner, self.folder, self.log, self.bar, self.on_save = learner, folder, log, bar, on_save
        self.interrupted = False
        self._origin: float | None = None
        self._saved_at = self._logged_at = learner.seconds
        self._logged_steps = learner.league.steps

    def _on_rollout_start(self) -> None:
        self.learner.require_finite()
        self.learner.fade_shaping()

    def _on_step(self) -> bool:
        learner, settings = self.learner, self.learner.settings
        if self._origin is None:  # After the first step, which may have compiled the simulator.
            self._origin = time.monotonic() - learner.seconds
        learner.seconds = time.monotonic() - self._origin
        spent = min(learner.share_spent, 1.0)
        self.bar.update(spent - self.bar.n)
        if len(learner.milestones) < min(int(spent * (settings.milestones + 1)), settings.milestones):
            learner.keep_milestone()
        if learner.seconds - self._logged_at >= settings.log_seconds:
            self.report()
        if learner.seconds - self._saved_at >= settings.checkpoint_seconds:
            save_checkpoint(learner, self.folder)
            self._saved_at = learner.seconds
            if self.on_save:
                self.on_save()
        return spent < 1 and not self.interrupted

    def report(self) -> None:
        learner, league = self.learner, self.learner.league
        if league.steps == self._logged_steps:
            return
        speed = (league.steps - self._logged_steps) / max(learner.seconds - self._logged_at, 1e-3)
        self._logged_at, self._logged_steps = learner.seconds, league.steps
        row = {
            "steps": league.steps,
            "episodes": league.episodes,
            "seconds": learner.seconds,
            "steps_per_second": speed,
        }
        row |= league.statistics()
        if episodes := self.model.ep_info_buffer:
            row["episode/reward"] = float(np.mean([episode["r"] for episode in episodes]))
            row["episode/length"] = float(np.mean([episode["l"] for episode in episodes]))
        row |= {key: float(value) for key, value in self.logger.name_to_value.items() if isinstance(value, Real)}
        self.log.write(row)
        notes = [f"{tqdm.format_sizeof(league.steps)} steps"]
        notes += [f"wins {rate:.0%}{league.against(name)}" for name, rate in league.win_rates().items()]
        self.bar.set_postfix_str(", ".join(notes + ([f"Elo {league.pool.rating:.0f}"] if league.pool else [])))


@contextlib.contextmanager
def _stopping_gently(supervisor: _Supervisor) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the run between two steps. The second acts as usual."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: Any) -> None:
        supervisor.interrupted = True
        restore()

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()


@contextlib.contextmanager
def _without_denormals() -> Iterator[None]:
    """Adam's moments of unused weights decay into denormal numbers, which are very slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def start(settings: Settings, folder: Path, quiet: bool = False, on_save: OnSave = None) -> Learner:
    """A new run. Nothing is written until the settings have proved good."""
    require_unused(folder, _RESUME_OR_MOVE)
    learner = Learner(settings)
    with contextlib.closing(learner.league), locked(folder):
        require_unused(folder, _RESUME_OR_MOVE)
        write_settings(folder, settings.model_dump())
        save_checkpoint(learner, folder)
        return _train(learner, folder, quiet, on_save)


def resume(folder: Path, changes: dict[str, Any] | None = None, quiet: bool = False, on_save: OnSave = None) -> Learner:
    """Continue from the last checkpoint. `changes` to the settings, such as a larger budget, are recorded."""
    settings = Settings(**overridden(without_programs(read_settings(folder)), changes or {}))
    with locked(folder):
        learner = Learner(settings)
        with contextlib.closing(learner.league):
            if (folder / CHECKPOINT).exists():
                load_checkpoint(learner, folder)
            elif (folder / PROGRESS).exists() or any(folder.glob("*.onnx")):
                raise FileNotFoundError(f"{folder} has lost its {CHECKPOINT}, so it cannot be resumed")
            if changes:
                write_settings(folder, settings.model_dump())
            return _train(learner, folder, quiet, on_save)


def _train(learner: Learner, folder: Path, quiet: bool, on_save: OnSave) -> Learner:
    if learner.share_spent < 1:
        learner.model.set_logger(Logger(folder=None, output_formats=[]))
        # A VecEnv's thousands of info dicts set off the collector, which would walk all of torch each time.
        gc.freeze()
        log = ProgressLog(folder, learner.league.steps)
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with (
            tqdm(
                total=1, initial=learner.share_spent, bar_format=layout, mininterval=1, smoothing=0, disable=quiet
            ) as bar,
            _without_denormals(),
            _stopping_gently(supervisor := _Supervisor(learner, folder, log, bar, on_save)),
        ):
            try:
                learner.model.learn(_ENDLESS, supervisor, log_interval=None, reset_num_timesteps=False)
                save_checkpoint(learner, folder)
                supervisor.report()
            except OSError as error:
                raise OSError(f"{error}. To go on from the last checkpoint: --resume {folder}") from None
            except EngineError as error:
                save_checkpoint(learner, folder)
                raise EngineError(f"{error}. The run is saved: go on with --resume {folder}") from None
            except FloatingPointError as error:
                raise FloatingPointError(
                    f"training diverged at step {learner.league.steps:,}: {error}. {folder / CHECKPOINT} is the last "
                    "good checkpoint; resume it with a lower model.learning_rate"
                ) from None
    export_policies(learner, folder)
    return learner
