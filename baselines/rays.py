"""A fixed encoding of SoccerTwos' rays, which recipes put in front of their networks. It has no weights.

Raw rays say what was hit and how far apart from each other, and a small network is slow to learn their product.
"""

import numpy as np
import torch
from torch import Tensor, nn

from soccer_envs.twos import RAY_BEARINGS, RAY_SLOTS, RAY_TAGS

_THINGS = len(RAY_TAGS) - 1
_FRAMES = len(RAY_SLOTS)
import os

V = os.environ.get("ENC", "a")


class RayEncoder(nn.Module):
    """Per frame and kind of thing: whether it is seen, and where. Then how near each ray's hit is."""

    pooling: Tensor
    newest: Tensor

    def __init__(self) -> None:
        super().__init__()
        per_ray = np.stack([np.ones_like(RAY_BEARINGS), np.sin(RAY_BEARINGS), np.cos(RAY_BEARINGS)])
        pooling = np.zeros((3, _FRAMES, RAY_SLOTS.size), np.float32)
        for frame, slots in enumerate(RAY_SLOTS):
            pooling[:, frame, slots] = per_ray
        self.register_buffer("pooling", torch.as_tensor(pooling).flatten(0, 1), persistent=False)
        self.register_buffer("newest", torch.as_tensor(RAY_SLOTS[-1]), persistent=False)

    def forward(self, obs: Tensor) -> Tensor:
        # The batch goes last, where elementwise work is vectorized.
        rays = obs.T.contiguous().view(RAY_SLOTS.size, len(RAY_TAGS) + 1, -1)
        hits, distance = rays[:, :_THINGS], rays[:, -1:]
        reach = hits * distance
        count, *direction = (self.pooling @ hits.flatten(1)).view(3, _FRAMES * _THINGS, -1)
        place = (self.pooling @ reach.flatten(1)).view(3, _FRAMES * _THINGS, -1)
        share = 1 / count.clamp(min=1)
        seen = count.clamp(max=1)
        near = hits - reach
        if V == "p":
            return torch.cat([2 * near.flatten(0, 1), hits[:, 0]]).T
        parts = [
            seen,
            2 * direction[0] * share,
            direction[1] * share,
            6 * place[1] * share,
            3 * place[2] * share,
            2 * (seen - place[0] * share),
        ]
        if V in "ab":
            parts += [2 * near.index_select(0, self.newest).flatten(0, 1)]
        if V in "bc":
            parts += [2 * distance[:, 0] - 1]
        return torch.cat(parts).T
