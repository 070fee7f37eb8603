"""Where each uniform number stands in a 4-3-3, by the ball's position.

Each place is a least-squares fit to the formation of HFO's built-in team, and is 0.4 to 1.4 m off it on average.
"""

import numpy as np

from soccer_envs.compiled.jit import not_inlined
from soccer_envs.hfo import constants as c

# In the team's own frame, x and y as weights of 1, u, u², k, v, uv, kv, |v|, u|v| and v|v|. The ball is the share u
# of the way from the halfway line to the goal line, of which k is in the penalty area, and the share v of the way
# from the middle to the touchline.
_LEFT_AND_CENTRE = {
    c.OFFENSE: {
        2: ((-15, 29, -11, -1, 0, 4, -5, -1, 0, 0), (-5, -2, 1, 0, 16, -8, 1, -2, -1, -2)),
        4: ((-11, 41, -24, 1, -4, 7, 17, -1, 2, 5), (-16, -9, 6, 1, 11, 0, 0, -2, 4, -1)),
        6: ((-6, 42, -9, -3, 0, 0, 0, -1, 3, 0), (-1, 0, -1, 2, 22, 2, 3, 2, 0, -9)),
        7: ((0, 31, 21, -31, 15, -7, -1, 3, -8, -8), (-12, -1, 12, -6, 16, 4, -7, 3, -10, -3)),
        9: ((7, 31, 25, -44, 2, 3, 3, 5, -8, -5), (-25, -9, 37, -27, 16, 4, 22, 5, -16, -13)),
        11: ((9, 52, -15, 0, 0, 0, 0, 5, -5, 0), (-1, 4, -5, 5, 33, -4, -10, 2, -1, -15)),
    },
    c.DEFENSE: {
        2: ((-12, -35, -17, 50, -3, 3, -4, 0, 2, 2), (-4, -1, 8, -14, 23, -10, -4, -4, 1, -8)),
        4: ((-10, -46, 0, 23, 1, -3, 4, 2, 0, 1), (-16, 7, 11, -22, 15, 0, -15, -4, -4, -5)),
        6: ((-5, -51, 9, 11, 0, 0, 0, 0, 2, 0), (-1, 2, -1, 2, 29, -10, -9, 1, -2, -12)),
        7: ((1, -52, 9, 5, 1, 2, 0, -1, 2, 0), (-13, 5, 0, -3, 15, -2, -1, 0, -2, -1)),
        9: ((6, -39, 10, -1, -3, 3, 0, 3, -1, 0), (-27, -1, 5, -3, 8, -1, 0, 2, 0, 0)),
        11: ((7, -51, 16, -2, 0, 0, 0, 7, 0, 0), (-1, 3, -2, 5, 22, -12, -2, 1, -4, -7)),
    },
}
_MIRROR_IMAGES = {3: 2, 5: 4, 8: 7, 10: 9}
_ODD_IN_V = np.array([1, 1, 1, 1, -1, -1, -1, 1, 1, -1])


def _weights(side: int) -> np.ndarray:
    weights = np.zeros((c.MAX_DEFENDERS + 1, len(_ODD_IN_V)), complex)
    weights[c.GOALIE_NUMBER, 0] = -50
    for number, (x, y) in _LEFT_AND_CENTRE[side].items():
        weights[number] = np.array(x) + 1j * np.array(y)
    for number, original in _MIRROR_IMAGES.items():
        weights[number] = weights[original].conjugate() * _ODD_IN_V
    return weights


_WEIGHTS = np.stack([_weights(c.OFFENSE), _weights(c.DEFENSE)])


@not_inlined
def formation_point(side: int, number: int, ball: complex) -> complex:
    """Where the player with this side and uniform number should stand, for the ball at `ball`."""
    u, v = min(max(ball.real / c.HALF_LENGTH, 0.0), 1.0), min(max(side * ball.imag / c.HALF_WIDTH, -1.0), 1.0)
    k, point = max(u - 0.7, 0.0), 0j
    for index, term in enumerate((1.0, u, u * u, k, v, u * v, k * v, abs(v), u * abs(v), v * abs(v))):
        point += _WEIGHTS[int(side == c.DEFENSE), number, index] * term
    return side * point
