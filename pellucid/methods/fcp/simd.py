"""A vector type for numba: `LANES` floats that stay in registers.

numba vectorises simple loops by itself, but cannot keep a tile of sums in registers across a
loop, which is what a matrix product needs. LLVM maps these operations to any processor.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import models, register_model

from pellucid.arrays import Floats
from pellucid.methods.jit import inlined, intrinsic

_WIDE = config.CPU_NAME is None and binding.get_host_cpu_features().get("avx512f", False)
LANES = 32 if _WIDE else 16
"""Two registers' worth of float32 on AVX-512 and on AVX2."""
PADDING = 32
"""A multiple of any `LANES`, so that padded weights suit a kernel compiled for any processor."""


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    lanes = context.get_value_type(_Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [index]), lanes.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    lanes = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(lanes, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, lanes, ir.VectorType(ir.IntType(32), LANES)(None))


def _llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    suffix = f"v{LANES}{arguments[-1].type.element.intrinsic_name}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments, fastmath=("reassoc",))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`, unchecked."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return _Vector(array.dtype)(array, types.intp), write


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index : index + LANES] = vector`, unchecked, and rounded to the array's precision."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        builder.store(builder.fptrunc(arguments[2], address.type.pointee), address, align=4)

    return types.void(array, types.intp, vector), write


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """A vector of zeros of an array's type."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_value_type(signature.return_type)(None)

    return _Vector(array.dtype)(array), write


@intrinsic
def add_product(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """`total + factor * vector`, where the factor is a number or a vector."""
    is_number = not isinstance(factor, _Vector)

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, vector = arguments
        factor = _spread(builder, factor) if is_number else factor
        return _llvm(builder, "fmuladd", total.type, factor, vector, total)

    return total(total, total.dtype if is_number else factor, vector), write


@intrinsic
def add_absolute(_: Any, total: Any, vector: Any) -> Any:
    """`total + abs(vector)`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, vector = arguments
        return builder.fadd(total, _llvm(builder, "fabs", vector.type, vector))

    return total(total, vector), write


@intrinsic
def add_up(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = arguments[0].type.element
        return _llvm(builder, "vector.reduce.fadd", element, element(-0.0), arguments[0])

    return vector.dtype(vector), write


@inlined
def aligned_zeros(count: int, like: Floats) -> Floats:
    spare = np.zeros(count + 16, like.dtype)
    skip = np.int64(-np.int64(spare.ctypes.data) % 64) // spare.itemsize
    return spare[skip : skip + count]
