"""A set of ranks that tells, in a few instructions, how many of its members are below a rank.

The leaves are 64-bit words, in which each rank has a bit: its slot. A node above them holds, for
each child, how many members lie in the children before it. A query is thus one lookup a level and
a popcount, and an insertion is one vector addition a level. The root changes with every insertion,
so it is passed around as a value and stays in registers.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.cvt.instructions import (
    CACHE_LINE,
    NODE_WIDTH,
    ROOT_WIDTH,
    add_to_node,
    add_to_root,
    bits_below,
    empty_root,
    lane,
)
from pellucid.methods.jit import inlined

_LEAF_BITS = 6
_SHIFTS = tuple(range(_LEAF_BITS, 32, NODE_WIDTH.bit_length() - 1))
"""By level: from a slot to the child that holds it, among all the children of the level's nodes."""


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
    while size > (capacity := ROOT_WIDTH << _SHIFTS[depth]):
        depth += 1
    # Ranks are spread over several of the root's children, so that consecutive insertions seldom
    # wait for the same node in memory.
    spacing = max(1, capacity // 2 // max(size, 1))
    slots = size * spacing
    count_type = np.uint16 if _SHIFTS[depth] <= 16 else np.uint32
    nodes = [1 + (slots >> _SHIFTS[level + 1]) for level in range(depth)]
    return Tree(
        np.zeros(1 + (slots >> _LEAF_BITS), np.uint64),
        tuple(aligned(np.zeros(count * NODE_WIDTH, count_type)) for count in nodes),
        spacing,
        _steps(NODE_WIDTH, count_type),
        _steps(ROOT_WIDTH, np.uint32),
    )


@cache
def _steps(width: int, dtype: type) -> Array:
    return aligned(1 - np.tri(width, dtype=dtype))


def aligned(values: Array) -> Array:
    """A flat copy that starts a cache line, so that no node straddles two."""
    spare = np.empty(values.nbytes + CACHE_LINE, np.uint8)
    copy = spare[-spare.ctypes.data % CACHE_LINE :][: values.nbytes].view(values.dtype)
    copy[:] = values.ravel()
    return copy


@inlined
def clear(tree: Tree) -> Any:
    """Empty the tree, and return its root."""
    tree.leaves[:] = 0
    for counts in tree.levels:
        counts[:] = 0
    return empty_root()


@inlined
def count_below(tree: Tree, root: Any, slot: int) -> int:
    count: int = lane(root, slot >> _SHIFTS[len(tree.levels)])
    count += bits_below(tree.leaves[slot >> _LEAF_BITS], slot & 63)
    for level in range(len(tree.levels)):
        count += tree.levels[level][slot >> _SHIFTS[level]]
    return int(count)


@inlined
def insert(tree: Tree, root: Any, slot: int) -> Any:
    """Fill an empty slot, and return the new root."""
    tree.leaves[slot >> _LEAF_BITS] |= np.uint64(1) << np.uint64(slot & 63)
    for level in range(len(tree.levels)):
        index = slot >> _SHIFTS[level]
        child = index & NODE_WIDTH - 1
        add_to_node(tree.levels[level], index - child, tree.steps, child * NODE_WIDTH, 1)
    return add_to_root(root, tree.root_steps, (slot >> _SHIFTS[len(tree.levels)]) * ROOT_WIDTH)
