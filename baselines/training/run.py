"""Starting a run in a new folder, and resuming one."""

from pathlib import Path
from typing import Any

from baselines.common.files import locked, require_unused
from baselines.training.changes import overridden
from baselines.training.checkpoint import load_checkpoint, load_initial_weights, read_checkpoint
from baselines.training.compatibility import require_code_given, require_compatible, with_short_names
from baselines.training.folder import (
    CHECKPOINT,
    ENGINE_LAUNCH_OPTIONS,
    PROGRESS,
    RUN_FORMAT,
    has_stale_policy,
    read_progress,
    read_settings,
    without_launch_options,
    write_settings,
)
from baselines.training.learner import Learner
from baselines.training.loop import train
from baselines.training.references import marked_not_given
from baselines.training.saving import OnSave, Saver, keep_copy
from baselines.training.settings import BOTH, Settings, backend_of
from baselines.training.sides import by_side, open_sides
from baselines.training.tables import leaves, merged

_RESUME_OR_MOVE = "continue it with --resume, or choose another --out"
# Settings that may change on a finished run, since they do not affect the weights.
_NEEDS_NO_TRAINING = {"budget", "sharpen", "threads", "device", *ENGINE_LAUNCH_OPTIONS}


def start(settings: Settings, folder: Path, quiet: bool = False, on_save: OnSave = None) -> list[Learner]:
    """Train a new run. Nothing is written until the settings have proved good."""
    require_unused(folder, _RESUME_OR_MOVE)
    with open_sides(by_side(settings, folder)) as learners:
        for learner in learners.values():
            if settings.sharpen != 1 and not learner.actors[0].stochastic:
                raise ValueError(f"sharpen multiplies logits, and {settings.algo_name} has none here: set it to 1")
            _load_init(learner)
        savers = [Saver(learner, own_folder, on_save) for own_folder, learner in learners.items()]
        with locked(folder):
            require_unused(folder, _RESUME_OR_MOVE)
            _write_all_settings(folder, settings)
            for saver in savers:
                saver.save()
            train(savers, folder, quiet)
    return list(learners.values())


def _write_all_settings(folder: Path, settings: Settings) -> None:
    for path, own_settings in ({folder: settings} | by_side(settings, folder)).items():
        write_settings(path, own_settings)


def _load_init(learner: Learner) -> None:
    if learner.settings.init:
        source = Path(learner.settings.init)
        require_compatible(read_settings(source), learner.settings, source, "algo")
        load_initial_weights(learner, read_checkpoint(source))


def resume(
    folder: Path,
    changes: dict[str, Any] | None = None,
    quiet: bool = False,
    on_save: OnSave = None,
    restart_schedules: bool = False,
) -> list[Learner]:
    """Continue from the last checkpoint. `changes` to the settings, such as a larger budget, are recorded.

    A finished run is first copied to `finished/STEPS`. Schedules go on from where they are, unless restarted.
    """
    read_settings(folder)  # Before the lock, which would make the folder.
    with locked(folder):
        stored = without_launch_options(read_settings(folder))
        settings = _resumed_settings(stored, changes or {}, folder)
        with open_sides(by_side(settings, folder)) as learners:
            formats = {path: _load_progress(learner, path) for path, learner in learners.items()}
            if all(learner.share_spent >= 1 for learner in learners.values()):
                _require_no_training_changes(stored, settings, restart_schedules, folder)
            savers = [Saver(learner, path, on_save) for path, learner in learners.items()]
            for saver, checkpoint_format in zip(savers, formats.values(), strict=True):
                if restart_schedules:
                    saver.learner.schedules.load_state_dict({}, saver.learner.share_spent)
                if checkpoint_format:
                    _keep_result(saver.folder, Settings(**stored), saver.learner)
                if checkpoint_format < RUN_FORMAT or restart_schedules:
                    saver.save()
                else:
                    saver.save_policies()
            unfinished = [saver for saver in savers if saver.learner.share_spent < 1]
            if changes or unfinished:
                _write_all_settings(folder, settings)
            train(unfinished, folder, quiet)
    return list(learners.values())


def _load_progress(learner: Learner, folder: Path) -> int:
    """Put the learner where its run was. Returns the checkpoint's format, or 0 if there is none yet."""
    read_progress(folder)  # A log that cannot be added to is refused before anything is written.
    # Killed between its settings and its first checkpoint, a run has nothing to lose.
    if not (folder / CHECKPOINT).exists() and not (folder / PROGRESS).exists():
        _load_init(learner)
        return 0
    checkpoint = read_checkpoint(folder)
    load_checkpoint(learner, checkpoint)
    return checkpoint["format"]


def _resumed_settings(stored: dict[str, Any], changes: dict[str, Any], folder: Path) -> Settings:
    if any(changes.get(key, stored[key]) != stored[key] for key in ("env", "seed", "init")):
        raise ValueError("a resumed run keeps its env, seed and init")
    if backend_of(merged(stored, changes)) != backend_of(stored):
        raise ValueError(f"a resumed run keeps its backend, which is {backend_of(stored)}")
    resumed = overridden(marked_not_given(stored), changes)
    require_code_given(resumed, folder)
    if "fade_shaping" not in changes and resumed["game"].get("reward") == stored["game"].get("reward"):
        resumed["fade_shaping"] = stored["fade_shaping"]
    settings = Settings(**resumed)
    if (settings.side == BOTH) != (stored["side"] == BOTH):
        raise ValueError("a resumed run keeps the sides that learn: start a new one with --init")
    for own_settings in by_side(settings, folder).values():
        side = own_settings.side if settings.side == BOTH else stored["side"]
        require_compatible({**stored, "side": side}, own_settings, folder)
    for key, value in settings.model.items():
        if key.startswith("initial_") and value != stored["model"].get(key):
            raise ValueError(f"model.{key} is only where a run begins, so it would not change a resumed one")
    return settings


def _require_no_training_changes(stored: dict[str, Any], settings: Settings, restart: bool, folder: Path) -> None:
    before = dict(leaves(with_short_names(stored)))
    changed = [
        ".".join(path)
        for path, value in leaves(with_short_names(settings.record()))
        if value != before.get(path) and not _NEEDS_NO_TRAINING & set(path)
    ]
    if changed or restart:
        what = changed[0] if changed else "restarting the schedules"
        raise ValueError(f"{folder} has spent its budget, so {what} would have no effect: give a larger budget too")


def _keep_result(folder: Path, stored: Settings, learner: Learner) -> None:
    """Copy a finished policy before it is replaced by another."""
    league, settings = learner.league, learner.settings
    was_finished = stored.budget.share_spent(league.steps, league.episodes, learner.seconds) >= 1
    if was_finished and learner.share_spent >= 1 and settings.budget != stored.budget:
        spent = f"{league.steps:,} steps, {league.episodes:,} episodes and {learner.seconds / 60:.1f} minutes"
        raise ValueError(f"{folder} has finished after {spent}: a budget counts those too, so give a larger one")
    if has_stale_policy(folder):
        keep_copy(folder, f"before-{league.steps}", policies_only=True)
    elif was_finished and (learner.share_spent < 1 or settings.sharpen != stored.sharpen):
        keep_copy(folder, str(league.steps))
