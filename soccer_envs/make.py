"""Making a batch from an id and options."""

from typing import Any

from soccer_envs.core.batch import Batch
from soccer_envs.registry import make_game


def make_batch(
    env_id: str,
    num_envs: int = 1,
    *,
    threads: int | None = None,
    copy: bool = True,
    autoreset: str = "same_step",
    **options: Any,
) -> Batch:
    """`num_envs` matches of a game, with the game's `options`. By default large batches use every core."""
    return Batch(make_game(env_id, **options), num_envs, threads=threads, copy=copy, autoreset=autoreset)
