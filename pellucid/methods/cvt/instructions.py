"""The few machine operations that the tau kernel needs and Numba cannot express.

They are portable LLVM, which maps them to AVX-512, AVX2 or NEON.
"""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.extending import models, register_model

from pellucid.methods.jit import intrinsic

NODE_WIDTH, ROOT_WIDTH = 32, 16
CACHE_LINE = 64
"""In bytes. Every vector in memory must start on one."""
_FEATURES = binding.get_host_cpu_features()
COUNTS_VECTORS = config.CPU_NAME is None and any(map(_FEATURES.get, ("avx512vpopcntdq", "neon")))
"""Whether one instruction counts the bits of a whole vector."""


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
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def greater(_: Any, array: Any, first: Any, second: Any) -> Any:
    """A word whose bit i tells whether `array[first + i] > array[second + i]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (_vector_at(context, builder, array, args[0], start, 64) for start in args[1:])
        above = builder.icmp_unsigned(">", *(builder.load(at, align=1) for at in starts))
        return builder.bitcast(above, ir.IntType(64))

    return types.uint64(array, types.int64, types.int64), generate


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
def add_to_node(_: Any, counts: Any, node: Any, steps: Any, start: Any, times: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = _vector_at(context, builder, counts, args[0], args[1], NODE_WIDTH)
        step = _vector_at(context, builder, steps, args[2], args[3], NODE_WIDTH)
        old, added = (builder.load(at, align=CACHE_LINE) for at in (target, step))
        factor = builder.insert_element(old, args[4], ir.IntType(32)(0))
        spread = builder.shuffle_vector(
            factor, old, ir.VectorType(ir.IntType(32), NODE_WIDTH)(None)
        )
        builder.store(builder.add(old, builder.mul(added, spread)), target, align=CACHE_LINE)

    return types.void(counts, node, steps, start, counts.dtype), generate
