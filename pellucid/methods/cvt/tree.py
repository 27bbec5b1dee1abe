"""A set of ranks that tells, in a few instructions, how many of its members are below a rank.

The leaves are 64-bit words, and each rank has a bit there: its slot.
 A node above them holds, for each child, how
many members lie in the children before it. A query is thus one lookup a level and a popcount, and
an insertion is one vector addition a level. The root changes with every insertion, so it is
passed around as a value and stays in registers.

The vectors are LLVM's own, which it maps to whatever the CPU has.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, register_jitable, register_model

from pellucid.arrays import Array

_LEAF_BITS, _NODE_BITS, _ROOT_BITS = 6, 5, 4
_NODE_WIDTH, _ROOT_WIDTH = 1 << _NODE_BITS, 1 << _ROOT_BITS
_CACHE_LINE = 64


class Tree(NamedTuple):
    leaves: Array
    levels: tuple[Array, ...]
    """The nodes above the leaves, lowest first. Numba compiles for each depth and unrolls them."""
    spacing: int
    """The distance between the slots of consecutive ranks."""
    steps: Array
    """Row c is what an insertion into child c adds to a node: 1 for each later child."""
    root_steps: Array


def new_tree(size: int) -> Tree:
    """An empty tree for `size` ranks."""
    depth = 1
    while size > (capacity := _ROOT_WIDTH << _shift(depth)):
        depth += 1
    # Ranks are spread over several of the root's children, so that consecutive insertions seldom
    # wait for the same node in memory.
    spacing = max(1, capacity // 2 // max(size, 1))
    slots = size * spacing
    count_type = np.uint16 if _shift(depth) <= 16 else np.uint32
    nodes = [1 + (slots >> _shift(level + 1)) for level in range(depth)]
    return Tree(
        np.zeros(1 + (slots >> _LEAF_BITS), np.uint64),
        tuple(_aligned(np.zeros(count * _NODE_WIDTH, count_type)) for count in nodes),
        spacing,
        _steps(_NODE_WIDTH, count_type),
        _steps(_ROOT_WIDTH, np.uint32),
    )


@cache
def _steps(width: int, dtype: type) -> Array:
    return _aligned(1 - np.tri(width, dtype=dtype))


def _aligned(values: Array) -> Array:
    """A flat copy that starts a cache line, so that no node straddles two."""
    spare = np.empty(values.nbytes + _CACHE_LINE, np.uint8)
    copy = spare[-spare.ctypes.data % _CACHE_LINE :][: values.nbytes].view(values.dtype)
    copy[:] = values.ravel()
    return copy


@register_jitable
def _shift(level: int) -> int:
    """From a slot to the child that holds it, among all the children of a level's nodes."""
    return _LEAF_BITS + level * _NODE_BITS


@register_jitable
def clear(tree: Tree) -> Any:
    """Empty the tree, and return its root."""
    tree.leaves[:] = 0
    for counts in tree.levels:
        counts[:] = 0
    return _empty_root()


@njit(forceinline=True)
def count_below(tree: Tree, root: Any, slot: int) -> int:
    count: int = _bits_below(tree.leaves[slot >> _LEAF_BITS], slot & 63)
    for level in range(len(tree.levels)):
        count += tree.levels[level][slot >> _shift(level)]
    count += _lane(root, slot >> _shift(len(tree.levels)))
    return count


@njit(forceinline=True)
def insert(tree: Tree, root: Any, slot: int) -> Any:
    """Fill an empty slot, and return the new root."""
    tree.leaves[slot >> _LEAF_BITS] |= np.uint64(1) << np.uint64(slot & 63)
    for level in range(len(tree.levels)):
        index = slot >> _shift(level)
        child = index & _NODE_WIDTH - 1
        _add_to_node(tree.levels[level], index - child, tree.steps, child * _NODE_WIDTH)
    return _add_to_root(root, tree.root_steps, (slot >> _shift(len(tree.levels))) * _ROOT_WIDTH)


class _RootType(types.Type):  # type: ignore[misc]
    """Numba's name for a root."""


_ROOT = _RootType("Root")
_ROOT_VECTOR = ir.VectorType(ir.IntType(32), _ROOT_WIDTH)
register_model(_RootType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _ROOT_VECTOR))


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, start: Any, width: int) -> Any:
    """A pointer to `array[start : start + width]` as one vector."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), width)
    return builder.bitcast(first, vector.as_pointer())


@intrinsic
def _bits_below(_: Any, word: Any, bit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        higher = builder.shl(ir.IntType(64)(-1), args[1])
        return builder.ctpop(builder.and_(args[0], builder.not_(higher)))

    return types.int64(word, types.int64), generate


@intrinsic
def _empty_root(_: Any) -> Any:
    return _ROOT(), lambda *_: ir.Constant(_ROOT_VECTOR, None)


@intrinsic
def _lane(_: Any, root: Any, child: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.extract_element(*args), ir.IntType(64))

    return types.int64(root, child), generate


@intrinsic
def _add_to_root(_: Any, root: Any, steps: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        step = _vector_at(context, builder, steps, args[1], args[2], _ROOT_WIDTH)
        return builder.add(args[0], builder.load(step, align=_CACHE_LINE))

    return root(root, steps, start), generate


@intrinsic
def _add_to_node(_: Any, counts: Any, node: Any, steps: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = _vector_at(context, builder, counts, args[0], args[1], _NODE_WIDTH)
        step = _vector_at(context, builder, steps, args[2], args[3], _NODE_WIDTH)
        total = builder.add(*(builder.load(at, align=_CACHE_LINE) for at in (target, step)))
        builder.store(total, target, align=_CACHE_LINE)

    return types.void(counts, node, steps, start), generate
