"""Types of the algorithms' keywords. They are checked when an algorithm is built."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, Field, validate_call, with_config
from typing_extensions import TypedDict

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# A number, or a function of the share of training that remains.
Scheduled = Weight | Callable[[float], float]

F = TypeVar("F", bound=Callable[..., Any])


def checked(function: F) -> F:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)


@with_config(ConfigDict(extra="forbid"))
class CommonOptions(TypedDict, total=False):
    """As in every algorithm of Stable-Baselines3."""

    policy_kwargs: dict[str, Any] | None
    stats_window_size: int
    tensorboard_log: Any
    verbose: int
    seed: int | None
    device: Any


def current(value: float | Callable[[float], float], progress_remaining: float) -> float:
    return value(progress_remaining) if callable(value) else value


def falling_exploration(progress_remaining: float) -> float:
    """From 1 to 0.05 over the first fifth of training."""
    return max(1 - 5 * (1 - progress_remaining), 0.05)
