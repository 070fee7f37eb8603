"""What Numba lacks: arrays on the stack, atomic counters, and calls to kernels that are compiled already."""

from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

# Untyped, since compiled callers do not pass the first argument.
intrinsic: Any = extending.intrinsic
_WORD = ir.IntType(64)


@intrinsic
def on_stack(typing: Any, count: Any, dtype: Any) -> Any:
    """`np.zeros(count, dtype)`, for scratch that lasts until the caller returns. Call it outside loops."""
    kind = types.Array(dtype.instance_type if isinstance(dtype, types.TypeRef) else dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, entry = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        data, size = builder.alloca(entry, values[0]), _WORD(context.get_abi_sizeof(entry))
        data.align = 64
        cgutils.memset(builder, data, builder.mul(size, values[0]), 0)
        populate_array(array, data=data, shape=values[:1], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(types.int64, dtype), generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start fetching the cache line that is `offset` bytes into an array. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        to_write_soon = [ir.IntType(32)(flag) for flag in (1, 2, 1)]
        given = [cgutils.pointer_add(builder, data, values[1], cgutils.voidptr_t), *to_write_soon]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), given)
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


def _cell(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


@intrinsic
def peek(typing: Any, cells: Any, index: Any) -> Any:
    """`cells[index]`, as any thread last wrote it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, values), "seq_cst", 8)

    return types.int64(cells, types.int64), generate


def _updating(operation: str) -> Any:
    @intrinsic
    def update(typing: Any, cells: Any, index: Any, operand: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, _cell(context, builder, signature, values), values[2], "seq_cst")

        return types.int64(cells, types.int64, types.int64), generate

    return update


# Each takes (cells, index, operand), and returns what the cell held before.
fetch_add, exchange = _updating("add"), _updating("xchg")


def address_of(stage: Any, arguments: tuple[Any, ...]) -> int:
    """Of the machine code of `stage(start, stop, *arguments)`."""
    kinds = (types.int64, types.int64, *map(numba.typeof, arguments))
    stage.compile(kinds)
    compiled = stage.overloads[kinds]
    assert compiled.signature.return_type == types.none
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def make_job(typing: Any, calls: Any) -> Any:
    """The function and the data of a job that makes these calls in turn.

    The function takes the data, `start` and `stop`. The data lasts until the caller returns.
    `calls` has the stages' addresses, and a tuple of arguments for each. Calling by address spares Numba from
    compiling every stage again for each sequence that it is part of.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once_value(builder, values[0])
        job = ir.Function(builder.module, _procedure(3), builder.module.get_unique_name("job"))
        job.linkage = "internal"
        body, (data_address, start, stop) = ir.IRBuilder(job.append_basic_block()), job.args
        addresses, arguments = cgutils.unpack_tuple(body, body.load(body.inttoptr(data_address, data.type)))
        for position, own in enumerate(calls[1]):
            kinds = (types.int64, types.int64, *own)
            pointer = context.call_conv.get_function_type(types.none, kinds).as_pointer()
            stage = body.inttoptr(body.extract_value(addresses, position), pointer)
            given = [start, stop, *cgutils.unpack_tuple(body, body.extract_value(arguments, position))]
            context.call_conv.call_function(body, stage, types.none, kinds, given)
        body.ret_void()
        return context.make_tuple(builder, signature.return_type, [builder.ptrtoint(at, _WORD) for at in (job, data)])

    return types.UniTuple(types.int64, 2)(calls), generate


@intrinsic
def call(typing: Any, address: Any, words: Any) -> Any:
    """Call a C function, or a job's, with a tuple of int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = builder.inttoptr(values[0], _procedure(len(words)).as_pointer())
        builder.call(function, cgutils.unpack_tuple(builder, values[1]))
        return context.get_dummy_value()

    return types.none(types.int64, words), generate


def _procedure(words: int) -> ir.FunctionType:
    return ir.FunctionType(ir.VoidType(), [_WORD] * words)
