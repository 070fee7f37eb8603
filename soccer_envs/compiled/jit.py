"""The decorators that compile and cache a simulator's code."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

# Inputs are checked before they get here, so there is no NaN and no need to test divisors.
# Reassociation stays off: it would let results depend on how a loop was split.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"nnan", "ninf", "nsz", "contract"},
    "no_cfunc_wrapper": True,
    # Without Numba's runtime, passing an array counts no references, and nothing can allocate.
    "_nrt": False,
}
_PART_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}


def part(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled code calls. It is inlined."""
    return _once_per_type(numba.njit(function, forceinline=True, **_PART_OPTIONS))


def routine(function: Callable[..., Any]) -> Any:
    """As `part`, for a function that is too large to compile again wherever it is called."""
    return _once_per_type(numba.njit(function, **_PART_OPTIONS))


def _once_per_type(dispatcher: Any) -> Any:
    """Numba would compile a function again for each constant that it is called with."""
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template_for(tuple(map(numba.types.unliteral, kinds)), named)
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher: Any = numba.njit(function, nogil=True, **_OPTIONS)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with contextlib.suppress(RuntimeError):  # No folder is writable, so each process compiles anew.
            dispatcher._cache = _FolderCache(function)
    return dispatcher


class _FolderCache(FunctionCache):
    """Numba's cache watches one file, and would go on running old physics after an edit to another."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        shared = Path(__file__).parent
        own = [folder for folder in Path(inspect.getfile(function)).parents if shared.parent in folder.parents]
        stamp = b"".join(map(_digest, [*own, shared]))
        self._cache_file = IndexDataCacheFile(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        # Two processes that compile for different types at once can save to the same file.
        if compiled is not None and compiled.signature.args == tuple(sig):
            return compiled
        _announce_compilation()
        return None


@functools.cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()


@functools.cache
def _announce_compilation() -> None:
    print("soccer_envs: compiling for this processor. It takes a few seconds, once.", file=sys.stderr)
