"""What the compiled code of every game shares. Only the names here are public."""

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.compiled.lanes import as_lanes, lane_of

__all__ = ["as_lanes", "inlined", "kernel", "lane_of"]
