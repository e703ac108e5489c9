"""Views, casts, joins, padding and shuffles."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch

from snugnet import _core
from snugnet.torch._network import COPY, Network, largest
from snugnet.torch._rules.table import RULES, rule
from snugnet.torch._values import Value, require


def _view(name: str, _net: Network, x: Value, *arguments: Any, **named: Any) -> Value | list[Value]:
    """PyTorch works out the strides."""
    viewed = getattr(torch.ops.aten, name)(x.layout(), *arguments, **named)
    return x.laid_out_as(viewed) if isinstance(viewed, torch.Tensor) else [x.laid_out_as(part) for part in viewed]


_VIEWS = ("alias", "expand", "permute", "select", "slice", "squeeze", "t", "transpose", "unsqueeze")
for _name in (*_VIEWS, "split", "split_with_sizes", "unbind"):
    RULES[_name] = functools.partial(_view, _name)


@rule("view", "reshape", "_unsafe_view")
def reshape(net: Network, x: Value, shape: Sequence[int]) -> Value:
    require(not isinstance(shape, torch.dtype), "a view as another type")
    return net.reshape(x, torch.empty(x.shape, device="meta").view(shape).shape)


@rule("clone", "contiguous")
def same(_net: Network, x: Value, *, memory_format: object = None) -> Value:
    return x


@rule("to", "_to_copy")
def convert(net: Network, x: Value, *arguments: object, **named: object) -> Value:
    """Of the devices and formats that it may name, a network has just one."""
    for given in (*arguments, *named.values()):
        if isinstance(given, Value):
            return net.cast(x, given.node.fp32)
        if isinstance(given, torch.dtype):
            require(given in (torch.float32, net.precision), f"a cast to {given}")
            return net.cast(x, given == torch.float32)
    return x


RULES["type_as"] = convert
RULES["detach"] = Network.detach
RULES["copy"] = lambda _net, x, source, _non_blocking=False: source.expand(x.shape)


def _joined_runs(values: Sequence[Value], dim: int) -> list[Value]:
    """Neighbouring parts of one tensor become one, as those of a chunk that are put together again."""
    runs = [values[0]]
    for value in values[1:]:
        last = runs[-1]
        step = last.strides[dim]
        if (value.node, value.strides, value.offset) == (
            last.node,
            last.strides,
            last.offset + step * last.shape[dim],
        ) and step:
            shape = tuple(n + value.shape[dim] * (own == dim) for own, n in enumerate(last.shape))
            runs[-1] = Value(last.node, shape, last.strides, last.offset)
        else:
            runs.append(value)
    return runs


@rule("cat")
def cat(net: Network, values: Sequence[Value], dim: int = 0) -> Value:
    dim %= values[0].rank
    values = _joined_runs([value for value in values if value.shape[dim]], dim)
    if len(values) == 1:
        return values[0]
    lengths = [value.shape[dim] for value in values]
    if values[0].rank == 4 and dim == 1:
        nodes = [net.image(value, largest(values).node.fp32) for value in values]
        return Value.image(net.add(_core.Concat(), nodes, nodes[0].dims._replace(channels=sum(lengths))))
    shape = [sum(lengths) if own == dim else length for own, length in enumerate(values[0].shape)]
    corners = [[start * (own == dim) for own in range(len(shape))] for start in itertools.accumulate([0, *lengths])]
    return net.assemble(shape, list(zip(values, corners, strict=False)))


RULES["stack"] = lambda net, values, dim=0: cat(net, [value.unsqueeze(dim) for value in values], dim)


@rule("flip")
def flip(net: Network, x: Value, dims: Sequence[int]) -> Value:
    flipped = {dim % x.rank for dim in dims}
    strides = tuple(-stride if dim in flipped else stride for dim, stride in enumerate(x.strides))
    offset = x.offset + sum((x.shape[dim] - 1) * x.strides[dim] for dim in flipped)
    return net.loop(COPY, [Value(x.node, x.shape, strides, offset)])


@rule("roll")
def roll(net: Network, x: Value, shifts: Sequence[int], dims: Sequence[int] = ()) -> Value:
    require(dims, "it without dimensions")
    for shift, dim in zip(shifts, dims, strict=True):
        cut = -shift % x.shape[dim]
        x = cat(net, [x.narrow(dim, cut, x.shape[dim] - cut), x.narrow(dim, 0, cut)], dim)
    return x


@rule("repeat")
def repeat(net: Network, x: Value, repeats: Sequence[int]) -> Value:
    x = x.expand((*[1] * (len(repeats) - x.rank), *x.shape))
    shape = [n for both in zip(repeats, x.shape, strict=True) for n in both]
    spread = Value(x.node, tuple(shape), tuple(n for stride in x.strides for n in (0, stride)), x.offset)
    return net.reshape(spread, [times * length for times, length in zip(repeats, x.shape, strict=True)])


def _border(net: Network, x: Value, dim: int, width: int, mode: str, at_end: bool) -> Value:
    length = x.shape[dim]
    if mode == "circular":
        return x.narrow(dim, 0 if at_end else length - width, width)
    if mode == "reflect":
        return flip(net, x.narrow(dim, length - 1 - width if at_end else 1, width), [dim])
    return x.narrow(dim, (length - 1) * at_end, 1).expand([width if d == dim else n for d, n in enumerate(x.shape)])


@rule("pad")
def pad(net: Network, x: Value, widths: Sequence[int], mode: str = "constant", fill: float | None = None) -> Value:
    shape, corner = list(x.shape), [0] * x.rank
    for dim, before, after in zip(range(x.rank - 1, -1, -1), widths[::2], widths[1::2], strict=False):
        shape[dim], corner[dim] = shape[dim] + before + after, max(before, 0)
        if min(before, after) < 0:
            require(mode == "constant", f"negative {mode} padding")
            x = x.narrow(dim, max(-before, 0), x.shape[dim] + min(before, 0) + min(after, 0))
        if mode != "constant":
            ends = [
                [_border(net, x, dim, n, mode, at_end)] if n else [] for n, at_end in ((before, False), (after, True))
            ]
            x = cat(net, [*ends[0], x, *ends[1]], dim)
    if tuple(shape) == x.shape:
        return x
    result = net.assemble(shape, [(net.full(fill or 0, shape), [0] * x.rank), (x, corner)])
    if not fill and x.rank == 4 and len(widths) == 4 and min(widths) >= 0 and result == Value.image(result.node):
        result.node.padding_of, result.node.fixed = (x, tuple(widths)), True
    return result


RULES["constant_pad_nd"] = lambda net, x, widths, fill=0: pad(net, x, widths, "constant", fill)


def _shuffle(net: Network, x: Value, split: Sequence[int], order: Sequence[int], shape: Sequence[int]) -> Value:
    require(x.rank == 4, f"it on a tensor of {x.rank} dimensions")
    return net.reshape(net.reshape(x, split).permute(*order), shape)


@rule("channel_shuffle")
def channel_shuffle(net: Network, x: Value, groups: int) -> Value:
    images, channels, *size = x.shape
    return _shuffle(net, x, (images, groups, channels // groups, *size), (0, 2, 1, 3, 4), x.shape)


@rule("pixel_shuffle")
def pixel_shuffle(net: Network, x: Value, factor: int) -> Value:
    images, (channels, height, width) = x.shape[0], x.shape[-3:]
    split = (images, channels // factor**2, factor, factor, height, width)
    return _shuffle(net, x, split, (0, 1, 4, 2, 5, 3), (images, split[1], height * factor, width * factor))


@rule("pixel_unshuffle")
def pixel_unshuffle(net: Network, x: Value, factor: int) -> Value:
    images, (channels, height, width) = x.shape[0], x.shape[-3:]
    split = (images, channels, height // factor, factor, width // factor, factor)
    return _shuffle(net, x, split, (0, 1, 3, 5, 2, 4), (images, channels * factor**2, split[2], split[4]))
