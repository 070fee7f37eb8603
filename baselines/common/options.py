"""Types of the algorithms' keywords. They are checked when an algorithm is built."""

import difflib
from collections.abc import Callable, Collection, Iterable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator, validate_call, with_config
from typing_extensions import TypedDict

from baselines.common.keywords import keywords_of as keywords_of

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


class Table(BaseModel):
    """Settings that refuse a key which they do not know."""

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: Any) -> Any:
        require_known(given if isinstance(given, dict) else (), cls.model_fields)
        return given


def require_known(keys: Iterable[str], known: Collection[str], noun: str = "setting") -> None:
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(known))}"
            raise ValueError(f"unknown {noun} {key!r}: {advice}")


def current(value: float | Callable[[float], float], progress_remaining: float) -> float:
    return value(progress_remaining) if callable(value) else value


def falling_exploration(progress_remaining: float) -> float:
    """From 1 to 0.05 over the first fifth of training."""
    return max(1 - 5 * (1 - progress_remaining), 0.05)
