"""Every use of Numba's private API. setup.cfg bounds Numba's version for the sake of this file."""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.typeconv import Conversion
from numba.np.arrayobj import populate_array

# Without Numba's runtime, passing an array counts no references. In return, nothing can allocate.
NO_RUNTIME = {"_nrt": False}
# For functions that C, or Python, never calls. Leaving the wrappers out shortens compilation.
NO_C_WRAPPER = {"no_cfunc_wrapper": True}
NO_PYTHON_WRAPPER: dict[str, Any] = {"no_cpython_wrapper": True}
UNSAFE_CONVERSION = Conversion.unsafe

# Untyped, since compiled callers do not pass the first argument.
intrinsic: Any = extending.intrinsic


def compile_once_per_type(dispatcher: Any) -> None:
    """Keep Numba from compiling a function again for each constant that it is called with."""
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template_for(tuple(map(types.unliteral, kinds)), named)


def cache_on_disk(dispatcher: Any, source_digest: bytes, on_miss: Callable[[], None]) -> None:
    """As `cache=True`, but valid only for this digest, and a damaged file or a full disk costs only a compilation."""
    with contextlib.suppress(RuntimeError):  # No folder is writable, so each process compiles anew.
        dispatcher._cache = _Cache(dispatcher.py_func, source_digest, on_miss)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any], source_digest: bytes, on_miss: Callable[[], None]) -> None:
        super().__init__(function)
        stamp = source_digest, self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)
        self._on_miss = on_miss

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            self._on_miss()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):
    """Each entry has a checksum, since garbled machine code would load and then crash.

    It covers the key and the sources too. A data file is written after the index, so it can be left over from older
    sources, or from a process that compiled for other types at the same moment.
    """

    def save(self, key: Any, data: Any) -> None:
        payload = self._dump(data)
        super().save(repr(key), (self._checksum(key, payload), payload))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # Unpickling a damaged file can raise anything.
            checksum, payload = super().load(repr(key))
            if checksum == self._checksum(key, payload):
                return pickle.loads(payload)
        return None

    def _load_index(self) -> dict[str, str]:
        with contextlib.suppress(Exception):
            index = super()._load_index()
            if set(index.values()) == {self._data_name(number + 1) for number in range(len(index))}:
                return index
        return {}

    def _checksum(self, key: Any, payload: bytes) -> bytes:
        return hashlib.sha256(repr((key, self._source_stamp, self._version)).encode() + payload).digest()


def data_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """For intrinsics: the address of an array's first entry."""
    return context.make_array(array_type)(context, builder, array).data


@intrinsic
def zeros_on_stack(typing: Any, count: Any, dtype: Any) -> Any:
    """`np.zeros(count, dtype)` in the caller's stack frame."""
    array_type = types.Array(dtype.instance_type if isinstance(dtype, types.TypeRef) else dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        entry = context.get_data_type(array_type.dtype)
        itemsize = ir.IntType(64)(context.get_abi_sizeof(entry))
        data = builder.alloca(entry, values[0])
        data.align = 64
        cgutils.memset(builder, data, builder.mul(itemsize, values[0]), 0)
        populate_array(array, data=data, shape=values[:1], strides=[itemsize], itemsize=itemsize, meminfo=None)
        return array._getvalue()

    return array_type(types.int64, dtype), generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start fetching the cache line that is `offset` bytes into an array. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = data_pointer(context, builder, array, values[0])
        to_write_soon = [ir.IntType(32)(flag) for flag in (1, 2, 1)]
        arguments = [cgutils.pointer_add(builder, data, values[1], cgutils.voidptr_t), *to_write_soon]
        function_type = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=function_type), arguments)

    return types.none(array, types.int64), generate
