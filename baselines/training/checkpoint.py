"""What a run needs to go on: weights, optimizers, counters, schedules and the league."""

import io
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import recursive_getattr

from baselines.training.folder import CHECKPOINT, RUN_FORMAT, read_settings
from baselines.training.learner import Learner
from baselines.training.schedules import Schedules
from baselines.training.settings import Settings

_COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")
_PARTS = {"format", "seconds", "counters", "model", "league", "milestones"}

Checkpoint = dict[str, Any]


def checkpoint_bytes(learner: Learner) -> bytes:
    parameters = learner.model.get_parameters()
    learner.require_finite()
    checkpoint = {
        "format": RUN_FORMAT,
        "seconds": learner.seconds,
        "counters": {name: getattr(learner.model, name) for name in _COUNTERS},
        "model": parameters,
        "variables": {name: tensor.detach() for name, tensor in _variables(learner.model).items()},
        "league": learner.league.state_dict(),
        "milestones": learner.milestones,
        "schedules": learner.schedules.state_dict(),
    }
    content = io.BytesIO()
    torch.save(checkpoint, content)
    return content.getvalue()


def _variables(model: BaseAlgorithm) -> dict[str, torch.Tensor]:
    """Tensors that a model learns outside its networks, such as SAC's temperature."""
    named = {name: recursive_getattr(model, name) for name in model._get_torch_save_params()[1]}
    return {name: each for name, each in named.items() if isinstance(each, torch.Tensor) and each.requires_grad}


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
    except (zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, RuntimeError, EOFError, OSError, ValueError):
        checkpoint = None
    if not isinstance(checkpoint, dict) or not checkpoint.keys() >= _PARTS:
        raise ValueError(f"{path} is damaged, is cut short, or is not the checkpoint of a run")
    return _from_format_1(checkpoint, Settings(**read_settings(folder))) if checkpoint["format"] == 1 else checkpoint


def _from_format_1(checkpoint: Checkpoint, settings: Settings) -> Checkpoint:
    """Upgrade a checkpoint of format 1, which saved no schedules: each is set to the share of the budget spent."""
    schedules, league = Schedules(settings), checkpoint["league"]
    schedules.advance(settings.budget.share_spent(league["steps"], league["episodes"], checkpoint["seconds"]))
    return {**checkpoint, "variables": {}, "schedules": schedules.state_dict()}


def _load_model(model: BaseAlgorithm, parameters: dict[str, Any], variables: dict[str, torch.Tensor]) -> None:
    try:
        model.set_parameters(parameters)
    except (RuntimeError, ValueError):
        raise ValueError(f"the {CHECKPOINT} has other networks than these settings give") from None
    for name, tensor in _variables(model).items():
        tensor.data.copy_(variables.get(name, tensor))


def load_checkpoint(learner: Learner, checkpoint: Checkpoint) -> None:
    """Put the learner where the run was."""
    model, league = learner.model, learner.league
    _load_model(model, checkpoint["model"], checkpoint["variables"])
    for name in _COUNTERS:
        setattr(model, name, checkpoint["counters"][name])
    league.start_pool(learner.actors[0])  # For a pool that the run did not have before.
    league.load_state_dict(checkpoint["league"])
    learner.seconds, learner.milestones = checkpoint["seconds"], checkpoint["milestones"]
    learner.schedules.load_state_dict(checkpoint["schedules"], learner.share_spent)
    # A new seed, or the resumed run would repeat the matches that it began with.
    model.set_random_seed(int(np.random.SeedSequence([learner.settings.seed, league.steps]).generate_state(1)[0]))


def load_initial_weights(learner: Learner, checkpoint: Checkpoint) -> None:
    """Give a new run another's networks. Its optimizers, counters, schedules and pool are its own."""
    model = learner.model
    parameters = model.get_parameters()
    for name in parameters.keys() & checkpoint["model"].keys():
        if not isinstance(recursive_getattr(model, name), torch.optim.Optimizer):
            parameters[name] = checkpoint["model"][name]
    _load_model(model, parameters, checkpoint["variables"])
    learner.league.start_pool(learner.actors[0])
