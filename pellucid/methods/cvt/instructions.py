"""The few machine operations that the tau kernels need and Numba cannot express.

They are written for LLVM, which maps them to AVX-512, AVX2 or NEON.
"""

import platform
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.extending import models, register_model
from numpy.typing import DTypeLike

from pellucid.arrays import Array
from pellucid.methods.jit import intrinsic

WORD = 64
"""How many elements an operation takes at once: one for each bit of a mask."""
NODE_WIDTH = 32
_CACHE_LINE = 64
_I8, _I32, _I64 = map(ir.IntType, (8, 32, 64))
_BYTES, _MASK = ir.VectorType(_I8, WORD), ir.VectorType(ir.IntType(1), WORD)
_SUMS, _PLACES = ir.VectorType(_I32, WORD // 4), _BYTES([*range(WORD)])


class _TallyType(types.Type):  # type: ignore[misc]
    """Numba's name for a sum that is spread over the lanes of a register."""


_TALLY = _TallyType("Tally")
register_model(_TallyType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SUMS))


def _shuffler() -> str | None:
    """The instruction that reorders bytes, for a processor that has none to pack them."""
    if platform.machine() in ("aarch64", "arm64"):
        return "aarch64.neon.tbl1.v16i8"
    host = "" if config.CPU_NAME else binding.get_host_cpu_features().flatten()
    has = config.CPU_FEATURES or host
    return "x86.ssse3.pshuf.b.128" if "+ssse3" in has and "+avx512vbmi2" not in has else None


def aligned(size: int, dtype: DTypeLike) -> Array:
    """An empty array that starts a cache line."""
    length = size * np.dtype(dtype).itemsize
    spare = np.empty(length + _CACHE_LINE, np.uint8)
    return spare[-spare.ctypes.data % _CACHE_LINE :][:length].view(dtype)


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, width: int) -> Any:
    """A pointer to `array[start : start + width]` as one vector."""
    address = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), width)
    return builder.bitcast(address, vector.as_pointer())


def _spread(builder: Any, number: Any, like: Any) -> Any:
    """A vector with this number in every lane."""
    first = builder.insert_element(like, builder.trunc(number, like.type.element), _I32(0))
    return builder.shuffle_vector(first, like, ir.VectorType(_I32, like.type.count)(None))


def _call(builder: Any, name: str, answer: Any, *args: Any) -> Any:
    kind = ir.FunctionType(answer, [arg.type for arg in args])
    return builder.call(builder.module.declare_intrinsic(f"llvm.{name}", fnty=kind), args)


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def greater(_: Any, array: Any, first: Any, second: Any) -> Any:
    """A mask whose bit i tells whether `array[first + i] > array[second + i]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (_vector_at(context, builder, array, args[0], start, WORD) for start in args[1:])
        above = builder.icmp_unsigned(">", *(builder.load(at, align=1) for at in starts))
        return builder.bitcast(above, _I64)

    return types.uint64(array, types.int64, types.int64), generate


@intrinsic
def having(_: Any, array: Any, start: Any, bits: Any) -> Any:
    """A mask whose bit i tells whether `array[start + i]` has any of these bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_vector_at(context, builder, array, args[0], args[1], WORD), align=1)
        found = builder.and_(values, _spread(builder, args[2], values))
        return builder.bitcast(builder.icmp_unsigned("!=", found, found.type(None)), _I64)

    return types.uint64(array, types.int64, types.int64), generate


@intrinsic
def reverse(_: Any, array: Any, start: Any, end: Any) -> Any:
    """Copy `array[start + i]` to `array[end - 1 - i]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        starts = args[1], builder.sub(args[2], _I64(WORD))
        source, target = (_vector_at(context, builder, array, args[0], at, WORD) for at in starts)
        values, lanes = builder.load(source, align=1), [*reversed(range(WORD))]
        backwards = builder.shuffle_vector(values, values, ir.VectorType(_I32, WORD)(lanes))
        builder.store(backwards, target, align=1)

    return types.void(array, types.int64, types.int64), generate


@intrinsic
def new_tally(_: Any) -> Any:
    return _TALLY(), lambda *_: _SUMS(None)


@intrinsic
def add_places(_: Any, tally: Any, mask: Any) -> Any:
    """Add i for each bit i of the mask."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = builder.select(builder.bitcast(args[1], _MASK), _PLACES, _BYTES(None))
        in_top_byte = builder.mul(builder.bitcast(places, _SUMS), _SUMS(0x01010101))
        return builder.add(args[0], builder.lshr(in_top_byte, _SUMS(24)))

    return tally(tally, types.uint64), generate


@intrinsic
def total(_: Any, tally: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.zext(args[0], ir.VectorType(_I64, _SUMS.count))
        return _call(builder, f"vector.reduce.add.v{_SUMS.count}i64", _I64, lanes)

    return types.int64(tally), generate


@intrinsic
def pack(_: Any, source: Any, start: Any, shift: Any, mask: Any, target: Any, place: Any) -> Any:
    """Write the low byte of `source[start + i] >> shift` for each bit i of the mask, side by side.

    It returns the place after them, and may spoil the rest of the next `WORD + 8` bytes.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_vector_at(context, builder, source, args[0], args[1], WORD), align=1)
        values = builder.lshr(values, _spread(builder, args[2], values))
        values, place = builder.trunc(values, _BYTES), args[5]
        for piece, count in _packed(context, builder, values, args[3]):
            at = _vector_at(context, builder, target, args[4], place, piece.type.count)
            builder.store(piece, at, align=1)
            place = builder.add(place, count)
        return place

    return types.int64(source, *[types.int64] * 2, types.uint64, target, types.int64), generate


def _packed(context: Any, builder: Any, values: Any, mask: Any) -> Any:
    """Vectors that start with the kept bytes, and their counts: one, or one for each eight."""
    if not (shuffle := _shuffler()):
        name, kept = "experimental.vector.compress.v64i8", builder.bitcast(mask, _MASK)
        yield _call(builder, name, _BYTES, values, kept, values), builder.ctpop(mask)
        return
    unset = ~np.arange(256)[:, None] >> np.arange(8) & 1
    orders = np.argsort(unset, kind="stable").astype(np.uint8)
    both_halves = np.tile([orders, orders + 8], 2).tobytes()
    table = context.insert_const_bytes(builder.module, both_halves)
    for start in range(0, WORD, 8):
        lanes = ir.VectorType(_I32, 16)([start // 16 * 16 + lane for lane in range(16)])
        piece = builder.shuffle_vector(values, values, lanes)
        own = builder.and_(builder.lshr(mask, _I64(start)), _I64(255))
        entries = builder.bitcast(table, piece.type.as_pointer())
        entry = builder.gep(entries, [builder.add(own, _I64(start // 8 % 2 * 256))])
        order = builder.load(entry, align=1)
        yield _call(builder, shuffle, piece.type, piece, order), builder.ctpop(own)


@intrinsic
def add_to_node(_: Any, counts: Any, node: Any, steps: Any, start: Any, times: Any) -> Any:
    """Add a multiple of `NODE_WIDTH` steps to as many counts. Both must start a cache line."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = _vector_at(context, builder, counts, args[0], args[1], NODE_WIDTH)
        step = _vector_at(context, builder, steps, args[2], args[3], NODE_WIDTH)
        old, added = (builder.load(at, align=_CACHE_LINE) for at in (target, step))
        added = builder.mul(added, _spread(builder, args[4], old))
        builder.store(builder.add(old, added), target, align=_CACHE_LINE)

    return types.void(counts, node, steps, start, counts.dtype), generate
