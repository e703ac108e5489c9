"""A model of PyTorch's CUDA caching allocator, with its default settings and one stream."""

from __future__ import annotations

import bisect
from dataclasses import dataclass, field

MIB = 1 << 20
_ALIGNMENT = 512
_LARGEST_SMALL_BLOCK = MIB
_PAGE = 2 * MIB
_SHARED_SEGMENT = 20 * MIB


@dataclass(order=True)
class Block:
    """A piece of a segment. Blocks sort in the order that best fit tries them."""

    size: int
    address: int
    small: bool = field(compare=False)
    in_use: bool = field(default=False, compare=False)
    before: Block | None = field(default=None, compare=False, repr=False)
    after: Block | None = field(default=None, compare=False, repr=False)


class CachingAllocator:
    """The card never fills, so no segment is given back and `reserved` is its own peak."""

    def __init__(self) -> None:
        self.reserved = 0
        self.allocated = 0
        self._pools: dict[bool, list[Block]] = {True: [], False: []}

    def allocate(self, size: int) -> Block:
        size = _round_up(max(size, 1), _ALIGNMENT)
        small = size <= _LARGEST_SMALL_BLOCK
        pool = self._pools[small]
        best = bisect.bisect_left(pool, size, key=lambda block: block.size)
        block = pool.pop(best) if best < len(pool) else self._new_segment(size, small)
        spare = block.size - size
        if spare > (0 if small else _LARGEST_SMALL_BLOCK):
            rest = Block(spare, block.address + size, small)
            _link(rest, block.after)
            _link(block, rest)
            block.size = size
            bisect.insort(pool, rest)
        block.in_use = True
        self.allocated += block.size
        return block

    def free(self, block: Block) -> None:
        self.allocated -= block.size
        block.in_use = False
        pool = self._pools[block.small]
        if (before := block.before) and not before.in_use:
            del pool[bisect.bisect_left(pool, before)]
            block.address = before.address
            block.size += before.size
            _link(before.before, block)
        if (after := block.after) and not after.in_use:
            del pool[bisect.bisect_left(pool, after)]
            block.size += after.size
            _link(block, after.after)
        bisect.insort(pool, block)

    def _new_segment(self, request: int, small: bool) -> Block:
        size = _SHARED_SEGMENT if not small and request < _SHARED_SEGMENT // 2 else _round_up(request, _PAGE)
        self.reserved += size
        return Block(size, -self.reserved, small)  # the driver tends to hand out falling addresses


def _link(before: Block | None, after: Block | None) -> None:
    if before:
        before.after = after
    if after:
        after.before = before


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
