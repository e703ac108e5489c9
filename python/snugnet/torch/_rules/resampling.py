"""Pools and interpolation."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from snugnet import _core
from snugnet._core import Method
from snugnet.torch._network import Network
from snugnet.torch._rules.arithmetic import mean
from snugnet.torch._rules.filters import window
from snugnet.torch._rules.shapes import pad
from snugnet.torch._rules.table import RULES, Ints, pair, rule
from snugnet.torch._values import Value, require


def _resampled(net: Network, operation: _core.Operation, x: Value, size: Sequence[int]) -> Value:
    node = net.image(x)
    return Value.image(net.add(operation, [node], node.dims._replace(height=size[0], width=size[1])))


def _slide(x: Value, size: Ints, stride: Ints, padding: Ints, ceil_mode: bool) -> tuple[_core.Window, list[int]]:
    """The window, with the padding that lets a last one overhang, and the size of the output."""
    sides, lengths = [], []
    for inputs, taps, step, before in zip(x.shape[-2:], pair(size), pair(stride or size), pair(padding), strict=True):
        outputs = (inputs + 2 * before - taps + (step - 1) * ceil_mode) // step + 1
        outputs -= (outputs - 1) * step >= inputs + before  # no window starts in the padding
        sides += [before, max((outputs - 1) * step + taps - inputs - before, 0)]
        lengths.append(outputs)
    return window(size, stride or size, tuple(sides)), lengths


@rule("max_pool2d")
def max_pool(
    net: Network,
    x: Value,
    size: Ints,
    stride: Ints = (),
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Value:
    require(pair(dilation) == (1, 1), "it with a dilation")
    require(max(pair(size)) <= 256, "it with a window of more than 256 pixels a side")
    slid, lengths = _slide(x, size, stride, padding, ceil_mode)
    return _resampled(net, _core.MaxPool(slid), x, lengths)


@rule("avg_pool2d")
def average_pool(
    net: Network,
    x: Value,
    size: Ints,
    stride: Ints = (),
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    require(divisor_override is None, "it with a divisor of its own")
    slid, lengths = _slide(x, size, stride, padding, ceil_mode)
    counts_padding = count_include_pad and pair(padding) != (0, 0)
    if counts_padding and ceil_mode:  # the padding counts, but not what overhangs it
        rows, columns = pair(padding)
        x = average_pool(net, pad(net, x, (columns, columns, rows, rows)), size, stride, 0, True)
        return x.narrow(2, 0, lengths[0]).narrow(3, 0, lengths[1])
    return _resampled(net, _core.AveragePool(slid, counts_padding), x, lengths)


@rule("adaptive_avg_pool2d")
def adaptive_average_pool(net: Network, x: Value, size: Ints) -> Value:
    if pair(size) == (1, 1):
        return mean(net, Value.image(net.image(x)), (2, 3), True)
    if pair(size) == x.shape[-2:]:
        return x
    return _resampled(net, _core.Resize(_core.Size(*pair(size)), Method.area, False, 1, 1), x, pair(size))


@rule("adaptive_max_pool2d")
def adaptive_max_pool(net: Network, x: Value, size: Ints) -> tuple[Value, None]:
    """Its second result, the indices, cannot be read."""
    lengths = list(zip(x.shape[-2:], pair(size), strict=True))
    require(all(inputs % outputs == 0 for inputs, outputs in lengths), "it to a size that does not divide the input's")
    return max_pool(net, x, [inputs // outputs for inputs, outputs in lengths]), None


def _interpolate(method: Method, from_edges: bool, net: Network, x: Value, size: Ints | None, *rest: Any) -> Value:
    """`rest` is align_corners unless the method is nearest, and then the factors: as one list, or one by one."""
    aligns = method != Method.nearest and rest[0]
    given = rest if method == Method.nearest else rest[1:]
    factors = given[0] if given and isinstance(given[0], list | tuple) else [*given, None, None][:2]
    inputs = x.shape[-2:]
    outputs = pair(size or [int(length * factor) for length, factor in zip(inputs, factors, strict=True)])
    if inputs in (outputs, (1, 1)):
        return x.expand((*x.shape[:-2], *outputs))
    scales = [
        (old - 1) / max(new - 1, 1) if aligns else 1 / factor if factor else old / new
        for old, new, factor in zip(inputs, outputs, factors, strict=True)
    ]
    times = outputs[0] // inputs[0]
    if method == Method.nearest and times in (2, 4, 8) and scales == [1 / times] * 2:
        return _resampled(net, _core.Upsample(times), x, outputs)
    operation = _core.Resize(_core.Size(*outputs), method, from_edges and not aligns, scales[0], scales[1])
    return _resampled(net, operation, x, outputs)


RULES["upsample_nearest2d"] = functools.partial(_interpolate, Method.nearest, False)
RULES["_upsample_nearest_exact2d"] = functools.partial(_interpolate, Method.nearest, True)
RULES["upsample_bilinear2d"] = functools.partial(_interpolate, Method.linear, True)
RULES["upsample_bicubic2d"] = functools.partial(_interpolate, Method.cubic, True)
