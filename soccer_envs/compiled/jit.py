"""The decorators that compile and cache a simulator's code. With NUMBA_DISABLE_JIT=1 it runs as plain Python."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from soccer_envs.compiled import numba_internals as internals

COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]

_SHARED = Path(__file__).parent
_PACKAGE = _SHARED.parent
# Inputs are checked before they get here, so there is no NaN and no need to test divisors.
# Reassociation stays off: it would let results depend on how a loop was split.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"nnan", "ninf", "nsz", "contract"},
    **internals.NO_RUNTIME,
    **internals.NO_C_WRAPPER,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    It cannot allocate arrays, so pass them in. It checks no index, and takes every number to be finite.
    """
    if not COMPILING:
        return _interpreted(function)
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    internals.cache_on_disk(dispatcher, _source_digest(function), _announce_compilation)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled code calls, into each of its callers."""
    return _for_compiled_callers(function, inline=True)


def not_inlined(function: Callable[..., Any]) -> Any:
    """As `inlined`, for a function that is too large to compile again wherever it is called."""
    return _for_compiled_callers(function, inline=False)


def _for_compiled_callers(function: Callable[..., Any], inline: bool) -> Any:
    if not COMPILING:
        return function
    dispatcher = numba.njit(function, forceinline=inline, **_OPTIONS, **internals.NO_PYTHON_WRAPPER)
    internals.compile_once_per_type(dispatcher)
    return dispatcher


def with_attributes(value: Any) -> Any:
    """A view of a structured array whose records have their fields as attributes, as they do in compiled code."""
    is_structured = isinstance(value, np.ndarray) and value.dtype.names
    return value.view((np.record, value.dtype)) if is_structured else value


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # The random streams overflow on purpose.
            return function(*map(with_attributes, arguments))

    return run


# `on_stack(count, dtype)` gives zeroed scratch that lasts until its caller returns. Call it outside loops.
on_stack: Any = internals.zeros_on_stack if COMPILING else lambda count, dtype: with_attributes(np.zeros(count, dtype))
prefetch: Any = internals.prefetch if COMPILING else lambda array, offset: None


def _source_digest(function: Callable[..., Any]) -> bytes:
    """Of the files that a kernel may take code or constants from. Numba itself watches only the kernel's own."""
    source = Path(inspect.getfile(function))
    if _PACKAGE not in source.parents:
        return _digest(source.parent, "*.py") + _digest(_PACKAGE, "**/*.py")
    own_folders = [folder for folder in source.parents if _PACKAGE in folder.parents]
    return b"".join(_digest(folder, "*.py") for folder in (*own_folders, _SHARED))


@functools.cache
def _digest(folder: Path, pattern: str) -> bytes:
    files = sorted(path for path in folder.glob(pattern) if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


@functools.cache
def _announce_compilation() -> None:
    print("soccer_envs: compiling for this processor. It takes a few seconds, once.", file=sys.stderr)
