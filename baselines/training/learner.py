"""The env and the algorithm that a run's settings describe, and their state."""

import copy
import io
import pickle
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import nn

from baselines.common.networks import has_bfloat16, set_bfloat16
from baselines.common.off_policy import SequenceAlgorithm
from baselines.common.options import Positive, Weight
from baselines.encoding.vec_encode import VecEncode
from baselines.league.league import League
from baselines.names import ALGORITHMS, ENVS
from baselines.training.export import Sharpened, to_onnx
from baselines.training.folder import CHECKPOINT, RUN_FORMAT, write_atomically
from baselines.training.recipes import Settings
from soccer_envs import available_cores, make_batch, make_game

_COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")


class Ramp(BaseModel):
    """A model setting that moves in a line from `start` to `end`, over this share of the budget."""

    model_config = ConfigDict(extra="forbid")

    start: Weight
    end: Weight
    over: Positive = 1.0


@dataclass
class _Schedule:
    ramp: Ramp
    learner: "Learner"

    def __call__(self, _progress_in_steps: float) -> float:
        return float(np.interp(self.learner.share_spent, (0, self.ramp.over), (self.ramp.start, self.ramp.end)))


class Learner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.seconds = 0.0
        self.milestones: list[dict[str, Any]] = []
        # The other cores are busy with the networks.
        batch = make_batch(ENVS[settings.env], settings.num_envs, threads=1, **settings.game)
        self._shaped_weights = batch.game.rewards.weights
        self._sparse_weights = make_game(batch.game.id, **{**settings.game, "reward": "sparse"}).rewards.weights
        self.league = League(batch, settings.opponents, settings.side, settings.seed)
        encoded = VecEncode(self.league, settings.critic_state) if settings.encode_rays else None
        self._encoder = encoded and encoded.encoder
        env = encoded or self.league

        options = {key: self._scheduled(value) for key, value in settings.model.items()}
        if encoded and encoded.critic_inputs:
            options["policy_kwargs"] = {**options.get("policy_kwargs", {}), "critic_inputs": encoded.critic_inputs}
        algorithm = pkgutil.resolve_name(ALGORITHMS[settings.algo])
        threads = settings.threads or available_cores()
        if issubclass(algorithm, SequenceAlgorithm):
            options.setdefault("overlap", threads > 1)
        torch.set_num_threads(max(threads // 2, 1) if options.get("overlap") else threads)
        self.model = algorithm("MlpPolicy", env, seed=settings.seed, device=_device(settings.device), **options)
        for policy in (self.model.policy, self._acting_policy):
            set_bfloat16(policy, settings.bfloat16 and has_bfloat16(self.model.device))
        self.league.follow(self.actors()[0], self.model.policy.stochastic)

    def _scheduled(self, value: Any) -> Any:
        return _Schedule(Ramp(**value), self) if isinstance(value, dict) and {"start", "end"} & set(value) else value

    @property
    def share_spent(self) -> float:
        return self.settings.budget.share_spent(self.league.steps, self.league.episodes, self.seconds)

    @property
    def _acting_policy(self) -> Any:
        return getattr(self.model, "acting_policy", self.model.policy)

    def actors(self) -> list[nn.Module]:
        """Per independent learner, the live network from the game's own observations to its scores."""
        actors = self._acting_policy.actors()
        if self._encoder is None:
            return actors
        return [copy.deepcopy(self._encoder).in_front_of(actor).to(self.model.device) for actor in actors]

    def fade_shaping(self) -> None:
        if self.settings.fade_shaping:
            faded = min(self.share_spent / self.settings.fade_shaping, 1.0)
            self.league.batch.game.rewards.weights = (1 - faded) * self._shaped_weights + faded * self._sparse_weights

    def require_finite(self) -> None:
        if not all(weights.isfinite().all() for weights in self.model.policy.parameters()):
            raise FloatingPointError("the loss was not finite, and nor are the weights")

    def keep_milestone(self) -> None:
        weights = [copy.deepcopy(actor.state_dict()) for actor in self.actors()]
        self.milestones.append({"steps": self.league.steps, "weights": weights})

    def save(self, folder: Path) -> None:
        parameters = self.model.get_parameters()
        self.require_finite()
        checkpoint = {
            "format": RUN_FORMAT,
            "seconds": self.seconds,
            "counters": {name: getattr(self.model, name) for name in _COUNTERS},
            "model": parameters,
            "league": self.league.state_dict(),
            "milestones": self.milestones,
        }
        content = io.BytesIO()
        torch.save(checkpoint, content)
        write_atomically(folder / CHECKPOINT, content.getvalue())

    def load(self, folder: Path) -> None:
        path = folder / CHECKPOINT
        try:
            # Tensors and numbers only: someone else's checkpoint runs none of their code.
            checkpoint = torch.load(path, map_location=self.model.device, weights_only=True)
            self.model.set_parameters(checkpoint["model"])
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError) as error:
            raise ValueError(f"{path} is damaged or from other settings: {str(error).partition('.')[0]}") from None
        self.seconds, self.milestones = checkpoint["seconds"], checkpoint["milestones"]
        for name, value in checkpoint["counters"].items():
            setattr(self.model, name, value)
        self.league.load_state_dict(checkpoint["league"])
        # The matches of the first stretch are not played again.
        self.model.set_random_seed(
            int(np.random.SeedSequence([self.settings.seed, self.league.steps]).generate_state(1)[0])
        )

    def export(self, folder: Path) -> list[Path]:
        """Write the policy, and any milestones. Returns the policy's files."""
        for milestone in self.milestones:
            actors = copy.deepcopy(self.actors())
            for actor, weights in zip(actors, milestone["weights"], strict=True):
                actor.load_state_dict(weights)
            self._write_policies(actors, folder / "milestones" / str(milestone["steps"]))
        return self._write_policies(self.actors(), folder)

    def _write_policies(self, actors: list[nn.Module], folder: Path) -> list[Path]:
        game, side = self.league.batch.game, self.league.side
        names = ["policy"] if len(actors) == 1 else [f"policy_{agent}" for agent in game.teams[side]]
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{name}.onnx" for name in names]
        stochastic, masked = self.model.policy.stochastic, getattr(self.model.policy, "masked", False)
        for path, actor in zip(paths, actors, strict=True):
            network = Sharpened(actor, self.settings.sharpen) if stochastic else actor
            write_atomically(path, to_onnx(network, game, side, stochastic, masked))
        return paths


def _device(name: str) -> torch.device | str:
    """Stable-Baselines3 would quietly train on the CPU instead."""
    if name == "auto":
        return name
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device {name!r} is not available: {str(error).splitlines()[0]:.100}") from None
