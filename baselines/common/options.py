"""Types of the algorithms' keywords and of a run's settings, and one-line errors for values that do not fit them."""

import difflib
import functools
from collections.abc import Callable, Collection, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
PositiveShare = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# A number, or a function of the share of training that remains.
Scheduled = Weight | Callable[[float], float]
PositiveScheduled = Positive | Callable[[float], float]


class Table(BaseModel):
    """Settings that refuse a key which they do not know."""

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: Any) -> Any:
        require_known(given if isinstance(given, dict) else (), cls.model_fields)
        return given


def require_known(keys: Iterable[str], known: Collection[str], noun: str = "setting") -> None:
    """Raise a ValueError for the first key that is not known, with the nearest known one or else all of them."""
    for key in keys:
        if key not in known:
            close = difflib.get_close_matches(str(key), known, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(known))}"
            raise ValueError(f"unknown {noun} {key!r}: {advice}")


def describe_fault(error: ValidationError, *path: str) -> str:
    """The first fault that pydantic found, as one line. `path` is where the validated value sits."""
    fault = error.errors()[0]
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    # Pydantic adds the member of a union that it tried to the location.
    key = ".".join(str(part) for part in (*path, *fault["loc"]) if "-" not in str(part) and "[" not in str(part))
    if fault["type"] == "missing":
        return f"the setting {key!r} is missing"
    return f"setting {key!r} is {fault['input']!r}: {fault['msg'].lower()}"


def validated(name: str, value: object, annotation: Any) -> Any:
    """`value`, converted to the annotated type. If it does not fit, a one-line ValueError names the setting."""
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        raise ValueError(describe_fault(error, name)) from None


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def current(value: float | Callable[[float], float], progress_remaining: float) -> float:
    """The present value of a number or a schedule."""
    return value(progress_remaining) if callable(value) else value


def falling_exploration(progress_remaining: float) -> float:
    """From 1 to 0.05 over the first fifth of training."""
    return max(1 - 5 * (1 - progress_remaining), 0.05)
