"""Convolutions and linear layers."""

from __future__ import annotations

import torch

from snugnet import _core
from snugnet.torch._network import Network
from snugnet.torch._rules.shapes import pad
from snugnet.torch._rules.table import Ints, pair, rule
from snugnet.torch._values import Dims, Node, Value, require

Sides = tuple[int, ...]  # top, bottom, left, right


def window(size: Ints, stride: Ints = 1, sides: Sides = (0, 0, 0, 0), dilation: Ints = 1) -> _core.Window:
    sizes = [_core.Size(*pair(lengths)) for lengths in (size, stride, dilation)]
    return _core.Window(sizes[0], sizes[1], _core.Padding(*sides), sizes[2])


def _convolve(
    net: Network, operation: _core.Convolution, x: Node, dims: Dims, weight: Value, bias: Value | None
) -> Node:
    parameters = {"weight": net.parameter(weight)} | ({"bias": net.parameter(bias)} if bias else {})
    return net.add(operation, [x], dims, parameters, convolves=True)


def _is_fp32(net: Network, weight: Value) -> bool:
    return not net.autocasts and weight.node.fp32


@rule("conv2d")
def conv2d(
    net: Network,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Value:
    filters, per_group, *size = weight.shape
    reach = [gap * (taps - 1) for gap, taps in zip(pair(dilation), size, strict=True)]
    sides: Sides
    if isinstance(padding, str):
        sides = tuple(side * (padding == "same") for own in reach for side in (own // 2, own - own // 2))
    else:
        sides = tuple(side for side in pair(padding) for _ in range(2))
    # Of the fast kernels, only our own depthwise ones take unequal padding.
    slides = pair(stride) == (1, 1) or (pair(stride), pair(dilation)) == ((2, 2), (1, 1))
    takes_any_padding = per_group == 1 < groups == filters and max(size) <= 7 and slides
    if takes_any_padding and x.node.padding_of and x == Value.image(x.node):
        x, (left, right, top, bottom) = x.node.padding_of
        sides = tuple(a + b for a, b in zip(sides, (top, bottom, left, right), strict=True))
    elif not takes_any_padding and sides[::2] != sides[1::2]:
        x, sides = pad(net, x, (*sides[2:], *sides[:2])), (0, 0, 0, 0)
    node = net.image(x, _is_fp32(net, weight))
    spans = (node.dims.height + sum(sides[:2]), node.dims.width + sum(sides[2:]))
    height, width = ((span - own - 1) // step + 1 for span, own, step in zip(spans, reach, pair(stride), strict=True))
    operation = _core.Convolution(
        filters, window(size, stride, sides, dilation), groups, bool(bias), None, torch.backends.cudnn.allow_tf32
    )
    return Value.image(_convolve(net, operation, node, Dims(node.dims.images, height, width, filters), weight, bias))


@rule("conv1d")
def conv1d(
    net: Network,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Value:
    sides = padding if isinstance(padding, str) else (0, pair(padding)[0])
    steps, gaps = (1, pair(stride)[0]), (1, pair(dilation)[0])
    return conv2d(net, x.unsqueeze(-2), weight.unsqueeze(2), bias, steps, sides, gaps, groups).squeeze(2)


@rule("conv_transpose2d")
def conv_transpose2d(
    net: Network,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Value:
    _, per_group, *size = weight.shape
    node = net.image(x, _is_fp32(net, weight))
    lengths = []
    settings = map(pair, (node.dims[1:3], size, stride, padding, output_padding, dilation))
    for inputs, taps, step, cut, extra, gap in zip(*settings, strict=True):
        require(extra < step, "it with an output padding as large as its stride")
        lengths.append((inputs - 1) * step + (taps - 1) * gap + 1 + extra - 2 * cut)
    operation = _core.Convolution(
        per_group * groups,
        window(size, stride, tuple(side for side in pair(padding) for _ in range(2)), dilation),
        groups,
        bool(bias),
        _core.Size(*pair(output_padding)),
        torch.backends.cudnn.allow_tf32,
    )
    dims = Dims(node.dims.images, lengths[0], lengths[1], per_group * groups)
    return Value.image(_convolve(net, operation, node, dims, weight, bias))


@rule("linear")
def linear(net: Network, x: Value, weight: Value, bias: Value | None = None) -> Value:
    """A 1x1 convolution, in which all but the last dimension count as pixels."""
    require(weight.rank == 2, "it with a vector for its weight")
    x, outputs = net.along(x, -1, _is_fp32(net, weight)), weight.shape[0]
    operation = _core.Convolution(outputs, window(1), 1, bool(bias), None, torch.backends.cuda.matmul.allow_tf32)
    dims = x.node.dims._replace(channels=outputs)
    return x.with_channels(_convolve(net, operation, x.node, dims, weight.unsqueeze(2).unsqueeze(3), bias), -1)
