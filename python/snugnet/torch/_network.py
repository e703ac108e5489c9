"""Gathers the nodes of a network, and brings values into the order and the precision that each needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch

from snugnet import _core
from snugnet.torch._values import (
    CHANNELS_LAST,
    Dims,
    Lengths,
    Node,
    Port,
    Value,
    dense_strides,
    port_of,
    require,
    usual_order,
)

DATA_TYPES = {
    torch.float32: _core.DataType.fp32,
    torch.bfloat16: _core.DataType.bf16,
    torch.float16: _core.DataType.fp16,
    torch.uint8: _core.DataType.uint8,
}
COPY = _core.Formula.line
_MOST_LOOPED_VALUES = 1 << 30
_MOST_AXES = 6
_PASS_NO_GRADIENT = {_core.Formula.detach, _core.Formula.floor, _core.Formula.less, _core.Formula.equal}


def largest(values: Iterable[Value]) -> Value:
    """The one whose order and precision a result takes. So a parameter in fp32 does not widen an activation."""
    return max(values, key=lambda value: (value.size, value.node.fp32))


class Network:
    def __init__(self, precision: torch.dtype) -> None:
        self.precision = precision
        self.nodes: list[Node] = []
        self.sources: list[torch.Tensor] = []  # the caller's tensors as meta tensors, and the constants
        # Of the operation whose turn it is:
        self.module = ""
        self.autocasts = False
        self._inputs: dict[tuple[Port, bool], Node] = {}
        self._copies: dict[tuple[Value, Lengths, bool], Value] = {}
        self._slices: dict[tuple[Node, int, int], Node] = {}
        self._fills: dict[float, Value] = {}

    def add(
        self,
        operation: _core.Operation,
        inputs: Sequence[Node],
        dims: Dims | None = None,
        parameters: dict[str, Port | Node] | None = None,
        **traits: Any,
    ) -> Node:
        for node in inputs:
            node.fixed = True
        own = parameters or {}
        ports = {port for port in own.values() if isinstance(port, Port) and port.trains}
        reads = [*inputs, *(node for node in own.values() if isinstance(node, Node))]
        trained = frozenset(ports).union(*(node.trained for node in reads))
        first = inputs[0]
        return self._append(lambda _: operation, inputs, dims or first.dims, first.fp32, own, trained=trained, **traits)

    def _append(
        self,
        make: Callable[[_core.Form], _core.Operation],
        inputs: Sequence[Node],
        dims: Dims,
        fp32: bool,
        parameters: dict[str, Port | Node] | None = None,
        **traits: Any,
    ) -> Node:
        require(math.prod(dims) > 0, "a tensor with no elements")
        node = Node(make, list(inputs), dims, self.is_fp32(fp32), self.module, parameters or {}, **traits)
        self.nodes.append(node)
        return node

    def is_fp32(self, wanted: bool) -> bool:
        return wanted or self.precision == torch.float32

    # What comes from outside.

    def source(self, tensor: torch.Tensor, trains: bool = False) -> Value:
        require(tensor.dtype in DATA_TYPES, f"a tensor of {tensor.dtype}")
        require(tensor.dim() <= 4 or tensor.is_contiguous(), "an input of five dimensions that is not contiguous")
        self.sources.append(tensor)
        order = usual_order(tensor.dim())
        port = port_of(len(self.sources) - 1, tensor.shape, order, trains)
        return Value.whole(self._input(port, tensor.dtype != self.precision), tensor.shape, order)

    def constant(self, tensor: torch.Tensor) -> Value:
        """Keeps one value of each dimension along which all are the same."""
        shape = tensor.shape
        for dim in range(tensor.dim()):
            if shape[dim] > 1 and torch.equal(tensor, tensor.narrow(dim, 0, 1).expand_as(tensor)):
                tensor = tensor.narrow(dim, 0, 1)
        dtype = tensor.dtype if tensor.dtype == self.precision else torch.float32
        return self.source(tensor.to(dtype, copy=True).contiguous()).expand(shape)

    def full(self, fill: float, shape: Sequence[int] = ()) -> Value:
        if fill not in self._fills:
            self._fills[fill] = self.constant(torch.tensor(float(fill), device="cpu"))
        return self._fills[fill].expand(shape)

    def uniform(self, shape: Sequence[int]) -> Value:
        order = usual_order(len(shape))
        node = self._append(_core.Uniform, [], Dims.of([shape[d] for d in order]), True, fixed=False, is_random=True)
        return Value.whole(node, shape, order)

    def _input(self, port: Port, fp32: bool) -> Node:
        key = (port, self.is_fp32(fp32))
        if key not in self._inputs:
            trained = frozenset([port] if port.trains else [])
            self._inputs[key] = self._append(
                lambda form: _core.Input(form, port.trains), [], Dims(*port.lengths), fp32, port=port, trained=trained
            )
        return self._inputs[key]

    def parameter(self, value: Value) -> Port | Node:
        """For a weight of four dimensions, or a vector. It crosses straight into its place if it is the caller's."""
        stored = value.permute(*CHANNELS_LAST) if value.rank == 4 else value.expand((1, 1, 1, *value.shape))
        if port := value.node.port:
            steps = dense_strides(port.lengths, range(4))
            axes = {(n, step): axis for n, step, axis in zip(port.lengths, steps, port.axes, strict=True)}
            walks = list(zip(stored.shape, stored.strides, strict=True))
            is_fill = value.node.elements == 1 and not port.trains
            if is_fill or (value.is_whole and all(length == 1 or (length, step) in axes for length, step in walks)):
                return Port(port.source, stored.shape, tuple(axes.get(walk) for walk in walks), port.trains)
        return self.image(stored.permute(0, 3, 1, 2))

    # Loops.

    def loop(
        self,
        formula: _core.Formula,
        operands: Sequence[Value],
        first: float = 1,
        second: float = 0,
        *,
        reduce: Sequence[int] = (),
        takes_largest: bool = False,
        order: Sequence[int] | None = None,
        fp32: bool | None = None,
    ) -> Value:
        """The formula of the broadcast operands. Reduced dimensions stay, with a length of 1."""
        shape = tuple(torch.broadcast_shapes(*(operand.shape for operand in operands)))
        operands = [operand.expand(shape) for operand in operands]
        lead = largest(operands)
        kept = [1 if dim in reduce else length for dim, length in enumerate(shape)]
        order = lead.order if order is None else order
        writes = [stride * (length > 1) for stride, length in zip(dense_strides(kept, order), kept, strict=True)]
        reads = [_core.Strides(operand.offset, operand.strides) for operand in operands]
        loop = _core.Loop(_core.Function(formula, first, second), shape, reads, _core.Strides(0, writes), takes_largest)
        passes_gradient = formula not in _PASS_NO_GRADIENT and not takes_largest
        return self._strided([loop], operands, kept, order, lead.node.fp32 if fp32 is None else fp32, passes_gradient)

    def assemble(self, shape: Sequence[int], pieces: Sequence[tuple[Value, Sequence[int]]]) -> Value:
        """Each piece is copied to its corner, over those before it."""
        lead = largest(piece for piece, _ in pieces)
        strides = dense_strides(shape, lead.order)
        loops = [
            _core.Loop(
                _core.Function(COPY, 1, 0),
                piece.shape,
                [_core.Strides(piece.offset, piece.strides)],
                _core.Strides(sum(at * stride for at, stride in zip(corner, strides, strict=True)), strides),
                False,
            )
            for piece, corner in pieces
        ]
        return self._strided(loops, [piece for piece, _ in pieces], shape, lead.order, lead.node.fp32, True)

    def _strided(
        self,
        loops: list[_core.Loop],
        operands: Sequence[Value],
        shape: Sequence[int],
        order: Sequence[int],
        fp32: bool,
        passes_gradient: bool,
    ) -> Value:
        inputs = [operand.node for operand in operands]
        sizes = [math.prod(shape), *(node.elements for node in inputs)]
        require(max(sizes) < _MOST_LOOPED_VALUES, "it on 2^30 values or more")
        require(sum(length > 1 for length in shape) <= _MOST_AXES, f"it on more than {_MOST_AXES} dimensions")
        trained = frozenset[Port]().union(*(node.trained for node in inputs if passes_gradient))
        dims = Dims.of([shape[dim] for dim in order])
        node = self._append(lambda form: _core.Strided(form, loops), inputs, dims, fp32, trained=trained, fixed=False)
        return Value.whole(node, shape, order)

    # The same values, held otherwise.

    def copy(self, value: Value, order: Sequence[int], fp32: bool) -> Value:
        key = (value, tuple(order), self.is_fp32(fp32))
        if key not in self._copies:
            self._copies[key] = self.loop(COPY, [value], order=order, fp32=fp32)
        return self._copies[key]

    def detach(self, value: Value) -> Value:
        if port := value.node.port:
            return replace(value, node=self._input(replace(port, trains=False), value.node.fp32))
        return self.loop(_core.Formula.detach, [value]) if value.node.trained else value

    def cast(self, value: Value, fp32: bool) -> Value:
        if value.node.fp32 == self.is_fp32(fp32):
            return value
        if value.node.port:
            return replace(value, node=self._input(value.node.port, fp32))
        return self.copy(value, value.order, fp32)

    def sliced(self, value: Value) -> Value:
        """A range of channels as a tensor of its own, which is a view in the network too. Else the value itself."""
        node, channels = value.node, value.node.dims.channels
        for dim in range(value.rank):
            count = value.shape[dim]
            across = all(stride % channels == 0 for other, stride in enumerate(value.strides) if other != dim)
            if not (across and value.strides[dim] == 1 and count < channels and value.offset + count <= channels):
                continue
            stand_in = replace(node, dims=node.dims._replace(channels=count))
            if not value.with_channels(stand_in, dim).is_whole:
                continue
            key = (node, value.offset, count)
            if key not in self._slices:
                self._slices[key] = self.add(_core.Slice(channels, value.offset, count), [node], stand_in.dims)
            return value.with_channels(self._slices[key], dim)
        return value

    def whole(self, value: Value) -> Value:
        value = self.sliced(value)
        return value if value.is_whole else self.copy(value, value.order, value.node.fp32)

    def arranged(self, value: Value, order: Sequence[int], dims: Dims, fp32: bool | None = None) -> Value:
        """As all of a tensor with these dims."""
        fp32 = value.node.fp32 if fp32 is None else self.is_fp32(fp32)
        value = self.sliced(self.cast(value, fp32) if value.node.port else value)

        def suits(found: Value) -> bool:
            node = found.node
            in_order = found == Value.whole(node, found.shape, order) and node.elements == math.prod(dims)
            return in_order and node.fp32 == fp32 and (node.dims == dims or not node.fixed)

        if not suits(value):
            copy = self.copy(value, order, fp32)
            value = copy if suits(copy) else self.loop(COPY, [value], order=order, fp32=fp32)
        value.node.dims, value.node.fixed = dims, True
        return value

    def image(self, value: Value, fp32: bool | None = None) -> Node:
        require(value.rank == 4, f"it on a tensor of {value.rank} dimensions")
        return self.arranged(value, CHANNELS_LAST, Dims.of([value.shape[d] for d in CHANNELS_LAST]), fp32).node

    def along(self, value: Value, dim: int, fp32: bool | None = None) -> Value:
        """As all of a tensor whose channels `dim` walks."""
        value, dim = self.sliced(value), dim % value.rank
        order = [*(other for other in value.order if other != dim), dim]
        dims = value.node.dims if value.has_channels(dim) else Dims.of([value.shape[d] for d in order])
        return self.arranged(value, order, dims, fp32)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        if viewed := _view(value, shape):
            return viewed
        # A copy that leaves the result channels last, as a channel shuffle wants it, if there is such a one.
        wanted = torch.empty_strided(shape, dense_strides(shape, usual_order(len(shape))), device="meta")
        staged = _view(value.laid_out_as(wanted), value.shape, wanted)
        copy = self.copy(value, staged.order if staged else range(value.rank), value.node.fp32)
        return copy.laid_out_as(copy.layout().view(shape))


def _view(value: Value, shape: Sequence[int], layout: torch.Tensor | None = None) -> Value | None:
    try:
        return value.laid_out_as((value.layout() if layout is None else layout).view(shape))
    except (RuntimeError, ValueError):
        return None
