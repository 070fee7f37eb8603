"""`module:name` in settings: importing what it names, and writing objects down in that form.

A run's folder may be someone else's, so what it names is never imported unless it is on the short list here.
"""

import os
import pkgutil
import re
import sys
from typing import Any

import numpy as np

from baselines.training.names import ALGORITHMS, WRAPPERS
from baselines.training.tables import any_value, leaves, map_values

# Angle brackets are in the names of lambdas and local functions, which are recorded but cannot be imported.
_REFERENCE = re.compile(r"[^\W\d][\w.]*:(?:[^\W\d]|<)[\w.<>]*")
_STOCK_CLASSES = {
    "stable_baselines3": "A2C DDPG DQN PPO SAC TD3",
    "sb3_contrib": "ARS CrossQ MaskablePPO QRDQN RecurrentPPO TQC TRPO",
    "torch.nn": "ELU GELU LeakyReLU Mish ReLU SELU SiLU Sigmoid Softplus Tanh",
    "torch.optim": "Adam AdamW RMSprop SGD",
}
TRUSTED = {
    *ALGORITHMS.values(),
    *WRAPPERS.values(),
    *(f"{module}:{name}" for module, names in _STOCK_CLASSES.items() for name in names.split()),
}

# The user's modules that were imported here. An error in one of them keeps its traceback.
user_modules: set[str] = set()


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value))


def names_user_code(value: Any) -> bool:
    """Whether a recorded value, or an item of a recorded list, names code that is not in `TRUSTED`."""
    return any_value(lambda each: is_reference(each) and each not in TRUSTED, value)


def user_code_in(record: dict[str, Any]) -> dict[str, Any]:
    """The recorded settings that name a user's code, by their dotted keys."""
    return {".".join(path): value for path, value in leaves(record) if names_user_code(value)}


class NotGiven(str):
    """A `module:name` of a user's code that comes from a run's folder, and not from the user."""

    @classmethod
    def marks(cls, value: Any) -> bool:
        return isinstance(value, cls)


def marked_not_given(record: dict[str, Any]) -> dict[str, Any]:
    return map_values(lambda value: NotGiven(value) if names_user_code(value) else value, record)


def imported(settings: Any) -> Any:
    """A copy of nested settings, with each `module:name` replaced by what it names."""
    return map_values(lambda value: _import(value) if is_reference(value) else value, settings)


def _import(reference: str) -> Any:
    if reference not in TRUSTED:
        user_modules.add(reference.partition(":")[0])
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import {reference}: {error}") from None


def recorded(settings: Any) -> Any:
    """A copy of nested settings as JSON values. Classes, functions and other objects become `module:name`."""
    return map_values(_record, map_values(plain_value, settings))


def plain_value(value: Any) -> Any:
    """A NumPy value as Python's, and a path as text."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _record(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    named = value if hasattr(value, "__qualname__") else type(value)
    module, name = str(named.__module__), named.__qualname__
    for package in (module, *_STOCK_CLASSES):
        if f"{package}:{name}" in TRUSTED and getattr(sys.modules.get(package), name, None) is value:
            return f"{package}:{name}"
    # An instance must not be mistaken for its class.
    return f"{module}:{name}" if named is value else f"{module}:{name}.<instance>"
