"""What a run needs to go on: weights, optimizers, counters, schedules and the league."""

import io
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from baselines.training.folder import CHECKPOINT, RUN_FORMAT, read_settings
from baselines.training.learner import Learner
from baselines.training.schedules import Schedules
from baselines.training.settings import Settings

_PARTS = {"format", "seconds", "counters", "model", "league", "milestones"}

Checkpoint = dict[str, Any]


def checkpoint_bytes(learner: Learner) -> bytes:
    model = learner.model_state.state_dict()
    learner.require_finite()
    checkpoint = {
        "format": RUN_FORMAT,
        "seconds": learner.seconds,
        **model,
        "league": learner.league.state_dict(),
        "milestones": learner.milestones,
        "schedules": learner.schedules.state_dict(),
    }
    content = io.BytesIO()
    torch.save(checkpoint, content)
    content.seek(0)
    if unreadable := torch.serialization.get_unsafe_globals_in_checkpoint(content):
        raise ValueError(f"a checkpoint holds only tensors and numbers, and this model's state has a {unreadable[0]}")
    return content.getvalue()


def read_checkpoint(folder: Path) -> Checkpoint:
    """The checkpoint, whole and with all the parts of the present format."""
    path = folder / CHECKPOINT
    if not path.is_file():
        raise FileNotFoundError(f"{folder} has lost its {CHECKPOINT}, so its weights cannot be trained on")
    content = path.read_bytes()
    try:
        # Torch does not look at the checksums that it writes.
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            damaged = archive.testzip()
        # Tensors and numbers only: someone else's checkpoint runs none of their code.
        checkpoint = None if damaged else torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, RuntimeError, EOFError, OSError, ValueError:
        checkpoint = None
    if not isinstance(checkpoint, dict) or not checkpoint.keys() >= _PARTS:
        raise ValueError(f"{path} is damaged, is cut short, or is not the checkpoint of a run")
    return _from_format_1(checkpoint, Settings(**read_settings(folder))) if checkpoint["format"] == 1 else checkpoint


def _from_format_1(checkpoint: Checkpoint, settings: Settings) -> Checkpoint:
    """Upgrade a checkpoint of format 1, which saved no schedules: each is set to the share of the budget spent."""
    schedules, league = Schedules(settings), checkpoint["league"]
    schedules.advance(settings.budget.share_spent(league["steps"], league["episodes"], checkpoint["seconds"]))
    return {**checkpoint, "variables": {}, "numbers": {}, "schedules": schedules.state_dict()}


def load_checkpoint(learner: Learner, checkpoint: Checkpoint) -> None:
    """Put the learner where the run was."""
    league = learner.league
    learner.model_state.load_state_dict(checkpoint)
    learner.restart_pool()  # For a pool that the run did not have before.
    league.load_state_dict(checkpoint["league"])
    learner.seconds, learner.milestones = checkpoint["seconds"], checkpoint["milestones"]
    learner.schedules.load_state_dict(checkpoint["schedules"], learner.share_spent)
    # A new seed, or the resumed run would repeat the matches that it began with.
    (seed,) = np.random.SeedSequence([learner.settings.seed, league.steps]).generate_state(1)
    learner.model.set_random_seed(int(seed))


def load_initial_weights(learner: Learner, checkpoint: Checkpoint) -> None:
    """Give a new run another's networks. Its optimizers, counters, schedules and pool are its own."""
    learner.model_state.load_weights(checkpoint)
    learner.restart_pool()
