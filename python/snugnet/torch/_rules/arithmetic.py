"""Activations, arithmetic with broadcasting, reductions, matrix products and random draws."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

from snugnet import _core
from snugnet._core import Curve, Formula
from snugnet.torch._network import Network, largest
from snugnet.torch._rules.table import RULES, Ints, rule
from snugnet.torch._values import Node, Unsupported, Value, require

Operand = Value | float


def _value(net: Network, operand: Operand) -> Value:
    return operand if isinstance(operand, Value) else net.full(operand)


def line(net: Network, x: Value, gain: float, offset: float = 0) -> Value:
    return x if (gain, offset) == (1, 0) else net.loop(Formula.line, [x], gain, offset)


def _activate(curve: Curve, net: Network, x: Value, slope: float = 0.01) -> Value:
    x = net.whole(x)
    return replace(x, node=net.add(_core.Nonlinearity(_core.Activation(curve, slope)), [x.node]))


for _name, _curve in {
    "relu": Curve.relu,
    "leaky_relu": Curve.leaky,
    "sigmoid": Curve.logistic,
    "silu": Curve.swish,
    "mish": Curve.mish,
    "hardswish": Curve.hard_swish,
    "hardsigmoid": Curve.hard_sigmoid,
    "relu6": Curve.relu6,
    "tanh": Curve.tanh,
}.items():
    RULES[_name] = functools.partial(_activate, _curve)


@rule("gelu")
def gelu(net: Network, x: Value, *, approximate: str = "none") -> Value:
    return _activate(Curve.gelu if approximate == "tanh" else Curve.erf_gelu, net, x)


@rule("hardtanh")
def hardtanh(net: Network, x: Value, low: float = -1, high: float = 1) -> Value:
    return _activate(Curve.relu6, net, x) if (low, high) == (0, 6) else clamp(net, x, low, high)


@rule("elu")
def elu(net: Network, x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Value:
    if (alpha, input_scale) == (1, 1):
        return line(net, _activate(Curve.elu, net, x), scale)
    below = _activate(Curve.elu, net, line(net, clamp(net, x, None, 0), input_scale))
    return line(net, add(net, _activate(Curve.relu, net, x), below, alpha=alpha), scale)


@rule("celu")
def celu(net: Network, x: Value, alpha: float = 1) -> Value:
    return elu(net, x, alpha, 1, 1 / alpha)


@rule("prelu")
def prelu(net: Network, x: Value, slope: Value) -> Value:
    slope = net.reshape(slope, (*slope.shape, *[1] * (x.rank - 2)))
    return add(net, _activate(Curve.relu, net, x), multiply(net, clamp(net, x, None, 0), slope))


@rule("softplus")
def softplus(net: Network, x: Value, beta: float = 1, threshold: float = 20) -> Value:
    require(threshold >= 20, "it with a threshold below 20")
    return line(net, _widening(Formula.softplus, net, line(net, x, beta)), 1 / beta)


@rule("clamp", "clip")
def clamp(net: Network, x: Value, low: float | None = None, high: float | None = None) -> Value:
    return net.loop(Formula.clamp, [x], -math.inf if low is None else low, math.inf if high is None else high)


RULES["clamp_min"] = clamp
RULES["clamp_max"] = lambda net, x, high: clamp(net, x, None, high)


def _widening(formula: Formula, net: Network, x: Value, first: float = 1) -> Value:
    """Autocast gives these results in fp32, since they may leave the range of fp16."""
    return net.loop(formula, [x], first, fp32=x.node.fp32 or net.autocasts)


@rule("pow")
def power(net: Network, x: Operand, exponent: Operand) -> Value:
    if not isinstance(x, Value):
        require(x > 0, "a power of a number that is not positive")
        return _widening(Formula.exp, net, line(net, _value(net, exponent), math.log(x)))
    if isinstance(exponent, Value):
        raise Unsupported("it with a tensor for its exponent")
    return _widening(Formula.power, net, x, exponent)


for _name, _exponent in {"sqrt": 0.5, "rsqrt": -0.5, "reciprocal": -1, "square": 2}.items():
    RULES[_name] = functools.partial(power, exponent=_exponent)
RULES["exp"] = functools.partial(_widening, Formula.exp)
RULES["log"] = functools.partial(_widening, Formula.log)
RULES["abs"] = lambda net, x: net.loop(Formula.abs, [x])
RULES["erf"] = lambda net, x: net.loop(Formula.erf, [x])
RULES["floor"] = lambda net, x: net.loop(Formula.floor, [x])
RULES["neg"] = lambda net, x: line(net, x, -1)
RULES["maximum"] = lambda net, a, b: net.loop(Formula.maximum, [a, b])
RULES["minimum"] = lambda net, a, b: line(net, net.loop(Formula.maximum, [line(net, a, -1), line(net, b, -1)]), -1)


def _alike(net: Network, a: Value, b: Value) -> list[Node] | None:
    """Their tensors, if the two can be walked as one."""
    a, b = net.sliced(a), net.sliced(b)
    same = (a.shape, a.strides, a.node.dims, a.node.fp32) == (b.shape, b.strides, b.node.dims, b.node.fp32)
    return [a.node, b.node] if same and a.is_whole and b.is_whole else None


@rule("add")
def add(net: Network, a: Operand, b: Operand, alpha: float = 1) -> Value:
    if not isinstance(b, Value):
        return line(net, _value(net, a), 1, alpha * b)
    if not isinstance(a, Value):
        return line(net, b, alpha, a)
    if alpha == 1 and (terms := _alike(net, a, b)):
        terms.sort(key=net.nodes.index, reverse=True)  # a sum fuses with the convolution of its first term
        return replace(net.sliced(a), node=net.add(_core.Add(), terms))
    return net.loop(Formula.add, [a, b], alpha)


RULES["sub"] = lambda net, a, b, alpha=1: add(net, a, b, -alpha)
RULES["rsub"] = lambda net, a, b, alpha=1: add(net, b, a, -alpha)


@rule("mul")
def multiply(net: Network, a: Operand, b: Operand) -> Value:
    if not isinstance(b, Value):
        return line(net, _value(net, a), b)
    if not isinstance(a, Value):
        return line(net, b, a)
    if factors := _alike(net, a, b):
        return replace(net.sliced(a), node=net.add(_core.Multiply(), factors))
    x, factor = (net.sliced(a), b) if a.size >= b.size else (net.sliced(b), a)
    fits = factor.rank <= x.rank and all(n in (1, m) for n, m in zip(factor.shape[::-1], x.shape[::-1], strict=False))
    factor = factor.expand(x.shape) if fits else factor
    varying = [dim for dim, stride in enumerate(factor.strides) if stride]
    if fits and x.node.convolves and len(varying) == 1 and x.has_channels(varying[0]):
        return _scale_channels(net, x, Value(factor.node, (factor.size,), (factor.strides[varying[0]],), factor.offset))
    if fits and x == Value.image(x.node) and set(varying) <= {0, 1}:
        gate = net.image(factor.narrow(2, 0, 1).narrow(3, 0, 1), x.node.fp32)
        return Value.image(net.add(_core.Multiply(), [gate, x.node], x.node.dims))
    return net.loop(Formula.multiply, [a, b])


def _scale_channels(net: Network, x: Value, scale: Value) -> Value:
    """As a frozen batch norm, which fuses with the convolution before it and the sum after it."""
    zero = net.parameter(net.full(0, scale.shape))
    parameters = {"weight": net.parameter(scale), "bias": zero, "running_mean": zero, "running_var": zero}
    return replace(x, node=net.add(_core.BatchNorm(1, 0, True), [x.node], parameters=parameters))


@rule("div")
def divide(net: Network, a: Operand, b: Operand, *, rounding_mode: str | None = None) -> Value:
    require(rounding_mode is None, "it with a rounding mode")
    if isinstance(a, Value) and not isinstance(b, Value) and b != 0:
        return line(net, a, 1 / b)
    return net.loop(Formula.divide, [_value(net, a), _value(net, b)])


RULES["addcmul"] = lambda net, x, a, b, *, value=1: add(net, x, multiply(net, a, b), value)


def _dims(x: Value, dim: Ints | None) -> list[int]:
    named = [dim] if isinstance(dim, int) else dim or range(x.rank)
    return sorted(own % x.rank for own in named) if x.rank else []


def _count(x: Value, dims: Sequence[int]) -> int:
    return math.prod(x.shape[dim] for dim in dims)


@rule("sum")
def total(net: Network, x: Value, dim: Ints | None = None, keepdim: bool = False, *, dtype: object = None) -> Value:
    result = net.loop(Formula.line, [x], reduce=_dims(x, dim), fp32=True)
    return result if keepdim else result.squeeze(*_dims(x, dim))


@rule("mean")
def mean(net: Network, x: Value, dim: Ints | None = None, keepdim: bool = False, *, dtype: object = None) -> Value:
    dims, x = _dims(x, dim), net.sliced(x)
    if dims == [2, 3] and x == Value.image(x.node) and dtype is None:
        result = Value.image(net.add(_core.GlobalAverage(), [x.node], x.node.dims._replace(height=1, width=1)))
    else:
        result = net.loop(Formula.line, [x], 1 / _count(x, dims), reduce=dims, fp32=True)
    return result if keepdim else result.squeeze(*dims)


def centred_and_variance(net: Network, x: Value, dims: Sequence[int], correction: float = 0) -> tuple[Value, Value]:
    centred = add(net, x, mean(net, x, dims, True, dtype=float), -1)
    gain = 1 / (_count(x, dims) - correction) if _count(x, dims) > correction else math.nan
    return centred, net.loop(Formula.multiply, [centred, centred], gain, reduce=dims, fp32=True)


@rule("var")
def variance(
    net: Network,
    x: Value,
    dim: Ints | None = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Value:
    if isinstance(dim, bool):
        unbiased = dim
        dim = None
    _, result = centred_and_variance(net, x, _dims(x, dim), unbiased if correction is None else correction)
    return result if keepdim else result.squeeze(*_dims(x, dim))


def _root(net: Network, squares: Value) -> Value:
    """At zero it passes no gradient, where a plain root's would be infinite."""
    return power(net, clamp(net, squares, 1e-37), 0.5)


RULES["std"] = lambda net, x, *arguments, **named: _root(net, variance(net, x, *arguments, **named))


@rule("linalg_vector_norm", "norm")
def length(
    net: Network,
    x: Value,
    order: float | None = 2,
    dim: Ints | None = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
) -> Value:
    require(order in (None, 1, 2), f"a norm of order {order}")
    if order == 1:
        return total(net, net.loop(Formula.abs, [x]), dim, keepdim)
    result = _root(net, net.loop(Formula.multiply, [x, x], reduce=_dims(x, dim), fp32=True))
    return result if keepdim else result.squeeze(*_dims(x, dim))


def _peak(net: Network, x: Value, dims: Sequence[int]) -> Value:
    return net.loop(Formula.line, [x], reduce=dims, takes_largest=True)


@rule("amax")
def amax(net: Network, x: Value, dim: Ints = (), keepdim: bool = False) -> Value:
    """The mean of the values that equal the largest, so that they share its gradient."""
    dims = _dims(x, dim)
    wins = net.loop(Formula.equal, [x, _peak(net, x, dims)])
    result = divide(net, net.loop(Formula.multiply, [x, wins], reduce=dims, fp32=True), total(net, wins, dims, True))
    return result if keepdim else result.squeeze(*dims)


@rule("softmax")
def softmax(net: Network, x: Value, dim: int, dtype: object = None) -> Value:
    dims = _dims(x, dim)
    powers = net.loop(Formula.exp, [net.loop(Formula.add, [x, _peak(net, x, dims)], -1, fp32=True)])
    return divide(net, powers, total(net, powers, dims, True))


@rule("log_softmax")
def log_softmax(net: Network, x: Value, dim: int, dtype: object = None) -> Value:
    dims = _dims(x, dim)
    shifted = net.loop(Formula.add, [x, _peak(net, x, dims)], -1, fp32=True)
    return add(net, shifted, net.loop(Formula.log, [total(net, net.loop(Formula.exp, [shifted]), dims, True)]), -1)


@rule("matmul", "bmm", "mm")
def matmul(net: Network, a: Value, b: Value, gain: float = 1) -> Value:
    if a.rank == 1 or b.rank == 1:
        return total(net, net.loop(Formula.multiply, [a.unsqueeze(-1) if b.rank > 1 else a, b]), -min(b.rank, 2))
    rank = max(a.rank, b.rank) + 1
    fp32 = not net.autocasts and largest([a, b]).node.fp32
    factors = [a.unsqueeze(-1), b.unsqueeze(-3)]
    return net.loop(Formula.multiply, factors, gain, reduce=[rank - 2], order=range(rank), fp32=fp32).squeeze(-2)


@rule("scaled_dot_product_attention")
def attention(
    net: Network,
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Value:
    require(not is_causal, "causal attention")
    keys = key.permute(*range(key.rank - 2), -1, -2)
    scores = matmul(net, query, keys, query.shape[-1] ** -0.5 if scale is None else scale)
    shares = softmax(net, add(net, scores, attn_mask) if attn_mask else scores, -1)
    return matmul(net, dropout(net, shares, dropout_p, True), value)


@rule("dropout")
def dropout(net: Network, x: Value, probability: float, train: bool) -> Value:
    if not train or probability == 0:
        return x
    if probability == 1:
        return line(net, x, 0)
    x = net.whole(x)
    return replace(x, node=net.add(_core.Dropout(probability), [x.node], is_random=True))


@rule("bernoulli")
def bernoulli(net: Network, x: Value, p: Operand | None = None, *, generator: None = None) -> Value:
    require(generator is None, "it with a generator of its own")
    return net.loop(Formula.less, [net.uniform(x.shape), x if p is None else _value(net, p)])


@rule("rand", "rand_like")
def uniform(net: Network, like: Value | Sequence[int], *, generator: None = None, **_placing: object) -> Value:
    require(generator is None, "it with a generator of its own")
    return net.uniform(like.shape if isinstance(like, Value) else like)
