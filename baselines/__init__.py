"""Algorithms in the style of Stable-Baselines3, `fit` and `score`, and the commands that train and judge."""

import pkgutil
from typing import Any

from baselines.training.names import ALGORITHMS

# Imported on first use, so that the commands that need no torch start quickly.
_PATHS = [*ALGORITHMS.values(), "baselines.training.fit:fit", "baselines.judging.score:score"]
_PUBLIC = {path.partition(":")[2]: path for path in _PATHS}

__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    return pkgutil.resolve_name(_PUBLIC[name])
