"""Settings that change over a run, and how far along each is."""

from typing import Any

from stable_baselines3.common.utils import ConstantSchedule

from baselines.common.options import Positive, Table, Weight
from baselines.training.settings import Settings
from baselines.training.tables import is_ramp

RUN_PROGRESS, FADE = "progress", "fade_shaping"
# A run that goes on after its learning rate has reached 0 would learn nothing, so it keeps this share of the first.
RESIDUAL_LEARNING_RATE = 0.01


class Ramp(Table):
    """A setting that moves in a line from `start` to `end`, over this share of the budget."""

    start: Weight
    end: Weight
    over: Positive = 1.0


class Schedules:
    """The ramps of a run. Each has a position from 0 to 1, which follows the budget and never goes back.

    `values` has a Stable-Baselines3 schedule for each, which gives the value that `advance` last worked out: for the
    ramps of the model's settings, for the share of `FADE` that is done, and for the `RUN_PROGRESS` of the run.
    """

    def __init__(self, settings: Settings) -> None:
        self._ramps = {key: Ramp(**value) for key, value in settings.model.items() if is_ramp(value)}
        self._ramps[RUN_PROGRESS] = Ramp(start=0, end=1)
        if settings.fade_shaping:
            self._ramps[FADE] = Ramp(start=0, end=1, over=settings.fade_shaping)
        self.values = {name: ConstantSchedule(ramp.start) for name, ramp in self._ramps.items()}
        self.load_state_dict({}, share_spent=0.0)

    def advance(self, share_spent: float) -> None:
        """Move on, so that every position reaches 1 when the budget is spent."""
        budget_left = 1 - self._first_share
        covered = min((share_spent - self._first_share) / budget_left, 1.0) if budget_left > 0 else 0.0
        for name, ramp in self._ramps.items():
            first = self._first_positions[name]
            self._positions[name] = first + (1 - first) * covered
            value = ramp.start + (ramp.end - ramp.start) * min(self._positions[name] / ramp.over, 1.0)
            if first >= 1 and name.endswith("learning_rate") and not ramp.end:
                value = RESIDUAL_LEARNING_RATE * ramp.start
            if first >= 1 and name == RUN_PROGRESS:  # For schedules that are functions of the progress.
                value = 1 - RESIDUAL_LEARNING_RATE
            self.values[name].val = value

    def state_dict(self) -> dict[str, Any]:
        return {name: {**ramp.model_dump(), "position": self._positions[name]} for name, ramp in self._ramps.items()}

    def load_state_dict(self, state: dict[str, Any], share_spent: float) -> None:
        """Go on from these positions, over what is left of the budget. A ramp that is new or changed starts at 0."""
        self._first_share = share_spent
        self._first_positions = dict.fromkeys(self._ramps, 0.0)
        for name, ramp in self._ramps.items():
            if name in state and ramp.model_dump().items() <= state[name].items():
                self._first_positions[name] = state[name]["position"]
        self._positions = dict(self._first_positions)
        self.advance(share_spent)
