"""The base of every env that wraps a `Seating`: the options that can change, and its batch and state."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from soccer_envs.core.batch import Batch
from soccer_envs.core.checks import unchangeable
from soccer_envs.core.rewards import Reward
from soccer_envs.core.starts import StartFunction
from soccer_envs.policies import Player
from soccer_envs.seating.seating import ROLES, Seating

CHANGEABLE = ("reward", "start", *ROLES, "render_mode")


class SeatedView:
    """Assigning to `reward`, `start`, `teammate`, `opponent` or `render_mode` takes effect from the next step on.

    Assigning to any other option of the game is refused, since it would change nothing.
    """

    _seating: Seating

    def _attach(self, seating: Seating) -> None:
        game = seating.game
        self._seating = seating
        # A name that the view's class defines is the view's own.
        self._fixed_options = {name for name in (*game.option_names(), "side") if not hasattr(type(self), name)}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__.get("_fixed_options", ()):
            raise unchangeable(name, CHANGEABLE)
        super().__setattr__(name, value)

    def is_fixed_option(self, name: str) -> bool:
        return name in self._fixed_options

    @property
    def batch(self) -> Batch:
        """The matches underneath, with a column for every agent of the game."""
        return self._seating.batch

    def set_reward(self, reward: Reward) -> None:
        self.batch.set_reward(reward)

    def set_start(self, start: StartFunction | None) -> None:
        self.batch.set_start(start)

    def set_players(self, *, teammate: Player | None = None, opponent: Player | None = None) -> None:
        """Replace the teammates, the opponents or both. The new players start without memory."""
        self._seating.set_players({"teammate": teammate, "opponent": opponent})

    def _set_render_mode(self, render_mode: str | None) -> None:
        self.batch.game.set_render_mode(render_mode)

    def _set_max_cycles(self, max_cycles: int) -> None:
        raise unchangeable("max_cycles", CHANGEABLE)

    reward = property(lambda self: self.batch.reward, set_reward)
    start = property(lambda self: self.batch.start, set_start)
    teammate = property(lambda self: self._seating.players.get("teammate"), lambda self, p: self._seat("teammate", p))
    opponent = property(lambda self: self._seating.players.get("opponent"), lambda self, p: self._seat("opponent", p))
    render_mode: Any = property(lambda self: self.batch.game.render_mode, _set_render_mode)
    max_cycles = property(lambda self: self.batch.game.max_cycles, _set_max_cycles)

    @property
    def state_space(self) -> spaces.Space:
        return self.batch.state_space

    def state(self) -> np.ndarray:
        """The true state as float32, for a centralised critic. `batch.game.state_layout` names its parts."""
        return self._own_states(self.batch.state())

    def keep_final_state(self) -> None:
        self.batch.keep_final_state()

    def final_state(self) -> np.ndarray:
        """As `state`, but from before the last step's restarts. Call `keep_final_state` once beforehand."""
        return self._own_states(self.batch.final_state())

    def _own_states(self, states: np.ndarray) -> np.ndarray:
        """The batch's (num_envs, size) states, in the shape that this view gives them."""
        return states

    def get_state(self) -> dict[str, np.ndarray]:
        """A copy of every match, and of the random streams and memories of the seated players."""
        return self._seating.get_state()

    def _seat(self, role: str, player: Player | None) -> None:
        self._seating.set_players({role: _required(role, player)})

    def _set_per_match(self, name: str, values: Mapping[int, Any]) -> None:
        """Change a setting in some matches, by their number. Only the players can differ between matches."""
        if name not in CHANGEABLE:
            raise unchangeable(name, CHANGEABLE)
        groups = grouped_matches(values, self.batch.num_envs)
        if name in ROLES:
            self._seating.set_match_players(name, [(_required(name, player), matches) for player, matches in groups])
        elif len(groups) == 1 and groups[0][1].all():
            setattr(self, name, groups[0][0])
        else:
            raise ValueError(f"the matches share one batch, so {name!r} can be set only to one value for all of them")

    def _refuse_if_option(self, name: str) -> None:
        """Refuse to add an attribute that is an option which cannot change, or a misspelt option."""
        options = [*self._fixed_options, *CHANGEABLE]
        if not hasattr(self, name) and difflib.get_close_matches(name, options, cutoff=0.85):
            raise unchangeable(name, CHANGEABLE)


def grouped_matches(values: Mapping[int, Any], num_envs: int) -> Sequence[tuple[Any, np.ndarray]]:
    """Each distinct value among those of some matches, with the mask of the matches that have it."""
    groups: dict[Any, tuple[Any, np.ndarray]] = {}
    for match, value in values.items():
        key = value if isinstance(value, str) else id(value)
        if key not in groups:
            groups[key] = value, np.zeros(num_envs, bool)
        groups[key][1][match] = True
    return list(groups.values())


def _required(role: str, player: Player | None) -> Player:
    if player is None:
        raise ValueError(f"{role} must be a player, not None: who learns is fixed when the env is made")
    return player
