"""A run with `side = "both"`: each side is a run of its own, in a folder of that side's name, and they take turns."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from baselines.training.learner import Learner, open_learner
from baselines.training.names import ENVS
from baselines.training.references import imported
from baselines.training.settings import BOTH, PLAYER_OPTIONS, Settings
from baselines.training.tables import without
from baselines.training.workers import open_workers
from soccer_envs import TASKS, make_game


def by_side(settings: Settings, folder: Path) -> dict[Path, Settings]:
    """The folder and the settings of each model of a run. Most runs have one."""
    if settings.side != BOTH:
        return {folder: settings}
    if settings.env in TASKS:
        raise ValueError(
            f'in a task only its learners learn, so side = "both" needs the game {TASKS[settings.env].game}'
        )
    if not (settings.opponents.latest or settings.opponents.pool):
        raise ValueError(
            'with side = "both", give opponents.latest or opponents.pool a weight, or the sides never meet'
        )
    game = make_game(ENVS[settings.env], **imported(without(settings.game, *PLAYER_OPTIONS)))
    if len(game.sides) < 2:
        raise ValueError(f'side = "both" needs agents on both sides, and only {game.playing_side()} has any')
    return {
        folder / side: settings.model_copy(
            update={"side": side, "init": settings.init and str(Path(settings.init, side))}
        )
        for side in game.sides
    }


@contextlib.contextmanager
def open_sides(sides: Mapping[Path, Settings]) -> Iterator[dict[Path, Learner]]:
    """The learners of `by_side`. Two are each other's rivals, and share one process."""
    with contextlib.ExitStack() as stack:
        if len(sides) == 1:
            yield {folder: stack.enter_context(open_workers(settings)) for folder, settings in sides.items()}
            return
        first, second = (stack.enter_context(open_learner(each, has_rival=True)) for each in sides.values())
        first.meet(second)
        second.meet(first)
        yield dict(zip(sides, (first, second), strict=True))


def require_trainable(settings: Settings) -> None:
    """Refuse bad settings here, rather than on every worker that would train with them."""
    sides = by_side(settings.model_copy(update={"device": "cpu"}), Path())
    for own_settings in sides.values():
        with open_learner(own_settings, has_rival=len(sides) > 1):
            pass
