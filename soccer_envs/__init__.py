"""Fast, faithful simulators of SoccerTwos and Half Field Offense. Importing this registers them and their tasks."""

from typing import TYPE_CHECKING, Any

from soccer_envs.compiled.cores import available_cores
from soccer_envs.core.batch import Batch
from soccer_envs.core.engine import EngineError
from soccer_envs.core.game import Game
from soccer_envs.make import make_batch, make_seating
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
from soccer_envs.seating.learner_batch import LearnerBatch
from soccer_envs.seating.seating import ROLES
from soccer_envs.seating.seats import Seats
from soccer_envs.tasks import TASKS, Task

if TYPE_CHECKING:
    from soccer_envs.views.sb3 import BatchVecEnv

__all__ = [
    "GAMES",
    "TASKS",
    "Batch",
    "EngineError",
    "Game",
    "LearnerBatch",
    "NetworkPolicy",
    "Player",
    "Policy",
    "Predictor",
    "Seats",
    "Task",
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
    env_id: str,
    num_envs: int = 1,
    *,
    seed: int | None = None,
    threads: int | None = None,
    copy: bool = True,
    autoreset: str = "same_step",
    **options: Any,
) -> BatchVecEnv:
    """A Stable-Baselines3 VecEnv with one slot per learning player, match by match.

    `options` has the game's options, `teammate`, `opponent` and `side`. Where the two sides differ,
    only one can learn, and the opponent defaults to "scripted".
    """
    from soccer_envs.views.sb3 import BatchVecEnv  # Here, because it loads torch.

    game = make_game(env_id, **{key: value for key, value in options.items() if key not in (*ROLES, "side")})
    scripted = () if game.symmetric else ("opponent",)
    options = {**game.sb3_options, **options}
    seats = make_seating(Seats, env_id, options, num_envs, scripted, threads=threads, copy=copy, autoreset=autoreset)
    env = BatchVecEnv(seats)
    if seed is not None:
        env.seed(seed)
    return env


register_views()
