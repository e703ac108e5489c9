"""Batch, layer, group, instance and RMS norm."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from snugnet import _core
from snugnet.torch._network import Network
from snugnet.torch._rules.arithmetic import add, centred_and_variance, line, multiply, power
from snugnet.torch._rules.table import rule
from snugnet.torch._values import Port, Value, require


@rule("batch_norm")
def batch_norm(
    net: Network,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    running_mean: Value | None,
    running_var: Value | None,
    training: bool,
    momentum: float,
    epsilon: float,
    _cudnn_enabled: bool,
) -> Value:
    x = net.along(x, 1)
    given = {
        "weight": (weight, 1),
        "bias": (bias, 0),
        "running_mean": (running_mean, 0),
        "running_var": (running_var, 1),
    }
    parameters = {name: net.parameter(own or net.full(fill, x.shape[1:2])) for name, (own, fill) in given.items()}
    statistics = [parameters["running_mean"], parameters["running_var"]]
    require(all(isinstance(own, Port) for own in statistics) or not training, "it with computed running statistics")
    operation = _core.BatchNorm(epsilon, momentum, not training)
    node = net.add(operation, [x.node], parameters=parameters, updates_statistics=training and bool(running_mean))
    return replace(x, node=node)


def _inverse_deviation(net: Network, variance: Value, epsilon: float) -> Value:
    return power(net, line(net, variance, 1, epsilon), -0.5)


def _standardise(net: Network, x: Value, dims: Sequence[int], epsilon: float) -> Value:
    centred, variance = centred_and_variance(net, x, dims)
    return multiply(net, centred, _inverse_deviation(net, variance, epsilon))


def _affine(net: Network, x: Value, weight: Value | None, bias: Value | None) -> Value:
    x = multiply(net, x, weight) if weight else x
    return add(net, x, bias) if bias else x


@rule("layer_norm")
def layer_norm(
    net: Network,
    x: Value,
    shape: Sequence[int],
    weight: Value | None = None,
    bias: Value | None = None,
    epsilon: float = 1e-5,
    _cudnn_enabled: bool = True,
) -> Value:
    if len(shape) > 1 or not _core.layer_norm_takes(shape[0]):
        return _affine(net, _standardise(net, x, range(x.rank - len(shape), x.rank), epsilon), weight, bias)
    x = net.along(x, -1)
    parameters = {
        "weight": net.parameter(weight or net.full(1, shape)),
        "bias": net.parameter(bias or net.full(0, shape)),
    }
    return replace(x, node=net.add(_core.LayerNorm(epsilon), [x.node], parameters=parameters))


@rule("rms_norm")
def rms_norm(
    net: Network, x: Value, shape: Sequence[int], weight: Value | None = None, epsilon: float | None = None
) -> Value:
    dims = range(x.rank - len(shape), x.rank)
    squares = net.loop(_core.Formula.multiply, [x, x], 1 / torch.Size(shape).numel(), reduce=dims, fp32=True)
    scale = _inverse_deviation(net, squares, torch.finfo(torch.float32).eps if epsilon is None else epsilon)
    return _affine(net, multiply(net, x, scale), weight, None)


@rule("group_norm")
def group_norm(
    net: Network,
    x: Value,
    groups: int,
    weight: Value | None = None,
    bias: Value | None = None,
    epsilon: float = 1e-5,
    _cudnn_enabled: bool = True,
) -> Value:
    images, channels, *size = x.shape
    grouped = net.reshape(x, (images, groups, channels // groups, *size))
    centred, variance = centred_and_variance(net, grouped, range(2, grouped.rank))
    per_channel = (1, groups, channels // groups, *[1] * len(size))
    weight, bias = (net.reshape(own, per_channel) if own else None for own in (weight, bias))
    scale = _affine(net, _inverse_deviation(net, variance, epsilon), weight, None)
    result = net.reshape(_affine(net, centred, scale, bias), x.shape)
    return Value.image(net.image(result)) if x.rank == 4 else result


@rule("instance_norm")
def instance_norm(
    net: Network,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    running_mean: Value | None,
    running_var: Value | None,
    use_input_stats: bool,
    momentum: float,
    epsilon: float,
    _cudnn_enabled: bool,
) -> Value:
    if not use_input_stats:
        return batch_norm(net, x, weight, bias, running_mean, running_var, False, momentum, epsilon, True)
    require(running_mean is None, "it with running statistics")
    return group_norm(net, x, x.shape[1], weight, bias, epsilon)
