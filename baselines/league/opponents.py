"""The settings that say whom the learner meets."""

import numpy as np
from pydantic import PositiveInt

from baselines.common.options import Positive, Table, Weight


class Opponents(Table):
    """The weights `latest`, `pool` and `fixed` share out the matches."""

    # Against the latest policy, both teams are the learner and both learn.
    latest: Weight = 0
    pool: Weight = 0
    # By policy name, ONNX file or run folder.
    fixed: dict[str, Weight] = {}
    pool_size: PositiveInt = 10
    snapshot_steps: PositiveInt = 500_000
    # Pool matches that start within this many steps meet the same snapshot, which keeps its batches large.
    swap_steps: PositiveInt = 100_000
    k_factor: Positive = 1.0

    @property
    def has_any(self) -> bool:
        return bool(self.latest or self.pool or any(self.fixed.values()))


def share_out(weights: list[float], matches: int) -> np.ndarray:
    """The index of a weight for each match, in proportion. A positive weight gets a match, if there are enough."""
    edges = np.cumsum(weights) / sum(weights)
    counts = np.bincount(np.searchsorted(edges, (np.arange(matches) + 0.5) / matches), minlength=len(weights))
    for index in np.argsort(weights)[::-1]:
        if weights[index] and not counts[index] and counts.max() > 1:
            counts[counts.argmax()] -= 1
            counts[index] = 1
    return np.repeat(np.arange(len(weights)), counts)
