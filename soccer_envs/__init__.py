"""Fast, faithful simulators of SoccerTwos and Half Field Offense. Importing this registers both."""

from typing import TYPE_CHECKING, Any

from soccer_envs.compiled.cores import available_cores
from soccer_envs.core.batch import Batch
from soccer_envs.core.engine import EngineError
from soccer_envs.core.game import Game
from soccer_envs.core.seats import Seats
from soccer_envs.make import make_batch
from soccer_envs.policies import (
    NetworkPolicy,
    Player,
    Policy,
    Predictor,
    load_policy,
    policy_files,
    policy_metadata,
    policy_options,
)
from soccer_envs.registry import GAMES, make_game, register_views

if TYPE_CHECKING:
    from soccer_envs.views.sb3 import BatchVecEnv

__all__ = [
    "GAMES",
    "Batch",
    "EngineError",
    "Game",
    "NetworkPolicy",
    "Player",
    "Policy",
    "Predictor",
    "Seats",
    "available_cores",
    "load_policy",
    "make_batch",
    "make_game",
    "make_sb3_vec",
    "policy_files",
    "policy_metadata",
    "policy_options",
]


def make_sb3_vec(
    env_id: str, num_envs: int = 1, *, opponent: "Player | None" = None, seed: int | None = None, **options: Any
) -> "BatchVecEnv":
    """A Stable-Baselines3 VecEnv with one slot per learning player, match by match.

    `opponent` (a name, an ONNX file or a callable) plays the second team. Other options go to `make_batch`.
    """
    from soccer_envs.views import sb3  # Here, because it loads torch.

    return sb3.make(env_id, num_envs, opponent, seed, options)


register_views()
