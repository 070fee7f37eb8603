"""Work that spreads over this machine's cores, or over Ray. The latter needs the extra `ray`."""

from baselines.cluster.connection import ray_cluster

__all__ = ["ray_cluster"]
