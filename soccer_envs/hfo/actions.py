"""Action spaces, and the way from their arrays to HFO's actions and units. Every backend starts from these orders."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from soccer_envs.checks import one_of
from soccer_envs.compiled.jit import kernel
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.rules import NO_AGENT
from soccer_envs.trees import Tree


class Action(NamedTuple):
    id: int
    # The name and HFO's range of each parameter.
    parameters: tuple[tuple[str, float, float], ...] = ()
    needs_ball: bool = False


_DIRECTION = ("direction", -180, 180)
ACTIONS = {
    "dash": Action(c.DASH, (("power", -100, 100), _DIRECTION)),
    "turn": Action(c.TURN, (("angle", -180, 180),)),
    "tackle": Action(c.TACKLE, (_DIRECTION,)),
    "kick": Action(c.KICK, (("power", 0, 100), _DIRECTION), needs_ball=True),
    "catch": Action(c.CATCH),
    "noop": Action(c.NOOP),
}
_LOW = ("dash", "turn", "tackle", "kick")
PRESETS: dict[int, dict[str, tuple[str, ...]]] = {c.OFFENSE: {"low": _LOW}, c.DEFENSE: {"low": (*_LOW, "catch")}}

# One kind of one agent. A parameter is `centre + spread * params[first_param + i]`.
KIND = np.dtype(
    [("action", "i4"), ("first_param", "u4"), ("param_count", "u4"), ("centre", "f8", (3,)), ("spread", "f8", (3,))],
    align=True,
)


class Menu:
    """The actions that the agents of one side choose from."""

    def __init__(self, option: str, listed: str | Sequence[str], side: int) -> None:
        if isinstance(listed, str):
            listed = PRESETS[side][one_of(f"{option} preset", listed, PRESETS[side])]
        if not isinstance(listed, list | tuple):
            raise TypeError(f"{option} must be a preset or a list of action names, not {listed!r}")
        self.kinds = [one_of(f"action (in {option})", name, ACTIONS) for name in listed]
        if not listed or len(set(listed)) < len(listed):
            raise ValueError(f"{option} must list at least one action, and each only once: {list(listed)}")
        self.parameter_names = [f"{name}_{each[0]}" for name in self.kinds for each in ACTIONS[name].parameters]
        self.parameter_kinds = tuple(self.kinds.index(name) for name in self.kinds for _ in ACTIONS[name].parameters)

    def table(self) -> np.ndarray:
        """A KIND record per kind."""
        table = np.zeros(len(self.kinds), KIND)
        for kind, name in enumerate(self.kinds):
            action, record = ACTIONS[name], table[kind]
            record["action"], record["param_count"] = action.id, len(action.parameters)
            record["first_param"] = self.parameter_kinds.index(kind) if action.parameters else 0
            for index, (_, low, high) in enumerate(action.parameters):
                record["centre"][index], record["spread"][index] = (low + high) / 2, (high - low) / 2
        return table

    def masks(self, goalie: bool) -> np.ndarray:
        """Which kinds apply without the ball, and with it. If none would, all do, so that there is a choice."""
        able = np.array([goalie or name != "catch" for name in self.kinds])
        masks = np.array([able & [not ACTIONS[name].needs_ball for name in self.kinds], able])
        return masks | ~masks.any(axis=1, keepdims=True)


class ActionFormat:
    """How the agents' actions are laid out: as a Dict, as one Box, or as a Discrete."""

    def __init__(self, menus: dict[int, Menu], roster: np.ndarray, flat: bool, message_size: int) -> None:
        self.menus, self.message_size = menus, message_size
        self.players = np.flatnonzero(roster["agent"] != NO_AGENT)
        own = [menus[side] for side in roster["side"][self.players]]
        only_kinds = not message_size and not any(menu.parameter_kinds for menu in own)
        self.form = "dict" if not flat else "discrete" if only_kinds else "box"

        self._kind_counts = np.array([len(menu.kinds) for menu in own])
        self._kinds = np.zeros((len(own), self._kind_counts.max()), KIND)
        self._masks = np.zeros((len(own), 2, self._kind_counts.max()), np.int8)
        for agent, (player, menu) in enumerate(zip(self.players, own, strict=True)):
            self._kinds[agent, : len(menu.kinds)] = menu.table()
            self._masks[agent, :, : len(menu.kinds)] = menu.masks(roster["goalie"][player])
        if self.form == "box":
            self._kinds["first_param"] += self._kind_counts[:, None].astype(np.uint32)
        starts = self._kind_counts + [len(menu.parameter_kinds) for menu in own]
        self._message_columns = (starts[:, None] + np.arange(message_size))[None]

    def space(self, side: int) -> spaces.Space:
        menu = self.menus[side]
        if self.form == "discrete":
            return spaces.Discrete(len(menu.kinds))
        if self.form == "box":
            return _unit_box(len(menu.kinds) + len(menu.parameter_kinds) + self.message_size)
        message: dict[str, Any] = {"message": _unit_box(self.message_size)} if self.message_size else {}
        return spaces.Dict(
            kind=spaces.Discrete(len(menu.kinds)), params=_unit_box(len(menu.parameter_kinds)), **message
        )

    def compose(self, side: int, kinds: np.ndarray, params: np.ndarray) -> Tree:
        """Rows of one side's actions. They say nothing."""
        silence = np.zeros((len(kinds), self.message_size), np.float32)
        if self.form == "discrete":
            return kinds
        if self.form == "box":
            scores = np.where(kinds[:, None] == np.arange(len(self.menus[side].kinds)), 1, -1)
            return np.concatenate([scores, params, silence], axis=1, dtype=np.float32)
        return {"kind": kinds, "params": params, **({"message": silence} if self.message_size else {})}

    def decode(self, start: int, stop: int, actions: Tree, orders: np.ndarray) -> None:
        """Write the agents' ORDER records, for these matches."""
        if self.form == "dict":
            kinds, params = actions["kind"], actions["params"]
        elif self.form == "discrete":
            kinds, params = actions, _NO_PARAMS
        else:
            kinds, params = _NO_KINDS, actions
        _decode(start, stop, kinds, params, self._kinds, self._kind_counts, self.players, orders)

    def messages(self, actions: Tree) -> np.ndarray:
        said = actions["message"] if self.form == "dict" else np.take_along_axis(actions, self._message_columns, 2)
        return said.clip(-1, 1)

    def info(self, features: np.ndarray, kickable_index: int) -> dict[str, np.ndarray]:
        masks = np.empty((*features.shape[:2], self._masks.shape[2]), np.int8)
        _look_up_masks(features, kickable_index, self._masks, masks)
        return {"kind_mask": masks, "action_mask": masks.copy()} if self.form == "discrete" else {"kind_mask": masks}


def _unit_box(size: int) -> spaces.Box:
    return spaces.Box(-1, 1, (size,), np.float32)


_NO_KINDS = np.zeros((0, 0), np.int64)
_NO_PARAMS = np.zeros((0, 0, 0), np.float32)


@kernel
def _decode(
    start: int, stop: int, kinds: Any, params: Any, table: Any, kind_counts: Any, players: Any, orders: Any
) -> None:
    """Without `kinds`, the scores at the head of `params` choose."""
    for match in range(np.uint64(start), np.uint64(stop)):
        for agent in range(len(players)):
            if len(kinds):
                chosen = kinds[match, agent]
            else:
                chosen = 0
                for other in range(1, kind_counts[agent]):
                    chosen = other if params[match, agent, other] > params[match, agent, chosen] else chosen
            kind, order = table[agent, np.uint64(chosen)], orders[match, np.uint64(players[agent])]
            order.action, order.command = kind.action, False
            for index in range(3):
                given = params[match, agent, kind.first_param + np.uint32(index)] if index < kind.param_count else 0.0
                order.params[index] = kind.centre[index] + kind.spread[index] * min(max(given, -1.0), 1.0)


@kernel
def _look_up_masks(features: Any, kickable_index: int, table: Any, masks: Any) -> None:
    for agent in range(masks.shape[1]):
        for kind in range(masks.shape[2]):
            without, with_ball = table[agent, 0, kind], table[agent, 1, kind]
            for match in range(len(masks)):
                masks[match, agent, kind] = (
                    with_ball if features[match, agent, np.uint64(kickable_index)] > 0 else without
                )
