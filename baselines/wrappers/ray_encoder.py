"""A fixed encoding of the rays of Unity's scenes, which recipes put in front of their networks. It has no weights.

Raw rays tell what was hit apart from how far away it is, and a small network is slow to learn their product.
The game is also the same in a mirror, so views are mirrored to put the ball on the right: what is learned on
one side then holds on the other.

The tables and `_sighting` define the encoding. Tensor operations apply them in an exported policy and on a GPU.
On a CPU a compiled loop does, in a tenth of the time.
"""

from typing import Any

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor, nn

from soccer_envs.compiled import as_lanes, inlined, kernel, lane_of
from soccer_envs.twos import RayLayout

_SIGHTING_FEATURES = 6
# A ray's floats in the compiled loop: a flag per kind of thing, unused ones, and last the distance.
_LANES = 8
# What decides the mirroring: the ball first, newest frame first. Other things only break ties.
_PRIORITIES = {"ball": 1000, "own_goal": 0.3, "other_goal": 1, "wall": 0.01, "teammate": 0.001, "opponent": 0.003}
_MIRRORED_BELOW = -2e-4


@register_jitable
def _sighting(count: Any, rightward: Any, forward: Any, distance: Any, right: Any, ahead: Any, sign: Any) -> Any:
    """From sums over the rays that hit one kind of thing in one frame: whether it is seen, and where.

    `sign` is -1 in a mirrored view. It takes tensors, or the vectors of compiled code.
    """
    seen = (count > 0) * 1.0
    mean = 1 / (count + 1 - seen)
    return seen, rightward * mean * sign, forward * mean, right * mean * sign, ahead * mean, 2 * seen + distance * mean


@register_jitable
def _nearness(distance: Any) -> Any:
    return 2 - 2 * distance


class RayEncoder(nn.Module):
    """Per frame and kind of thing: whether it is seen, and where. Then how near each newest ray's hit is."""

    per_hit: Tensor
    per_distance: Tensor
    priority: Tensor
    newest: Tensor
    mirror_rays: Tensor

    def __init__(self, layout: RayLayout) -> None:
        super().__init__()
        self.layout, slots, bearings = layout, layout.slots, layout.bearings
        (frames, rays), self.things = slots.shape, len(layout.tags)
        self.size = (_SIGHTING_FEATURES * frames + rays) * self.things
        # Per ray, what a hit adds to the sums of `_sighting`: as it is to the first three, and times its distance to
        # the others. The factors bring each group of features to a spread of about one.
        directions = np.stack([np.ones(rays), np.sin(bearings).round(6), np.cos(bearings)], 1)
        per_hit, per_distance = ((directions * each).astype(np.float32) for each in ([1, 2, 1], [-2, 6, 3]))
        priority = np.outer(10.0 ** np.arange(1 - frames, 1), [_PRIORITIES[tag] for tag in layout.tags])
        priority = priority.astype(np.float32)
        mirror_rays = np.abs(np.exp(1j * bearings)[:, None] - np.exp(-1j * bearings)).argmin(1)
        self._tables = slots, per_hit, per_distance, priority, mirror_rays
        # (frames, rays, slots), with a 1 where a frame's ray stands in the observation.
        places = (slots[..., None] == np.arange(slots.max() + 1)).astype(np.float32)
        buffers = {
            "per_hit": np.einsum("rk,frs->kfs", per_hit, places).reshape(3 * frames, -1),
            "per_distance": np.einsum("rk,frs->kfs", per_distance, places).reshape(3 * frames, -1),
            "priority": priority.reshape(1, -1),
            "newest": slots[-1],
            "mirror_rays": mirror_rays,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of features, and per row 1 if it was mirrored, else 0."""
        if obs.device.type == "cpu" and not torch.compiler.is_compiling():
            features, mirrored = self.with_arrays(obs.numpy())
            return torch.from_numpy(features), torch.from_numpy(mirrored)
        return self.with_tensors(obs)

    def with_tensors(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        # The batch goes last, where elementwise work is vectorized.
        rays = obs.T.contiguous().view(self.per_hit.shape[1], self.layout.floats_per_ray, -1)
        hits, distances = rays[:, : self.things], rays[:, -1:]
        shape = 3, self.priority.shape[1], -1
        of_hits = (self.per_hit @ hits.flatten(1)).view(shape).unbind()
        of_distances = (self.per_distance @ (hits * distances).flatten(1)).view(shape).unbind()
        mirrored = (self.priority @ of_hits[1] < _MIRRORED_BELOW).float()
        nearness = hits.index_select(0, self.newest) * _nearness(distances.index_select(0, self.newest))
        nearness = torch.lerp(nearness, nearness.index_select(0, self.mirror_rays), mirrored).flatten(0, 1)
        sighting = _sighting(*of_hits, *of_distances, sign=1 - 2 * mirrored)  # type: ignore[misc]
        return torch.cat([*sighting, nearness]).T, mirrored[0]

    def with_arrays(self, obs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if obs.shape[1:] != (self.layout.size,):
            raise ValueError(f"these rays are rows of {self.layout.size} floats, not of shape {obs.shape}")
        rays = np.ascontiguousarray(obs, np.float32).reshape(len(obs), self.per_hit.shape[1], -1)
        if rays.shape[2] < _LANES:
            rays = rays.take(np.minimum(np.arange(_LANES), rays.shape[2] - 1), axis=2)
        features, mirrored = np.empty((len(obs), self.size), np.float32), np.empty(len(obs), np.float32)
        _encode_rows(*self._tables, rays, features, mirrored)
        return features, mirrored


@kernel
def _encode_rows(
    slots: Any,
    per_hit: Any,
    per_distance: Any,
    priority: Any,
    mirror_rays: Any,
    rays: Any,
    features: Any,
    mirrored: Any,
) -> None:
    """A ray's eight floats are one vector, so each sum is over all kinds of thing at once."""
    frames, things = priority.shape
    for row in range(len(rays)):
        zeros, weighted = 0 * as_lanes(rays[row, 0]), 0.0
        for frame in range(frames):
            rightward = zeros
            for ray in range(len(per_hit)):
                if slots[frame, ray] >= 0:
                    rightward = rightward + per_hit[ray, 1] * as_lanes(rays[row, slots[frame, ray]])
            for thing in range(things):
                weighted += priority[frame, thing] * lane_of(rightward, thing)
        mirrored[row] = weighted < _MIRRORED_BELOW

        for frame in range(frames):
            count = rightward = forward = distance = right = ahead = zeros
            for ray in range(len(per_hit)):
                if slots[frame, ray] >= 0:
                    hits = as_lanes(rays[row, slots[frame, ray]])
                    reach = hits * lane_of(hits, _LANES - 1)
                    count, distance = count + per_hit[ray, 0] * hits, distance + per_distance[ray, 0] * reach
                    rightward, right = rightward + per_hit[ray, 1] * hits, right + per_distance[ray, 1] * reach
                    forward, ahead = forward + per_hit[ray, 2] * hits, ahead + per_distance[ray, 2] * reach
            sighting = _sighting(count, rightward, forward, distance, right, ahead, 1 - 2 * mirrored[row])
            for index in range(_SIGHTING_FEATURES):
                _write_things(features[row], (index * frames + frame) * things, sighting[index], things)

        for ray in range(len(per_hit)):
            hits = as_lanes(rays[row, slots[frames - 1, mirror_rays[ray] if mirrored[row] else ray]])
            nearness = hits * _nearness(lane_of(hits, _LANES - 1))
            _write_things(features[row], (_SIGHTING_FEATURES * frames + ray) * things, nearness, things)


@inlined
def _write_things(row: Any, first: int, values: Any, things: int) -> None:
    # A loop of fixed length is unrolled, and the vector then stays in its register.
    for thing in range(_LANES - 2):
        if thing < things:
            row[np.uint64(first + thing)] = lane_of(values, thing)
