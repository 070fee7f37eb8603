"""What a match remembers, as one record. Its frames of rays are kept beside that, since their size varies."""

import numpy as np

from soccer_envs.twos.constants import BLANK, MAX_PLAYERS, OUT_OF_TIME

STATE_FORMAT = 1
MAX_CYCLES = 10**8
NOBODY = -1
# Of these fields, a scene uses as many rows as it has players.
BY_PLAYER = ("pos", "vel", "yaw", "touching")

MATCH = np.dtype(
    [
        ("ball_pos", "f8", (2,)),
        ("ball_vel", "f8", (2,)),
        ("ball_spin", "f8", (3,)),
        ("pending_kick", "f8", (2,)),
        ("pos", "f8", (MAX_PLAYERS, 2)),
        ("vel", "f8", (MAX_PLAYERS, 2)),
        ("yaw", "f8", (MAX_PLAYERS,)),
        ("rng", "u8"),
        ("tick", "i4"),
        ("outcome", "i4"),
        ("last_touch", "i4"),
        ("touching", "u1", (MAX_PLAYERS,)),
    ],
    align=True,
)

_ARENA = ((-18, -8), (18, 8))
_SPEED = (-200, 200)
LIMITS = {
    "ball_pos": _ARENA,
    "ball_vel": _SPEED,
    "ball_spin": (-1000, 1000),
    "pending_kick": _SPEED,
    "pos": _ARENA,
    "vel": _SPEED,
    "yaw": (-1e6, 1e6),
    "rng": (0, 2**64 - 1),
    "tick": (0, 10**9),
    "outcome": (0, OUT_OF_TIME),
    "touching": (0, 1),
    "ray_fraction": (0, 1),
    "ray_tag": (0, BLANK),
    "kick_along_centres": (0, 1),
}
