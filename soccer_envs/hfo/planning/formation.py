"""Where each uniform number stands in a 4-3-3, by the ball's position.

Each place is a least-squares fit to the formation of HFO's built-in team, and is 0.3 to 1.9 m off it on average.
"""

import numpy as np

from soccer_envs.compiled.jit import routine
from soccer_envs.hfo import constants as c

# In the team's own frame, x and y as weights of 1, u, u², v, uv, |v|, u|v| and v|v|. The ball is the share u of the
# way from the halfway line to the goal line, and the share v of the way from the middle to the touchline.
_LEFT_AND_CENTRE = {
    c.OFFENSE: {
        2: ((-15, 29, -12, 1, 2, -1, 0, 0), (-5, -2, 1, 16, -8, -2, -1, -2)),
        4: ((-11, 40, -22, -3, 10, -1, 2, 3), (-16, -9, 6, 11, 0, -2, 4, -1)),
        6: ((-7, 44, -11, 0, 0, -1, 3, 0), (0, 0, 0, 22, 2, 0, 0, -8)),
        7: ((-2, 46, -1, 15, -6, 3, -8, -8), (-13, 3, 7, 17, 2, 3, -10, -3)),
        9: ((5, 52, -5, 2, 3, 6, -9, -4), (-26, 6, 16, 15, 7, 4, -16, -12)),
        11: ((9, 52, -15, 0, 0, 5, -5, 0), (-1, 2, -2, 33, -6, 1, -1, -14)),
    },
    c.DEFENSE: {
        2: ((-9, -57, 15, -2, 2, 0, 3, 2), (-5, 5, -2, 23, -10, -4, 1, -8)),
        4: ((-9, -56, 14, 1, -2, 2, 0, 1), (-17, 16, -3, 16, -2, -4, -3, -5)),
        6: ((-5, -55, 15, 0, 0, 0, 2, 0), (-1, 1, 0, 29, -11, 1, -2, -11)),
        7: ((1, -54, 12, 1, 2, -1, 2, 0), (-13, 6, -1, 15, -2, 0, -2, -1)),
        9: ((6, -38, 9, -3, 2, 4, -2, 0), (-27, 1, 3, 7, -1, 2, 0, 0)),
        11: ((6, -49, 14, 0, 0, 8, -1, 0), (0, 1, 2, 22, -12, 1, -3, -7)),
    },
}
_MIRROR_IMAGES = {3: 2, 5: 4, 8: 7, 10: 9}
_ODD_IN_V = np.array([1, 1, 1, -1, -1, 1, 1, -1])


def _weights(side: int) -> np.ndarray:
    weights = np.zeros((c.MAX_DEFENDERS + 1, len(_ODD_IN_V)), complex)
    weights[c.GOALIE_NUMBER, 0] = -50
    for number, (x, y) in _LEFT_AND_CENTRE[side].items():
        weights[number] = np.array(x) + 1j * np.array(y)
    for number, original in _MIRROR_IMAGES.items():
        weights[number] = weights[original].conjugate() * _ODD_IN_V
    return weights


_WEIGHTS = np.stack([_weights(c.OFFENSE), _weights(c.DEFENSE)])


@routine
def formation_point(side: int, number: int, ball: complex) -> complex:
    u, v = min(max(ball.real / c.HALF_LENGTH, 0.0), 1.0), min(max(side * ball.imag / c.HALF_WIDTH, -1.0), 1.0)
    point = 0j
    for index, term in enumerate((1.0, u, u * u, v, u * v, abs(v), u * abs(v), v * abs(v))):
        point += _WEIGHTS[int(side == c.DEFENSE), number, index] * term
    return side * point
