"""Each operation after a convolution, on a tensor of 8 channels, 9 rows and 10 columns."""

import pytest
import torch
from comparison import TOLERANCE, compare, enlivened
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint


class With(nn.Module):
    """A function of the input and of some modules or parameters."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.names = [f"part{index}" for index in range(len(parts))]
        for name, own in zip(self.names, parts, strict=True):
            setattr(self, name, nn.Parameter(torch.randn(own)) if isinstance(own, tuple) else own)

    def forward(self, x):
        return self.function(x, *[getattr(self, name) for name in self.names])


def last(x):
    return x.permute(0, 2, 3, 1)


def attention(x):
    query, key, value = x.view(len(x), 2, 4, -1).split([1, 1, 2], dim=2)
    return (value @ (query.transpose(-2, -1) @ key * 0.5).softmax(dim=-1).transpose(-2, -1)).reshape(len(x), 4, 9, 10)


def standardised(x, weight, gain):
    flat = F.batch_norm(weight.reshape(1, 6, -1), None, None, gain, training=True, momentum=0.0)
    return F.conv2d(x, flat.reshape_as(weight), gain * 2, padding=1)


def partly_without_gradient(x, conv):
    with torch.no_grad():
        gate = conv(x).sigmoid()
    return gate * conv(x) + x.detach()


def in_fp32(x, conv):
    with torch.autocast(x.device.type, enabled=False):
        return conv(x.to(conv.weight.dtype) * 300).square().mean(1)


def in_place(x):
    y = x.clone()
    y += x.sigmoid()
    return F.relu(y.mul_(3), inplace=True), x


def interpolations():
    for mode in ("nearest", "nearest-exact", "bilinear", "bicubic", "area"):
        yield (
            mode,
            lambda x, mode=mode: [
                F.interpolate(x, mode=mode, **how)
                for how in ({"size": (20, 7)}, {"scale_factor": 2}, {"scale_factor": (1.7, 0.45)}, {"size": 1})
            ],
        )


torch.manual_seed(0)
CASES = {
    "activations": lambda x: [
        function(4 * x)
        for function in (F.relu, F.relu6, F.leaky_relu, F.silu, F.mish, F.gelu, F.hardswish, F.hardsigmoid, F.hardtanh)
    ],
    "rarer activations": lambda x: [
        F.gelu(x, approximate="tanh"),
        F.elu(x),
        F.elu(x, 0.3),
        F.selu(x),
        F.celu(x, 2.0),
        F.softplus(x, 2),
        x.tanh(),
        x.sigmoid(),
    ],
    "prelu": nn.PReLU(8),
    "functions": lambda x: [
        x.exp(),
        (x.abs() + 1).log(),
        x.erf(),
        x**3,
        (x * x + 1).rsqrt(),
        2**x,
        x.clamp(-0.2, 0.3),
        1 - x,
        2 / (x.abs() + 1),
        -x / 3,
    ],
    "broadcasts": With(
        lambda x, a, b, c: [
            x * a + b,
            c - x,
            x / (b * b + 1),
            torch.maximum(x, a),
            torch.minimum(x, c),
            torch.addcmul(x, a, x),
        ],
        (8, 1, 1),
        (10,),
        (3, 1, 9, 1),
    ),
    "gates": lambda x: [x * x.mean((2, 3), keepdim=True).sigmoid(), x * x.mean(1, keepdim=True), x * x.flip(1), x * x],
    "reductions": lambda x: [
        x.sum(),
        x.mean(1),
        x.sum((0, 3)),
        x.var((1, 2)),
        x.std(1, keepdim=True),
        x.amax((2, 3)),
        x.relu().amax(1),
        x.norm(dim=(2, 3)),
        F.normalize(x),
    ],
    "softmax": lambda x: [x.softmax(1), x.softmax(-1), x.flatten(2).log_softmax(2)],
    "attention": attention,
    "fused attention": lambda x: F.scaled_dot_product_attention(*last(x).reshape(3, 3, 30, 8).chunk(3, 1)),
    "products": With(lambda x, a, v: [x @ a, torch.einsum("nchw,ndhw->ncd", x, x), x @ v, v @ a], (10, 70), (10,)),
    "views": lambda x: [
        x[:, 2:5],
        x[1:, :, ::2, 1:-1],
        x[..., 3],
        x.transpose(1, 3),
        x.flatten(1),
        x.view(3, 2, 4, 9, 10).sum(1),
        x.unsqueeze(2).expand(-1, -1, 2, -1, -1),
    ],
    "joins": lambda x: [
        torch.cat([*x.chunk(2, 1), x.relu()], 1),
        torch.cat([x[:, 5:], x[:, :3]], 1),
        torch.cat([x, x.relu()], 2),
        torch.cat([x, x]),
        torch.stack([x, -x], 1),
    ],
    "shuffles": lambda x: [
        F.channel_shuffle(x, 2).relu(),
        F.pixel_shuffle(x, 2),
        F.pixel_unshuffle(x[:, :, :8], 2),
        x.roll((1, -2), (2, 3)),
        x.repeat(1, 2, 1, 2),
    ],
    "padding": lambda x: [
        F.pad(x, (1, 2, 0, 3)),
        F.pad(x, (-1, 2, 1, -2, 1, 1), value=0.5),
        *(F.pad(x, (2, 1, 1, 3), mode) for mode in ("reflect", "replicate", "circular")),
    ],
    "padded convolutions": With(
        lambda x, a, b: [a(F.pad(x, (0, 1, 1, 2))), b(F.pad(x, (0, 1, 0, 1))), a(F.pad(x.mT, (0, 1, 2, 0)).mT)],
        nn.Conv2d(8, 8, 3, 2, groups=8),
        nn.Conv2d(8, 4, 3, 2),
    ),
    "pools": lambda x: [
        F.max_pool2d(x, 3, 2, 1),
        F.max_pool2d(x, 2, ceil_mode=True),
        F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
        F.avg_pool2d(x, 2),
        F.avg_pool2d(x, 3, 1, 1),
        F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        F.avg_pool2d(x, 2, ceil_mode=True),
        F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    ],
    "adaptive pools": lambda x: [
        F.adaptive_avg_pool2d(x, 1),
        F.adaptive_avg_pool2d(x, (4, 7)),
        F.adaptive_avg_pool2d(x, 12),
        F.adaptive_max_pool2d(x, 1),
        F.adaptive_max_pool2d(x, (3, 2)),
    ],
    **dict(interpolations()),
    "aligned corners": lambda x: [
        F.interpolate(x, (13, 4), mode="bilinear", align_corners=True),
        F.interpolate(x, (1, 30), mode="bicubic", align_corners=True),
    ],
    "convolutions": nn.Sequential(
        nn.Conv2d(8, 6, (3, 2), padding="same", dilation=(2, 1), groups=2), nn.Conv2d(6, 5, (1, 3), (2, 1))
    ),
    "one dimension": With(lambda x, conv: conv(x.flatten(2)), nn.Conv1d(8, 3, 5, 2, 2)),
    "transposed": nn.Sequential(
        nn.ConvTranspose2d(8, 5, 2, 2),
        nn.ConvTranspose2d(5, 6, 3, 2, 1, 1, bias=False),
        nn.BatchNorm2d(6),
        nn.ReLU(),
        nn.ConvTranspose2d(6, 6, 4, 2, 1, groups=6),
        nn.ConvTranspose2d(6, 4, 3, 1, 2, groups=2, dilation=2),
    ),
    "linear": With(
        lambda x, a, b, c: [a(x), b(last(x)), c(x.flatten(1))], nn.Linear(10, 3), nn.Linear(8, 5), nn.Linear(720, 7)
    ),
    "computed weights": With(standardised, (6, 8, 3, 3), (6,)),
    "weight norm": With(lambda x, weight: F.conv2d(x, F.normalize(weight)) + F.conv2d(x, weight), (5, 8, 1, 1)),
    "layer scale": With(
        lambda x, linear, gamma: x + linear(last(x)).permute(0, 3, 1, 2) * gamma, nn.Linear(8, 8), (8, 1, 1)
    ),
    "bias before batch norm": nn.Sequential(
        nn.BatchNorm2d(8, momentum=0.3), nn.ReLU(), nn.Conv2d(8, 8, 1), nn.BatchNorm2d(8).eval()
    ),
    "bare batch norms": With(
        lambda x, a, b, c: [a(x), b(x), c(x.flatten(2))],
        nn.BatchNorm2d(8, affine=False),
        nn.BatchNorm2d(8, track_running_stats=False),
        nn.BatchNorm1d(8),
    ),
    "shared modules": With(
        lambda x, conv, norm: norm(conv(norm(conv(x)).tanh())), nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8)
    ),
    "layer norms": With(
        lambda x, a, b, c, d: [a(last(x)), b(x), c(x), d(x)],
        nn.LayerNorm(8),
        nn.LayerNorm(10),
        nn.LayerNorm((9, 10), bias=False),
        nn.RMSNorm(10),
    ),
    "group norms": With(
        lambda x, a, b, c: [F.silu(a(x)), b(x), c(x)],
        nn.GroupNorm(2, 8),
        nn.GroupNorm(1, 8),
        nn.InstanceNorm2d(8, affine=True),
    ),
    "constants": lambda x: x * torch.arange(10, device=x.device)
    + torch.ones_like(x).cumsum(2)
    + torch.tensor([1.0], device=x.device),
    "in place": in_place,
    "no_grad and detach": With(partly_without_gradient, nn.Conv2d(8, 8, 1)),
    "checkpoint": With(lambda x, conv: checkpoint(conv, x, use_reentrant=False).relu(), nn.Conv2d(8, 8, 1)),
    "autocast off": With(in_fp32, nn.Conv2d(8, 8, 1)),
}


@pytest.mark.parametrize("autocast", [None, torch.bfloat16], ids=["fp32", "bf16"])
@pytest.mark.parametrize("name", CASES)
def test_an_operation_is_as_exact_as_in_eager_mode(name, autocast, device):
    case = CASES[name]
    model = nn.Sequential(nn.Conv2d(3, 8, 3), case if isinstance(case, nn.Module) else With(case))
    images = torch.randn(3, 3, 11, 12, device=device, requires_grad=True)
    # Where eager mode promotes an activation to fp32 only because a parameter meets it, ours stays in 16 bits.
    tolerance = torch.finfo(autocast).eps / 2 if autocast else TOLERANCE
    assert compare(enlivened(model).to(device), images, autocast=autocast, tolerance=tolerance, exact_on="cpu") == []


@pytest.mark.parametrize("function", [F.relu, F.relu6, F.hardswish, F.hardsigmoid, F.leaky_relu, torch.abs])
def test_slopes_at_kinks_are_pytorchs(function, device):
    points = torch.tensor([-3.0, 0, 3, 6], device=device, requires_grad=True)
    assert compare(With(function), points) == []
