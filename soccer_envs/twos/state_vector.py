"""A scene's true state as a row of floats."""

from typing import Any

from soccer_envs.compiled.jit import kernel
from soccer_envs.compiled.stages import append_scaled, span
from soccer_envs.compiled.trig import sincos
from soccer_envs.core.state_vector import StateLayout
from soccer_envs.twos.constants import MAX_SPIN

_LENGTH_UNIT, _SPEED_UNIT = 15.0, 20.0


def state_layout(players: int) -> StateLayout:
    return StateLayout(
        {
            "pos": ((players, 2), _LENGTH_UNIT),
            "vel": ((players, 2), _SPEED_UNIT),
            "heading": ((players, 2), 1.0),
            "ball_pos": ((2,), _LENGTH_UNIT),
            "ball_vel": ((2,), _SPEED_UNIT),
            "ball_spin": ((3,), MAX_SPIN),
            "touching": ((players,), 1.0),
            "last_touch": ((players,), 1.0),
            "time": ((), 1.0),
            "kick_along_centres": ((), 1.0),
        }
    )


@kernel
def write_state(start: int, stop: int, players: int, matches: Any, max_ticks: int, centres: Any, states: Any) -> None:
    """Fill a row per match, in the order of `state_layout`."""
    for index in span(start, stop):
        match, row, at = matches[index], states[index], 0
        for player in range(players):
            for axis in range(2):
                at = append_scaled(row, at, match.pos[player, axis], _LENGTH_UNIT)
        for player in range(players):
            for axis in range(2):
                at = append_scaled(row, at, match.vel[player, axis], _SPEED_UNIT)
        for player in range(players):
            for value in sincos(match.yaw[player]):
                at = append_scaled(row, at, value, 1.0)
        for axis in range(2):
            at = append_scaled(row, at, match.ball_pos[axis], _LENGTH_UNIT)
        for axis in range(2):
            at = append_scaled(row, at, match.ball_vel[axis] + match.pending_kick[axis], _SPEED_UNIT)
        for axis in range(3):
            at = append_scaled(row, at, match.ball_spin[axis], MAX_SPIN)
        for player in range(players):
            at = append_scaled(row, at, match.touching[player], 1.0)
        for player in range(players):
            at = append_scaled(row, at, match.last_touch == player, 1.0)
        at = append_scaled(row, at, match.tick, max_ticks)
        append_scaled(row, at, centres[index], 1.0)
