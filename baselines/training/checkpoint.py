"""What a run needs to go on: weights, optimizers, counters and the league."""

import io
import pickle
from pathlib import Path

import numpy as np
import torch

from baselines.common.files import write_atomically
from baselines.training.folder import CHECKPOINT, RUN_FORMAT
from baselines.training.learner import Learner

_COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")


def save_checkpoint(learner: Learner, folder: Path) -> None:
    parameters = learner.model.get_parameters()
    learner.require_finite()
    checkpoint = {
        "format": RUN_FORMAT,
        "seconds": learner.seconds,
        "counters": {name: getattr(learner.model, name) for name in _COUNTERS},
        "model": parameters,
        "league": learner.league.state_dict(),
        "milestones": learner.milestones,
    }
    content = io.BytesIO()
    torch.save(checkpoint, content)
    write_atomically(folder / CHECKPOINT, content.getvalue())


def load_checkpoint(learner: Learner, folder: Path) -> None:
    path, model, league = folder / CHECKPOINT, learner.model, learner.league
    content = io.BytesIO(path.read_bytes())
    try:
        # Tensors and numbers only: someone else's checkpoint runs none of their code.
        checkpoint = torch.load(content, map_location="cpu", weights_only=True)
        parameters, counters, league_state = checkpoint["model"], checkpoint["counters"], checkpoint["league"]
        learner.seconds, learner.milestones = checkpoint["seconds"], checkpoint["milestones"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, OSError, ValueError):
        raise ValueError(f"{path} is cut short, or is not the checkpoint of a run") from None
    try:
        model.set_parameters(parameters)
    except (RuntimeError, ValueError):
        raise ValueError(f"{path} has other networks than these settings give: a run cannot change them") from None
    for name in _COUNTERS:
        setattr(model, name, counters[name])
    league.load_state_dict(league_state)
    # The matches of the first stretch are not played again.
    model.set_random_seed(int(np.random.SeedSequence([learner.settings.seed, league.steps]).generate_state(1)[0]))
