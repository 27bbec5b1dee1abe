"""The pairs in a list of ranks that rise, less those that fall.

A pair is decided by the highest bit in which its ranks differ. So the list is split by its top
bit, keeping its order, and each part by the next. At each split, the sum of the places of the ones
tells how many zeros are before and after them. Each byte of the ranks has a plane of its own, so
that one instruction moves 64 of them, and a plane is dropped when its bits are used up.

Short parts are not worth a turn each. A part that fits the cache is split as a whole by every
remaining bit, as in a wavelet matrix, and so is its reverse. Their pieces lie at the same places,
so the difference of the two sums of places counts only the pairs within a piece.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from pellucid.arrays import Array
from pellucid.methods.cvt.instructions import (
    WORD,
    add_places,
    aligned,
    bit_count,
    having,
    new_tally,
    pack,
    reverse,
    total,
)
from pellucid.methods.jit import borrowing, inlined

_SHORT, _GATHERED, _MOST_BITS = 2048, 1024, 32


class Scratch(NamedTuple):
    planes: Array
    """Each has two halves, between which the parts go to and fro."""
    half: int
    masks: Array
    gathered: Array
    waiting: Array
    """The parts yet to be split: where each starts, its length and its number of bits."""


def new_scratch(rows: int) -> Scratch:
    # Each split leaves a gap. The odd length keeps the halves in different sets of the cache.
    half = (rows + _SHORT + (_MOST_BITS + 4) * WORD | 4095) + 1 + 17 * WORD
    planes = aligned(2 * half * (rows.bit_length() + 7 >> 3), np.uint8)
    masks, gathered = np.empty(half // WORD, np.uint64), aligned(_GATHERED + WORD, np.uint32)
    return Scratch(planes, half, masks, gathered, np.empty((_MOST_BITS, 3), np.int64))


@borrowing
def sum_signs(ranks: Array, order: Array, highest: int, scratch: Scratch) -> int:
    """Of the rows in `order` that are above the floor, whose places end at `highest`.

    The last part is always split first, since writing a part spoils what lies after it.
    """
    bits = start = signs = depth = int64(0)
    while highest >> bits:
        bits += 1
    length, waiting = _gather(ranks, order, bits, scratch), scratch.waiting
    while True:
        if bits and length > _SHORT:
            bits -= 1
            ones, places = _mark(scratch, start, length, bits)
            signs += 2 * places - ones * (length - 1)
            if 0 < ones < length:
                zeros, gap = length - ones, ones - length & WORD - 1
                start = _move(scratch, start, length, bits, zeros + gap)
                waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = start, zeros, bits
                start, length, depth = start + zeros + gap, ones, depth + 1
            continue
        if bits and length > 1:
            twin = start + _SHORT + 2 * WORD
            for plane in _planes(scratch, bits):
                for place in range(0, length, WORD):
                    reverse(scratch.planes, plane + start + place, plane + twin + length - place)
            signs += _sum_places(scratch, start, length, bits)
            signs -= _sum_places(scratch, twin, length, bits)
        if not depth:
            return int(signs)
        depth -= 1
        start, length, bits = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]


@borrowing
def _gather(ranks: Array, order: Array, bits: int, scratch: Scratch) -> int:
    """Fill the planes with half of each rank but 0, and return how many those are."""
    length, gathered = 0, scratch.gathered
    for first in range(0, len(order), _GATHERED):
        rows = order[first : first + _GATHERED]
        for place in range(len(rows)):
            gathered[place] = ranks[rows[place]]
        gathered[len(rows) : len(rows) + WORD] = 0
        for place in range(0, len(rows), WORD):
            mask, shift = having(gathered, place, -1), 1
            for plane in _planes(scratch, bits):
                pack(gathered, place, shift, mask, scratch.planes, plane + length)
                shift += 8
            length += bit_count(mask)
    return length


@borrowing
def _sum_places(scratch: Scratch, start: int, length: int, bits: int) -> int:
    found = 0
    for bit in range(bits - 1, -1, -1):
        ones, places = _mark(scratch, start, length, bit)
        found += places
        if 0 < ones < length:
            start = _move(scratch, start, length, bit, length - ones)
    return found


@inlined
def _planes(scratch: Scratch, bits: int) -> range:
    """Where those start that hold this many bits."""
    return range(0, (bits + 7 >> 3) * 2 * scratch.half, 2 * scratch.half)


@inlined
def _mark(scratch: Scratch, start: int, length: int, bit: int) -> tuple[int, int]:
    """Note which ranks have the bit. Return their number, and the sum of their places."""
    planes, masks, last = scratch.planes, scratch.masks, length - 1 >> 6
    start += (bit >> 3) * 2 * scratch.half
    tally, ones, earlier = new_tally(), 0, 0
    for word in range(last):
        masks[word] = mask = having(planes, start + word * WORD, 1 << (bit & 7))
        tally = add_places(tally, mask)
        ones += bit_count(mask)
        earlier += ones
    inside = ~uint64(0) >> uint64(-length & WORD - 1)
    masks[last] = mask = having(planes, start + last * WORD, 1 << (bit & 7)) & inside
    ones += bit_count(mask)
    return ones, total(add_places(tally, mask)) + WORD * (last * ones - earlier)


@inlined
def _move(scratch: Scratch, start: int, length: int, bits: int, later: int) -> int:
    """Copy the low `bits` to the other half, the marked ranks `later` than the rest. Say where."""
    planes, masks, words = scratch.planes, scratch.masks, length + WORD - 1 >> 6
    target = start + scratch.half if start < scratch.half else start - scratch.half
    for plane in _planes(scratch, bits):
        source, place = plane + start, plane + target
        for word in range(words):
            place = pack(planes, source + word * WORD, 0, ~masks[word], planes, place)
        place = plane + target + later
        for word in range(words):
            place = pack(planes, source + word * WORD, 0, masks[word], planes, place)
    return target
