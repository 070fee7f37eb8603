"""Where the ball is on the pitch, worked out from a player's own low-level features in HFO.

Those give every bearing and distance from the player, so a ball in a new place changes no one feature by much.
Curiosity about observations then overlooks it.
"""

import torch
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from baselines.wrappers.base import NetworkWrapper, feature_names, feature_width


class BallLocator(nn.Module):
    """Adds the ball's x and y from the centre spot, in the unit of the proximities. It has no weights."""

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        if "centre_spot_sin" not in names:
            raise ValueError("BallPosition takes HFO's low-level features")
        # Each is the column of a sine. The cosine and any proximity follow it.
        self.ball, self.centre, self.body = (names.index(f"{name}_sin") for name in ("ball", "centre_spot", "body"))

    def forward(self, rows: Tensor) -> Tensor:
        ball, centre = (rows[:, at : at + 2] * (1 - rows[:, at + 2 : at + 3]) for at in (self.ball, self.centre))
        aside, ahead = (ball - centre).unbind(1)
        sin, cos = rows[:, self.body], rows[:, self.body + 1]
        return torch.cat([rows, torch.stack([ahead * cos - aside * sin, ahead * sin + aside * cos], 1)], 1)


class BallPosition(NetworkWrapper):
    """Ends HFO's low-level features with the ball's position."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv, BallLocator(feature_names(venv, "BallPosition")), feature_width(venv) + 2)
