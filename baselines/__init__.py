"""Algorithms in the style of Stable-Baselines3, and the commands that train and judge them."""

import pkgutil
from typing import Any

# Imported on first use, so that the commands that need no torch start quickly.
_CLASSES = {
    "A2C": "baselines.ppo.ppo",
    "CMPO": "baselines.cmpo.cmpo",
    "DQN": "baselines.dqn.dqn",
    "MPO": "baselines.mpo.mpo",
    "MaskablePPO": "baselines.ppo.maskable",
    "POCA": "baselines.poca.poca",
    "PPO": "baselines.ppo.ppo",
    "RNDDDPG": "baselines.ddpg.ddpg",
}

__all__ = list(_CLASSES)


def __getattr__(name: str) -> Any:
    if name not in _CLASSES:
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_CLASSES[name]}:{name}")
