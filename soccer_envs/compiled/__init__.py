"""What the compiled code of every game shares. Only `kernel` is public."""

from soccer_envs.compiled.jit import kernel

__all__ = ["kernel"]
