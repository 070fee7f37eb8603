"""Algorithms in the style of Stable-Baselines3, and the commands that train and judge them."""

import pkgutil
from typing import Any

from baselines.training.names import ALGORITHMS

# Imported on first use, so that the commands that need no torch start quickly.
_CLASSES = {path.partition(":")[2]: path for path in ALGORITHMS.values()}

__all__ = list(_CLASSES)


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    return pkgutil.resolve_name(_CLASSES[name])
