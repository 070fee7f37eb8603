"""Training until the budget is spent, with logs and checkpoints on the way."""

import contextlib
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from tqdm import tqdm

from baselines.common.shell import command_line
from baselines.training.folder import CHECKPOINT
from baselines.training.learner import Learner
from baselines.training.process import ENDLESS, fast_process, progress_by_budget
from baselines.training.progress import ProgressLog
from baselines.training.saving import Saver
from baselines.training.workers import in_step
from soccer_envs import EngineError

_BAR_OPTIONS: dict[str, Any] = {
    "bar_format": "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
    "mininterval": 1,
    "smoothing": 0,
}


def train(savers: Sequence[Saver], folder: Path, quiet: bool) -> None:
    """Train the savers' learners, in turns if there are two. `folder` is that of the whole run.

    It ends when the budget is spent, a callback says stop, or a signal comes. `learner.interrupted` tells the last.
    """
    learners, resume = [saver.learner for saver in savers], command_line("--resume", folder)
    with contextlib.ExitStack() as stack:
        stack.enter_context(fast_process())
        stack.enter_context(_stopping_on_signal(learners))
        turns: deque[tuple[Saver, _RunMonitor, list[BaseCallback]]] = deque()
        try:
            for saver in savers:
                learner = saver.learner
                bar = tqdm(total=1, initial=learner.share_spent, **_BAR_OPTIONS, disable=quiet)
                monitor = _RunMonitor(
                    learner, saver, ProgressLog(saver.folder, learner.league.steps), stack.enter_context(bar)
                )
                stack.enter_context(progress_by_budget(learner))
                turns.append((saver, monitor, [*in_step(learner), monitor, *learner.callbacks]))
            while turns:
                saver, monitor, callbacks = turns.popleft()
                learner = saver.learner
                steps = (learner.settings.budget.steps or ENDLESS) - learner.league.steps
                turn = min(steps, learner.settings.opponents.swap_steps) if turns else steps
                end_of_turn = learner.league.steps + turn
                with contextlib.suppress(_NotStopping):
                    learner.model.learn(turn, callback=callbacks, log_interval=ENDLESS, reset_num_timesteps=False)
                if turn < steps and learner.league.steps >= end_of_turn and not monitor.asked_to_stop:
                    turns.append((saver, monitor, callbacks))
                else:
                    monitor.report()
                    saver.save()
        except OSError as error:
            raise OSError(f"{error}. To go on from the last checkpoint: {resume}") from None
        except EngineError as error:
            for saver in savers:
                saver.save()
            raise EngineError(f"{error}. The run is saved: go on with {resume}") from None
        except FloatingPointError as error:
            raise FloatingPointError(
                f"training diverged at step {learner.league.steps:,}: {error}. {saver.folder / CHECKPOINT} is the last "
                "good checkpoint; resume it with a lower model.learning_rate"
            ) from None


class _NotStopping(Exception):
    """Ends the `learn` of an algorithm that has ignored its callback's request to stop."""


class _DumpedValues(KVWriter):
    """Keeps the latest of everything that was logged, which the logger itself forgets at each dump."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        self.values |= key_values


class _RunMonitor(BaseCallback):
    """Keeps the clock and the schedules, logs, saves, and stops the model when the budget is spent."""

    def __init__(self, learner: Learner, saver: Saver, log: ProgressLog, bar: tqdm) -> None:
        super().__init__()
        self._learner, self._saver, self._log, self._bar = learner, saver, log, bar
        self._clock_origin: float | None = None
        self._saved_at = self._logged_at = learner.seconds
        self._logged_steps = learner.league.steps
        self.asked_to_stop = False
        self._dumped = _DumpedValues()
        learner.model.set_logger(Logger(folder=None, output_formats=[self._dumped]))

    def _on_rollout_start(self) -> None:
        self._learner.require_finite()
        self._learner.fade_shaping()

    def _on_step(self) -> bool:
        learner, settings = self._learner, self._learner.settings
        if self.asked_to_stop:
            raise _NotStopping
        if self._clock_origin is None:  # After the first step, which may have compiled the simulator.
            self._clock_origin = time.monotonic() - learner.seconds
        learner.seconds = time.monotonic() - self._clock_origin
        spent = min(learner.share_spent, 1.0)
        learner.schedules.advance(spent)
        self._bar.update(spent - self._bar.n)
        if len(learner.milestones) < min(int(spent * (settings.milestones + 1)), settings.milestones):
            learner.keep_milestone()
        if learner.seconds - self._logged_at >= settings.log_seconds:
            self.report()
        if learner.seconds - self._saved_at >= settings.checkpoint_seconds:
            self._saver.save()
            self._saved_at = time.monotonic() - self._clock_origin
        self.asked_to_stop = spent >= 1 or learner.interrupted
        return not self.asked_to_stop

    def report(self) -> None:
        """Write a row of the log, and show its main figures beside the bar."""
        learner, league = self._learner, self._learner.league
        if league.steps == self._logged_steps:
            return
        speed = (league.steps - self._logged_steps) / max(learner.seconds - self._logged_at, 1e-3)
        self._logged_at, self._logged_steps = learner.seconds, league.steps
        row = {"steps": league.steps, "episodes": league.episodes, "seconds": learner.seconds}
        row |= {"steps_per_second": speed, **league.statistics()}
        if episodes := self.model.ep_info_buffer:
            row["episode/reward"] = float(np.mean([episode["r"] for episode in episodes]))
            row["episode/length"] = float(np.mean([episode["l"] for episode in episodes]))
        logged = self._dumped.values | self.logger.name_to_value
        row |= {key: float(value) for key, value in logged.items() if isinstance(value, Real)}
        self._log.write(row)
        notes = [f"{tqdm.format_sizeof(league.steps)} steps"]
        notes += [f"wins {rate:.0%}{league.versus_label(name)}" for name, rate in league.win_rates().items()]
        if league.pool:
            notes.append(f"Elo {league.pool.rating:.0f}")
        self._bar.set_postfix_str(", ".join(notes))


@contextlib.contextmanager
def _stopping_on_signal(learners: Sequence[Learner]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the run between two steps. The second acts as usual."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: Any) -> None:
        for learner in learners:
            learner.interrupted = True
        restore()

    for number in usual:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()
