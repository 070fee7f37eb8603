"""Joining a Ray cluster, or starting one that no other machine can reach."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from soccer_envs import available_cores

LOCAL = "local"
# Ray reads these when it is imported. Without the first, it listens on every interface, and runs whatever it is sent.
_PRIVATE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextlib.contextmanager
def ray_cluster(address: str = LOCAL, **options: Any) -> Iterator[Any]:
    """Gives `ray`, connected. `options` go to `ray.init`. For a local Ray, enter this before importing it."""
    if importlib.util.find_spec("ray") is None:
        raise ValueError('this needs the extra `ray`: pip install "soccer-envs[ray]"')
    if address.startswith("ray://"):
        raise ValueError("results are gathered on a node of the cluster: run this on one, with --address auto")
    if address == LOCAL:
        if "ray" in sys.modules and sys.modules["ray"]._private.ray_constants.ENABLE_RAY_CLUSTER:
            raise ValueError("ray was imported before ray_cluster(), and would listen on every interface")
        os.environ.update(_PRIVATE)
        options = {"include_dashboard": False, "num_cpus": available_cores(), **options}
    import ray

    ray.init(address, **{"logging_level": "ERROR", **options})
    try:
        yield ray
    finally:
        ray.shutdown()


def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """As `map`, on the cluster. The work of a lost worker is done again."""
    import ray

    remote = ray.remote(function)
    return map(ray.get, [remote.remote(item) for item in items])
