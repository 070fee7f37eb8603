"""Random Network Distillation (https://arxiv.org/abs/1810.12894): a bonus for observations that are new."""

import torch
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import mse_loss

from baselines.common.networks import Layers, adam, descend, layer_widths
from baselines.common.options import Positive, Table, Weight
from baselines.common.scaling import RunningScale

# How fast the bonus's scale follows the predictor, per batch of bonuses.
SCALE_RATE = 0.1


class RNDOptions(Table):
    """The `rnd` keyword. The frozen fields shape the networks."""

    model_config = ConfigDict(validate_assignment=True)

    # The reward for an error one standard deviation above the mean. 0 turns the bonus off.
    weight: Weight = 0.0
    # Without it, the input is used as it comes and the bonus is `weight` times the squared error.
    normalise: bool = Field(default=True, frozen=True)
    # The columns of a flattened observation that it is curious about. By default, all.
    columns: tuple[NonNegativeInt, ...] = Field(default=(), frozen=True)
    net_arch: tuple[int, ...] = Field(default=(128,), frozen=True)
    features: PositiveInt = Field(default=32, frozen=True)
    learning_rate: Positive = 1e-4
    # The bound on a normalised input and on the bonus, in standard deviations. A rare event lies far beyond 5.
    clip: Positive = 5.0

    def updated(self, changes: RNDOptions) -> RNDOptions:
        """These options with the fields that `changes` sets. A change that needs other networks is refused."""
        new = RNDOptions(**vars(self) | changes.model_dump(exclude_unset=True))
        for name, field in RNDOptions.model_fields.items():
            before, after = getattr(self, name), getattr(new, name)
            if field.frozen and before != after:
                raise ValueError(f"rnd.{name} is {before!r}, and cannot change once a model is built")
        new.require_switched(on=bool(self.weight))
        return new

    def require_switched(self, on: bool) -> None:
        """RND's networks exist only if `weight` was above 0 when the model was built."""
        if bool(self.weight) != on:
            raise ValueError("rnd.weight cannot change to or from 0 once a model is built: bonus_scale=0 mutes a bonus")


class RND(RunningScale):
    """A frozen random network, and a predictor whose error on an observation measures how new it is."""

    error_moments: Tensor

    def __init__(self, inputs: int, options: RNDOptions, device: torch.device | str = "cpu") -> None:
        if any(column >= inputs for column in options.columns):
            raise ValueError(f"rnd.columns must be below {inputs}, the width of an observation: {options.columns}")
        inputs = len(options.columns) or inputs
        super().__init__(inputs)
        self.options = options
        widths = layer_widths(options.net_arch, "rnd.net_arch")
        self.target = Layers().mlp(inputs, widths, options.features, gain=1).requires_grad_(False)
        # One layer deeper, so that it can match the target wherever it has data.
        self.predictor = Layers().mlp(inputs, widths + widths[-1:], options.features, gain=1)
        self.register_buffer("error_moments", torch.zeros(2))
        self.to(device)
        self.optimizer = adam(self.predictor.parameters(), options.learning_rate)

    def _watched(self, rows: Tensor) -> Tensor:
        return rows[:, self.options.columns] if self.options.columns else rows

    def adapt(self, rows: Tensor) -> None:
        super().adapt(self._watched(rows))

    def inputs(self, rows: Tensor) -> Tensor:
        rows = self._watched(rows)
        return self._clipped(self.unclipped(rows)) if self.options.normalise else rows

    def _clipped(self, standardized: Tensor) -> Tensor:
        return standardized.clamp_(-self.options.clip, self.options.clip)

    @torch.no_grad()
    def errors(self, inputs: Tensor, features: Tensor) -> Tensor:
        """Per row of `inputs`, the predictor's squared error. `features` is the target network's output for them."""
        return (self.predictor(inputs) - features).square_().sum(1)

    def bonus(self, errors: Tensor) -> Tensor:
        """Rewards for a batch of errors. They are centred: a bonus that is always positive pays for not scoring."""
        if not self.options.normalise:
            return self.options.weight * errors
        moments = torch.stack([errors.mean(), errors.std(correction=0)])
        self.error_moments.lerp_(moments, SCALE_RATE if self.error_moments.any() else 1.0)
        mean, std = self.error_moments
        return self.options.weight * self._clipped((errors - mean) / (std + 1e-8))

    def fit(self, inputs: Tensor, features: Tensor) -> Tensor:
        """One step of the predictor. Returns its loss."""
        loss = mse_loss(self.predictor(inputs), features)
        descend(self.optimizer, loss, max_grad_norm=10.0)
        return loss.detach()
