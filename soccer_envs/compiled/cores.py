"""How many cores this process may use."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def available_cores() -> int:
    """The cores that this process may run on, or its container's CPU quota rounded up if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@functools.cache
def cpu_quota(membership: Path = Path("/proc/self/cgroup"), mounts: Path = Path("/sys/fs/cgroup")) -> float:
    """The tightest CPU quota of this process's control groups, in cores. Infinite if there is none."""
    quotas = [math.inf]
    for group in _cpu_groups(membership, mounts):
        # Version 2 has one file, and version 1 has two. No limit reads "max" in the first and -1 in the second.
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):
                allowed, period = (int(word) for name in names for word in (group / name).read_text().split())
                if allowed > 0:
                    quotas.append(allowed / period)
    return min(quotas)


def _cpu_groups(membership: Path, mounts: Path) -> Iterator[Path]:
    """The folders of this process's control groups and of those above them. A container sees its own as the top."""
    with contextlib.suppress(OSError):  # Only Linux has them.
        for line in membership.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                top = mounts / "cpu" if controllers else mounts
                yield from (top / each for each in (group, *group.parents))
