"""Work that spreads over Ray. It needs the extra `ray`."""

from baselines.cluster.connection import ray_cluster

__all__ = ["ray_cluster"]
