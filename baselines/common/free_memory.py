"""Refusing at once what would run out of memory later."""

from pathlib import Path

import psutil
import torch

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(setting: str, floats: int, device: torch.device) -> None:
    """Raise a ValueError that names `setting` if this many float32 values do not fit on the device."""
    needed, free = 4 * floats, torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _free_on_host()
    if needed > free:
        raise ValueError(f"{setting} needs {needed / 2**30:,.1f} GiB, and only {free / 2**30:,.1f} GiB are free")


def _free_on_host() -> int:
    """In a container, psutil tells what the whole machine has."""
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    free = psutil.virtual_memory().available
    return free if limit == "max" else min(free, int(limit) - psutil.Process().memory_info().rss)
