"""The few machine operations that the tau kernel needs and Numba cannot express.

They are portable LLVM, which maps them to AVX-512, AVX2 or NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pellucid.methods.jit import intrinsic

NODE_WIDTH, ROOT_WIDTH = 32, 16
CACHE_LINE = 64
"""In bytes. Every vector in memory must start on one."""


class _RootType(types.Type):  # type: ignore[misc]
    """Numba's name for a root."""


_ROOT = _RootType("Root")
_ROOT_VECTOR = ir.VectorType(ir.IntType(32), ROOT_WIDTH)
register_model(_RootType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _ROOT_VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, width: int) -> Any:
    """A pointer to `array[start : start + width]` as one vector."""
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), width)
    return builder.bitcast(_address(context, builder, kind, array, start), vector.as_pointer())


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, *args)
        read_keep_data = [ir.IntType(32)(flag) for flag in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[ir.IntType(32)] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, *read_keep_data])

    return types.void(array, index), generate


@intrinsic
def bits_below(_: Any, word: Any, bit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        higher = builder.shl(ir.IntType(64)(-1), args[1])
        return builder.ctpop(builder.and_(args[0], builder.not_(higher)))

    return types.int64(word, types.int64), generate


@intrinsic
def empty_root(_: Any) -> Any:
    return _ROOT(), lambda *_: ir.Constant(_ROOT_VECTOR, None)


@intrinsic
def lane(_: Any, root: Any, child: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.extract_element(*args), ir.IntType(64))

    return types.int64(root, child), generate


@intrinsic
def add_to_root(_: Any, root: Any, steps: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        step = _vector_at(context, builder, steps, args[1], args[2], ROOT_WIDTH)
        return builder.add(args[0], builder.load(step, align=CACHE_LINE))

    return root(root, steps, start), generate


@intrinsic
def add_to_node(_: Any, counts: Any, node: Any, steps: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = _vector_at(context, builder, counts, args[0], args[1], NODE_WIDTH)
        step = _vector_at(context, builder, steps, args[2], args[3], NODE_WIDTH)
        total = builder.add(*(builder.load(at, align=CACHE_LINE) for at in (target, step)))
        builder.store(total, target, align=CACHE_LINE)

    return types.void(counts, node, steps, start), generate
