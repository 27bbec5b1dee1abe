"""Which senders reach which neurons through a block, in far less room than a list of the edges.

Neurons that have the same senders, as those of one token or one window do, share one set of them.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pellucid.arrays import Array, Indices
from pellucid.model.blocks import Block
from pellucid.model.maps import Map, Matrix, Mix, Softmax, Take


class _Reach(NamedTuple):
    sets: Any
    """A sparse [sets, senders] matrix. The first set is empty."""
    chosen: Indices
    """Each cell's set."""


def rectangles(
    block: Block, source: int, cells: Indices, senders: Indices
) -> Iterator[tuple[Indices, Indices]]:
    """Stacks of [count, senders] and [count, receivers], in which each feeds each.

    Cell `cells[i]` of the source belongs to `senders[i]`. No receiver is in two rectangles.
    """
    width = int(cells.max()) + 1
    known = {source: _Reach(_marks(cells, senders, width), np.arange(width) + 1)}
    for index, stage in enumerate(block.stages):
        for term in (term for term in stage if term.source in known):
            reach = known[term.source]
            for one in term.maps:
                reach = _through(one, reach)
            known[~index] = _union(known[~index], reach) if ~index in known else reach
    return _stacks(known[~(len(block.stages) - 1)])


def _marks(sets: Array, members: Array, count: int, width: int | None = None) -> Any:
    """An empty set and then `count` more, with these members."""
    shape = count + 1, width or int(members.max()) + 1
    return sparse.csr_array((np.ones(len(sets), bool), (sets + 1, members)), shape=shape)


def _gathered(reach: _Reach, cells: Indices, hubs: Indices, chosen: Indices) -> _Reach:
    """Each of `cells` feeds its hub, and each new cell draws on its `chosen` hub."""
    feeds = _marks(hubs, reach.chosen[cells], int(chosen.max()) + 1, reach.sets.shape[0])
    return _Reach(feeds @ reach.sets, chosen + 1)


def _through(one: Map, reach: _Reach) -> _Reach:
    cells = np.arange(len(reach.chosen))
    match one:
        case Take():
            chosen = np.zeros(one.target, np.intp)
            chosen[one.places] = reach.chosen[one.columns]
            return _Reach(reach.sets, chosen)
        case Softmax():
            return _gathered(reach, cells, cells // one.size, cells // one.size)
        case Matrix() | Mix():
            stack, rows, inner, columns = one.shape
            if isinstance(one, Matrix) or one.left:
                hubs, axis, count = np.arange(stack * rows).reshape(stack, rows, 1), 2, columns
            else:
                hubs, axis, count = np.arange(stack * columns).reshape(stack, 1, columns), 1, rows
            feeding, fed = (hubs.repeat(times, axis).ravel() for times in (inner, count))
            return _gathered(reach, cells, feeding, fed)
    if wiring := one.wiring():
        return _gathered(reach, wiring[0], wiring[1], np.arange(wiring[2]))
    return reach


def _union(a: _Reach, b: _Reach) -> _Reach:
    count = b.sets.shape[0]
    pairs, chosen = np.unique(np.append(0, a.chosen * count + b.chosen), return_inverse=True)
    return _Reach(a.sets[pairs // count] + b.sets[pairs % count], chosen[1:])


def _stacks(reach: _Reach) -> Iterator[tuple[Indices, Indices]]:
    reach.sets.sort_indices()
    members, starts = reach.sets.indices.astype(np.int32), reach.sets.indptr.tolist()
    receivers, shapes = defaultdict(list), defaultdict(list)
    keys = [members[start:stop].tobytes() for start, stop in pairwise(starts)]
    for neuron, chosen in enumerate(reach.chosen.tolist()):
        receivers[keys[chosen]].append(neuron)
    for key, neurons in receivers.items():
        if key:
            shapes[len(key), len(neurons)].append(key)
    for alike in shapes.values():
        senders = np.frombuffer(b"".join(alike), np.int32).reshape(len(alike), -1)
        yield senders.astype(np.intp), np.array([receivers[key] for key in alike])
