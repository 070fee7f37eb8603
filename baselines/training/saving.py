"""Writing a run's policies and checkpoint, so that the two always agree."""

import itertools
from collections.abc import Callable
from pathlib import Path

from baselines.common.files import write_atomically
from baselines.training.checkpoint import checkpoint_bytes
from baselines.training.export import TeamExporter
from baselines.training.folder import CHECKPOINT, PROGRESS, SETTINGS, unpack
from baselines.training.learner import Learner

# Called after each save.
OnSave = Callable[[], None] | None


class Saver:
    """Making one refuses a network that cannot be exported, before any of the budget is spent."""

    def __init__(self, learner: Learner, folder: Path, on_save: OnSave = None) -> None:
        self.learner, self.folder, self._on_save = learner, folder, on_save
        game, side = learner.league.batch.game, learner.league.side
        self._exporter = TeamExporter(learner.actors, game, side, learner.settings.sharpen)
        self._milestones_written = 0

    def save(self) -> None:
        """The policies come first, so that after a kill they are never older than the checkpoint."""
        checkpoint = checkpoint_bytes(self.learner)
        self.save_policies()
        write_atomically(self.folder / CHECKPOINT, checkpoint)
        if self._on_save:
            self._on_save()

    def save_policies(self) -> None:
        milestones = self.learner.milestones
        for milestone in milestones[self._milestones_written :]:
            self._exporter.write(milestone["weights"], self.folder / "milestones" / str(milestone["steps"]))
        self._milestones_written = len(milestones)
        self._exporter.write(self.learner.actor_weights(), self.folder)


def keep_copy(folder: Path, name: str, policies_only: bool = False) -> None:
    """Copy a run as it is now into `finished/NAME`, a run's folder of its own, or beside a different one there."""
    paths = list(folder.glob("policy*.onnx"))
    if not policies_only:
        paths += [*folder.glob(PROGRESS), folder / CHECKPOINT, folder / SETTINGS]
    files = {path.name: path.read_bytes() for path in paths}
    copy, numbers = folder / "finished" / name, itertools.count(2)
    while any(files.get(path.name) != path.read_bytes() for path in copy.glob("policy*.onnx")):
        copy = copy.with_name(f"{name}-{next(numbers)}")
    unpack(files, copy)
