"""A PyTorch tensor, as a strided view of one of a network's."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch

from snugnet import _core

Lengths = tuple[int, ...]
CHANNELS_LAST = (0, 2, 3, 1)


class Unsupported(Exception):
    """Snugnet cannot run something. The text completes "Snugnet cannot run ..."."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise Unsupported(what)


class Dims(NamedTuple):
    """Of a network's tensor, in the order of memory."""

    images: int
    height: int
    width: int
    channels: int

    @staticmethod
    def of(lengths: Sequence[int]) -> Dims:
        """The first length counts the images, and the last the channels."""
        if len(lengths) < 3:
            return Dims(math.prod(lengths[:-1]), 1, 1, math.prod(lengths[-1:]))
        return Dims(lengths[0], math.prod(lengths[1:-2]), lengths[-2], lengths[-1])


@dataclass(frozen=True)
class Port:
    """How one of the caller's tensors crosses: four lengths, and the dimension of that tensor which each walks."""

    source: int
    lengths: Lengths
    axes: tuple[int | None, ...]
    trains: bool = False


@dataclass(eq=False)
class Node:
    make: Callable[[_core.Form], _core.Operation]
    inputs: list[Node]
    dims: Dims
    fp32: bool
    module: str
    parameters: dict[str, Port | Node] = field(default_factory=dict)  # by their names within the node
    port: Port | None = None  # of an Input
    trained: frozenset[Port] = frozenset()  # those that its gradient reaches
    fixed: bool = True  # else `dims` may still be regrouped, since only loops have used it
    convolves: bool = False
    is_random: bool = False
    updates_statistics: bool = False
    padding_of: tuple[Value, Lengths] | None = None  # if it only adds zeros left, right, above and below an image

    @property
    def elements(self) -> int:
        return math.prod(self.dims)


@dataclass(frozen=True)
class Value:
    """Views cost nothing: they change these strides, and a copy is made only once an operation needs another order."""

    node: Node
    shape: Lengths
    strides: Lengths  # 0 where the length is 1
    offset: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "strides", tuple(s * (n > 1) for n, s in zip(self.shape, self.strides, strict=True)))

    @staticmethod
    def whole(node: Node, shape: Sequence[int], order: Sequence[int]) -> Value:
        return Value(node, tuple(shape), dense_strides(shape, order))

    @staticmethod
    def image(node: Node) -> Value:
        images, height, width, channels = node.dims
        return Value.whole(node, (images, channels, height, width), CHANNELS_LAST)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """How many different values it shows."""
        return math.prod(n for n, stride in zip(self.shape, self.strides, strict=True) if stride)

    @property
    def order(self) -> Lengths:
        """Its dimensions from the outermost in memory on. Those that have no place there go as an image's would."""
        usual = usual_order(self.rank)
        placed = iter(sorted((d for d in usual if self.strides[d]), key=lambda d: -abs(self.strides[d])))
        return tuple(next(placed) if self.strides[d] else d for d in usual)

    @property
    def is_whole(self) -> bool:
        return math.prod(self.shape) == self.node.elements and self == Value.whole(self.node, self.shape, self.order)

    def has_channels(self, dim: int) -> bool:
        return self.is_whole and self.shape[dim] == self.node.dims.channels and self.strides[dim] <= 1

    def with_channels(self, node: Node, dim: int) -> Value:
        """The same view of a tensor that has the same pixels, where `dim` walks the channels."""
        old, new = self.node.dims.channels, node.dims.channels
        shape, strides = list(self.shape), [stride // old * new for stride in self.strides]
        shape[dim], strides[dim] = new, 1
        return Value(node, tuple(shape), tuple(strides))

    def layout(self) -> torch.Tensor:
        return torch.empty(self.node.elements, device="meta").as_strided(self.shape, self.strides, self.offset)

    def laid_out_as(self, layout: torch.Tensor) -> Value:
        return Value(self.node, tuple(layout.shape), layout.stride(), int(layout.storage_offset()))

    def expand(self, shape: Sequence[int]) -> Value:
        return replace(self, shape=tuple(shape), strides=(0,) * (len(shape) - self.rank) + self.strides)

    def permute(self, *dims: int) -> Value:
        return replace(self, shape=tuple(self.shape[d] for d in dims), strides=tuple(self.strides[d] for d in dims))

    def unsqueeze(self, dim: int) -> Value:
        return self.laid_out_as(self.layout().unsqueeze(dim))

    def squeeze(self, *dims: int) -> Value:
        return self.permute(*(d for d in range(self.rank) if d not in {dim % self.rank for dim in dims}))

    def narrow(self, dim: int, start: int, length: int) -> Value:
        return self.laid_out_as(self.layout().narrow(dim, start, length))


def usual_order(rank: int) -> Lengths:
    return CHANNELS_LAST if rank == 4 else tuple(range(rank))


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> Lengths:
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim], step = step, step * shape[dim]
    return tuple(strides)


def port_of(source: int, shape: Sequence[int], order: Sequence[int], trains: bool = False) -> Port:
    """For a tensor that the network holds in this order. Of more than four dimensions, the middle ones must be one."""
    last = len(order) - 1
    places = {0: (), 1: (None, None, None, 0), 2: (0, None, None, 1), 3: (0, None, 1, 2)}
    chosen = places.get(len(order), (0, last - 2, last - 1, last)) or (None,) * 4
    axes = tuple(None if place is None else order[place] for place in chosen)
    return Port(source, Dims.of([shape[dim] for dim in order]), axes, trains)
