"""A set of ranks that tells, in a few instructions, how many of its members are below a rank.

The leaves are 64-bit words with a bit for each rank. A node above them holds, for each child, how
many members lie in the children before it. A query is thus one lookup a level and a popcount, and
an insertion is one vector addition a level. The root changes with every insertion, so it is
passed around as a value and stays in registers.

The vectors are LLVM's own, which it maps to whatever the CPU has.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, register_model

from pellucid.arrays import Array

_LEAF_BITS, _NODE_BITS, _ROOT_BITS = 6, 5, 4
_NODE_WIDTH, _ROOT_WIDTH = 1 << _NODE_BITS, 1 << _ROOT_BITS
_CACHE_LINE = 64


class Tree(NamedTuple):
    leaves: Array
    counts: Array
    """The nodes of every level between the leaves and the root."""
    levels: tuple[tuple[int, int, int, int], ...]
    """For each level: where it starts in `counts`, the shift from a rank to its node, and the
    shift and mask to its child. Numba compiles for each depth, and unrolls the levels."""
    root_shift: int
    steps: Array
    """Row c is what an insertion into child c adds to a node: 1 for each later child."""
    root_steps: Array


def new_tree(size: int) -> Tree:
    """An empty tree for the ranks from 0 to `size`, inclusive."""
    # The root takes the highest bits however few there are, so that consecutive insertions seldom
    # wait for the same node in memory.
    root_shift = max(size.bit_length() - _ROOT_BITS, _LEAF_BITS)
    levels, total = [], 0
    for child_shift in range(_LEAF_BITS, max(root_shift, _LEAF_BITS + 1), _NODE_BITS):
        node_shift = min(child_shift + _NODE_BITS, root_shift)
        levels.append((total, node_shift, child_shift, (1 << node_shift - child_shift) - 1))
        total += ((size >> node_shift) + 1) * _NODE_WIDTH
    count_type = np.uint16 if root_shift <= 16 else np.uint32
    return Tree(
        np.zeros((size >> _LEAF_BITS) + 1, np.uint64),
        _aligned(np.zeros(total, count_type)),
        tuple(levels),
        root_shift,
        _aligned(1 - np.tri(_NODE_WIDTH, dtype=count_type)),
        _aligned(1 - np.tri(_ROOT_WIDTH, dtype=np.uint32)),
    )


def _aligned(values: Array) -> Array:
    """A flat copy that starts a cache line, so that no node straddles two."""
    spare = np.empty(values.nbytes + _CACHE_LINE, np.uint8)
    copy = spare[-spare.ctypes.data % _CACHE_LINE :][: values.nbytes].view(values.dtype)
    copy[:] = values.ravel()
    return copy


@njit(inline="always")
def clear(tree: Tree) -> Any:
    """Empty the tree, and return its root."""
    tree.leaves[:] = 0
    tree.counts[:] = 0
    return _empty_root()


@njit(inline="always")
def count_below(tree: Tree, root: Any, rank: int) -> int:
    word = tree.leaves[np.uint64(rank >> _LEAF_BITS)]
    count: int = _popcount(word & (_bit(rank) - np.uint64(1))) + _lane(
        root, rank >> tree.root_shift
    )
    for level in tree.levels:
        node, child = _locate(level, rank)
        count += tree.counts[np.uint64(node + child)]
    return count


@njit(inline="always")
def insert(tree: Tree, root: Any, rank: int) -> Any:
    """Add a rank that is not yet a member, and return the new root."""
    tree.leaves[np.uint64(rank >> _LEAF_BITS)] |= _bit(rank)
    for level in tree.levels:
        node, child = _locate(level, rank)
        _add_to_node(tree.counts, node, tree.steps, child * _NODE_WIDTH)
    return _add_to_root(root, tree.root_steps, (rank >> tree.root_shift) * _ROOT_WIDTH)


@njit(inline="always")
def _locate(level: tuple[int, int, int, int], rank: int) -> tuple[int, int]:
    start, node_shift, child_shift, child_mask = level
    return start + (rank >> node_shift) * _NODE_WIDTH, rank >> child_shift & child_mask


@njit(inline="always")
def _bit(rank: int) -> Any:
    return np.uint64(1) << np.uint64(rank & 63)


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
def _popcount(_: Any, word: Any) -> Any:
    return types.int64(word), lambda context, builder, signature, args: builder.ctpop(*args)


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
