"""What the two feature sets share, some of it with the planners: scales, the teams, and a ball that is held."""

from typing import Any

from soccer_envs.compiled.jit import inlined
from soccer_envs.compiled.lanes import maximum, minimum
from soccer_envs.compiled.trig import distance_between
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.commands import ball_distance


@inlined
def clipped(value: Any) -> Any:
    return minimum(maximum(value, -1.0), 1.0)


@inlined
def scaled(value: Any, low: float, high: float) -> Any:
    """Map the range from `low` to `high` onto [-1, 1], and clip."""
    return clipped((value - low) * (2 / (high - low)) - 1.0)


@inlined
def team_ranges(observer: int, attackers: int, count: int) -> tuple[int, int, int, int]:
    """Start and stop of the observer's team in the roster, then start and stop of the other team."""
    return (0, attackers, attackers, count) if observer < attackers else (attackers, count, 0, attackers)


@inlined
def ball_seems_held(match: Any, players: Any, observer: int, first: int, stop: int, own_distance: float) -> bool:
    """Whether one of the opponents `first` to `stop` seems able to kick the ball.

    The agent library then takes the ball to be at rest. `own_distance` is from the observer to the ball.
    """
    nearest, holder = 1e18, observer
    for index in range(first, stop):
        distance = ball_distance(match, players[index])
        if distance < nearest and not players[index].tackle_cycles:
            nearest, holder = distance, index
    if holder == observer:
        return False
    ball_error = min(0.25, 0.02 * own_distance)
    holder_error = min(0.25, 0.02 * distance_between(players[holder].pos, players[observer].pos))
    return nearest < c.SERVER_REACH + ball_error + holder_error
