"""A scene of Unity's soccer as data: the players of both sides, what they see, and the walls."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BOX, MAX_PLAYERS
from soccer_envs.twos.sensors import ABSENT, MAX_RAYS, MAX_SLOTS, RayLayout

_PLAYER_SPACING = 2.4
_MAX_BOXES = len(c.BOXES) + 2
_BOXES = np.dtype((np.record, BOX)), (_MAX_BOXES,)
# Fills up a list of boxes. Nothing comes near it.
_NO_BOX = (0, 1e3, 1, 1, 1, 0, c.WALL)


@dataclass(frozen=True)
class Side:
    """Players of one role. Pushes are the velocity that a tick adds."""

    players: int
    rays: RayLayout = RayLayout()
    forward_push: float = 2.0
    sideways_push: float = 0.6
    # Otherwise, only while the player has chosen forward.
    always_kicks: bool = False
    # Unity's reward for the whole of its time limit, of which each tick pays a share.
    time_reward: float = 0.0
    # How far from the halfway line its players start, give or take 5.
    start_depth: float = 8.19


# A scene as the kernels take it. Arrays by player are used up to `players`.
TABLES = np.dtype(
    [
        ("players", "i8"),
        # The players before this one attack +x.
        ("first_purple", "i8"),
        # By player and choice.
        ("forward_push", "f8", (MAX_PLAYERS, 3)),
        ("sideways_push", "f8", (MAX_PLAYERS, 3)),
        ("kicks", "u1", (MAX_PLAYERS, 3)),
        ("reward_per_tick", "f8", (MAX_PLAYERS,)),
        ("start", "f8", (MAX_PLAYERS, 2)),
        # No box that belongs to a goal is nearer to the halfway line than this.
        ("goal_mouth", "f8"),
        ("box_count", "i8"),
        ("boxes", *_BOXES),
        # Those that a body in each quarter of the pitch can touch, one quarter after the other.
        ("boxes_per_quarter", "i8"),
        ("quarter_boxes", _BOXES[0], (2 * _MAX_BOXES,)),
        ("boxes_per_end", "i8"),
        ("east_boxes", *_BOXES),
        ("west_boxes", *_BOXES),
        # Where each player's rays begin among those of the match, and where the last one's end.
        ("first_ray", "u8", (MAX_PLAYERS + 1,)),
        # The rest is by side.
        ("bearing_sin", "f8", (2, 2 * MAX_RAYS)),
        ("bearing_cos", "f8", (2, 2 * MAX_RAYS)),
        ("floats_per_ray", "u8", (2,)),
        # By tag, the float that it sets. Without a flag, that is the distance, which is written afterwards.
        ("flag", "u1", (2, c.BLANK + 1)),
        # For each row of an observation, its place in a match's frames, less its player's `first_ray`.
        ("slot_count", "u8", (2,)),
        ("slot_source", "u4", (2, MAX_SLOTS)),
    ],
    align=True,
)


@dataclass(frozen=True)
class Scene:
    """`blue` defends -x, and `purple` +x. `extra_boxes` has rows like those of `BOXES`."""

    blue: Side
    purple: Side
    extra_boxes: tuple[tuple[float, ...], ...] = ()

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.blue, self.purple

    @property
    def players(self) -> list[Side]:
        """The side of each player."""
        return [side for side in self.sides for _ in range(side.players)]

    @property
    def boxes(self) -> np.ndarray:
        return np.array([*c.BOXES.tolist(), *self.extra_boxes], (np.record, BOX))

    @property
    def first_rays(self) -> np.ndarray:
        """Where each player's rays begin among those of the match, and where the last one's end."""
        return np.cumsum([0, *(len(side.rays.bearings) for side in self.players)])

    @property
    def frames_shape(self) -> tuple[int, int]:
        """The frames that a match keeps, and the rays in each."""
        return max(len(side.rays.slots) for side in self.sides), int(self.first_rays[-1])

    def tables(self) -> np.ndarray:
        """An array of one `TABLES` record."""
        array = np.zeros(1, TABLES)
        for name, values in (self._player_fields() | self._box_fields()).items():
            _fill_corner(array[name], values)
        for index, side in enumerate(self.sides):
            for name, values in self._ray_fields(side.rays).items():
                _fill_corner(array[name][:, index], values)
        return array

    def _player_fields(self) -> dict[str, Any]:
        players, there_and_back = self.players, [0, 1, -1]
        return {
            "players": len(players),
            "first_purple": self.blue.players,
            "forward_push": np.outer([side.forward_push for side in players], there_and_back),
            "sideways_push": np.outer([side.sideways_push for side in players], there_and_back),
            "kicks": [[side.always_kicks, True, side.always_kicks] for side in players],
            "reward_per_tick": [side.time_reward / c.UNITY_MAX_TICKS for side in players],
            "start": [
                (end * side.start_depth, _PLAYER_SPACING * ((side.players - 1) / 2 - number))
                for end, side in zip((-1, 1), self.sides, strict=True)
                for number in range(side.players)
            ],
            "first_ray": self.first_rays,
        }

    def _box_fields(self) -> dict[str, Any]:
        boxes, extra = self.boxes, self.boxes[len(c.BOXES) :]
        reach = abs(extra["axis_x"]) * extra["half_length"] + abs(extra["axis_z"]) * extra["half_width"]
        quarters = _padded([boxes[(a * boxes["x"] >= 0) & (b * boxes["z"] >= 0)] for a in (1, -1) for b in (1, -1)])
        ends = _padded([boxes[end * boxes["x"] > 0] for end in (1, -1)])
        return {
            "goal_mouth": np.min(abs(extra["x"]) - reach, initial=c.GOAL_FLOOR) - 0.05,
            "box_count": len(boxes),
            "boxes": boxes,
            "boxes_per_quarter": quarters.shape[1],
            "quarter_boxes": quarters.ravel(),
            "boxes_per_end": ends.shape[1],
            "east_boxes": ends[0],
            "west_boxes": ends[1],
        }

    def _ray_fields(self, rays: RayLayout) -> dict[str, Any]:
        kept, per_frame = self.frames_shape
        frames, own_rays = np.nonzero(rays.slots != ABSENT)
        sources = (frames + kept - len(rays.slots)) * per_frame + own_rays
        return {
            "bearing_sin": np.sin(rays.bearings),
            "bearing_cos": np.cos(rays.bearings),
            "floats_per_ray": rays.floats_per_ray,
            "flag": np.append(rays.flags, ABSENT) % rays.floats_per_ray,
            "slot_count": len(sources),
            "slot_source": sources[rays.slots[frames, own_rays].argsort()],
        }


def _fill_corner(field: Any, values: Any) -> None:
    """Write `values` to the first places of a field that has room for more, in an array of one record."""
    field[0, *map(slice, np.shape(values))] = values


def _padded(groups: list[np.ndarray]) -> np.ndarray:
    """Groups of boxes as rows of one length."""
    most = max(map(len, groups))
    return np.array([group.tolist() + [_NO_BOX] * (most - len(group)) for group in groups], (np.record, BOX))
