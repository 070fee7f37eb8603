"""A number type for compiled code: eight float32 side by side, as one vector of the processor.

Lanes mix with plain numbers in arithmetic, `minimum`, `maximum` and `sqrt`. A comparison gives 1 or 0 in each
lane. Without the compiler, they are arrays of eight.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from soccer_envs.compiled.jit import COMPILING
from soccer_envs.compiled.numba_internals import UNSAFE_CONVERSION, data_pointer, intrinsic

LANES = 8
_VECTOR, _INDICES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_index = ir.IntType(64)


class _Lanes(types.Type):
    def can_convert_from(self, typing: Any, other: Any) -> Any:
        return UNSAFE_CONVERSION if isinstance(other, types.Number) else None


# As a dtype for `on_stack`.
lanes: Any = _Lanes("lanes")
extending.register_model(_Lanes)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR))


@extending.lower_cast(types.Number, _Lanes)
def _repeated(context: Any, builder: Any, kind: Any, target: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, kind, types.float32), _index(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _define(function: Any, emit: Callable[..., Any]) -> None:
    """Let compiled code call `function` on lanes. `emit` writes its LLVM instructions."""

    def result(left: Any, right: Any = None) -> Any:
        return lanes if lanes in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        return emit(builder, *(context.cast(builder, value, kind, lanes) for value, kind in given))

    extending.type_callable(function)(lambda typing: result)
    for kinds in ((_Lanes,), (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        extending.lower_builtin(function, *kinds)(generate)


def _choosing(test: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(test, a, b), a, b)


def _comparing(test: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(test, a, b), _VECTOR([1.0] * LANES), _VECTOR(None))


def _root(builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(builder.module.declare_intrinsic(f"llvm.sqrt.v{LANES}f32", fnty=kind), [value])


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.neg, ir.IRBuilder.fneg)
_define(operator.lt, _comparing("<"))
_define(operator.le, _comparing("<="))
_define(operator.gt, _comparing(">"))
_define(min, _choosing("<"))
_define(max, _choosing(">"))
_define(math.sqrt, _root)
minimum: Any = min
maximum: Any = max
sqrt: Any = math.sqrt


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    data = data_pointer(context, builder, kind, array)
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic
def as_lanes(typing: Any, floats: Any) -> Any:
    """The first eight of a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_vector_at(context, builder, floats, values[0], _index(0)), align=4)

    return lanes(floats), generate


@intrinsic
def lane_of(typing: Any, value: Any, lane: Any) -> Any:
    """`value[lane]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float32(lanes, types.int64), generate


@intrinsic
def scatter(typing: Any, values: Any, target: Any, starts: Any, first: Any) -> Any:
    """`target.flat[starts[lane] + index] = values[index][lane]`, for each lane and the eight indices from `first`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        rows = [
            builder.load(_vector_at(context, builder, values, given[0], builder.add(given[3], _index(row))))
            for row in range(LANES)
        ]
        # A transposition: squares of each size swap across the diagonal.
        for size in (1, 2, 4):
            upper = [lane + (LANES - size if lane & size else 0) for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & size):
                pair = rows[row], rows[row + size]
                rows[row] = builder.shuffle_vector(*pair, _INDICES(upper))
                rows[row + size] = builder.shuffle_vector(*pair, _INDICES([each + size for each in upper]))
        places = data_pointer(context, builder, starts, given[2])
        for lane, row in enumerate(rows):
            at = builder.add(builder.load(builder.gep(places, [_index(lane)])), given[3])
            builder.store(row, _vector_at(context, builder, target, given[1], at), align=4)

    return types.none(values, target, starts, types.int64), generate


def _scatter_in_python(values: np.ndarray, target: np.ndarray, starts: np.ndarray, first: int) -> None:
    indices = first + np.arange(LANES)
    target.flat[starts + indices[:, None]] = values[indices]


if not COMPILING:
    lanes = np.dtype((np.float32, LANES))
    minimum, maximum, sqrt = np.minimum, np.maximum, np.sqrt
    as_lanes, lane_of, scatter = np.copy, operator.getitem, _scatter_in_python
