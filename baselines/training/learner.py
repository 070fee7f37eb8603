"""The env and the algorithm that a run's settings describe."""

import copy
import pkgutil
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.common.networks import has_bfloat16, set_bfloat16
from baselines.common.off_policy import SequenceAlgorithm
from baselines.common.options import Positive, Table, Weight, keywords_of, require_known
from baselines.encoding.vec_encode import VecEncode
from baselines.league.league import League
from baselines.training.names import ALGORITHMS, ENVS
from baselines.training.recipes import Settings
from soccer_envs import available_cores, make_batch, make_game


class Ramp(Table):
    """A model setting that moves in a line from `start` to `end`, over this share of the budget."""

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
        require_known(options, keywords_of(algorithm) - {"tensorboard_log"}, "model setting")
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


def _device(name: str) -> torch.device | str:
    """Stable-Baselines3 would quietly train on the CPU instead."""
    if name == "auto":
        return name
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device {name!r} is not available: {str(error).splitlines()[0]:.100}") from None
