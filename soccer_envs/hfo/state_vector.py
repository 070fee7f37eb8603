"""HFO's true state as a row of floats."""

from typing import Any

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.compiled.stages import append_scaled, span
from soccer_envs.compiled.trig import sincos
from soccer_envs.core.state_vector import StateLayout
from soccer_envs.hfo import constants as c

# The cycles of defenders on the ball that make a capture.
_TAKEN_UNIT = 2.0
# Each player has one number of each of these. `_append_players` writes them in this order.
_PLAYER_UNITS = {
    "stamina": c.MAX_STAMINA,
    "effort": 1.0,
    "recovery": 1.0,
    "capacity": c.CAPACITY,
    "tackle_cycles": c.TACKLE_CYCLES,
    "catch_ban": c.CATCH_BAN,
    "has_kicked": 1.0,
    "has_reached": 1.0,
    "holder": 1.0,
}


def state_layout(players: int) -> StateLayout:
    return StateLayout(
        {
            "pos": ((players, 2), c.HALF_LENGTH),
            "vel": ((players, 2), c.PLAYER_MAX_SPEED),
            "heading": ((players, 2), 1.0),
            **{name: ((players,), unit) for name, unit in _PLAYER_UNITS.items()},
            "ball_pos": ((2,), c.HALF_LENGTH),
            "ball_vel": ((2,), c.BALL_MAX_SPEED),
            "time": ((), 1.0),
            "untouched": ((), 1.0),
            "taken": ((), _TAKEN_UNIT),
        }
    )


@inlined
def _append_players(row: Any, match: Any, players: Any, roster: Any) -> int:
    """Write the players' parts from the start of `row`, and return how many entries they have."""
    count = len(players)
    for number in range(count):
        player = players[number]
        for axis in range(2):
            append_scaled(row, 2 * number + axis, player.pos[axis], c.HALF_LENGTH)
            append_scaled(row, 2 * (count + number) + axis, player.vel[axis], c.PLAYER_MAX_SPEED)
        at = 2 * (2 * count + number)
        for value in sincos(player.body):
            at = append_scaled(row, at, value, 1.0)
        holds = match.holder[0] == roster[number].side and match.holder[1] == roster[number].number
        append_scaled(row, 6 * count + number, player.stamina, c.MAX_STAMINA)
        append_scaled(row, 7 * count + number, player.effort, 1.0)
        append_scaled(row, 8 * count + number, player.recovery, 1.0)
        append_scaled(row, 9 * count + number, player.capacity, c.CAPACITY)
        append_scaled(row, 10 * count + number, player.tackle_cycles, c.TACKLE_CYCLES)
        append_scaled(row, 11 * count + number, player.catch_ban, c.CATCH_BAN)
        append_scaled(row, 12 * count + number, player.has_kicked, 1.0)
        append_scaled(row, 13 * count + number, player.has_reached, 1.0)
        append_scaled(row, 14 * count + number, holds, 1.0)
    return 15 * count


@kernel
def write_state(start: int, stop: int, matches: Any, players: Any, roster: Any, rule_record: Any, states: Any) -> None:
    """Fill a row per match, in the order of `state_layout`. A counter without a limit reads 0."""
    rules = rule_record[0]
    for index in span(start, stop):
        match, row = matches[index], states[index]
        at = _append_players(row, match, players[index], roster)
        for axis in range(2):
            at = append_scaled(row, at, match.ball_pos[axis], c.HALF_LENGTH)
        for axis in range(2):
            at = append_scaled(row, at, match.ball_vel[axis], c.BALL_MAX_SPEED)
        at = append_scaled(row, at, match.frame, rules.frames_per_trial)
        at = append_scaled(row, at, match.untouched, rules.untouched_time)
        append_scaled(row, at, match.taken, _TAKEN_UNIT)
