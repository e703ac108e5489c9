"""Holds a step through Snugnet against float64, with eager PyTorch's own error as the yardstick."""

import contextlib
import copy
import re
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import snugnet

FACTOR = 5
TOLERANCE = 1e-4
DRAWS = 6


def without_randomness(model):
    for module in model.modules():
        for name in ("p", "drop_prob", "drop_rate"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
    return model


def enlivened(model):
    """Many models start with a scale of zero in each block, which would hide every gradient inside it."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.numel() == max(parameter.shape, default=1) and parameter.min() == parameter.max():
                parameter.add_(0.1 + 0.2 * torch.rand_like(parameter))
    return model


@contextlib.contextmanager
def no_fallback():
    with warnings.catch_warnings():
        warnings.simplefilter("error", snugnet.SnugnetWarning)
        yield


def step(model, run, inputs, dtype=None, autocast=None):
    """Every output, gradient and buffer after one step, by name."""
    inputs = tree_map_only(
        torch.Tensor, lambda x: x.detach().to(dtype, copy=True).requires_grad_(x.requires_grad), inputs
    )
    with torch.autocast(inputs[0].device.type, autocast, enabled=autocast is not None):
        outputs = [own for own in tree_leaves(run(*inputs)) if isinstance(own, torch.Tensor)]
    draws = torch.Generator().manual_seed(1)
    terms = [
        (own * torch.randn(own.shape, generator=draws).to(own.device)).sum() for own in outputs if own.requires_grad
    ]
    if terms:
        sum(terms).backward()
    found = {f"output {index}": own.detach() for index, own in enumerate(outputs)}
    found |= {
        f"gradient of input {index}": own.grad for index, own in enumerate(inputs) if isinstance(own, torch.Tensor)
    }
    found |= {f"gradient of {name}": own.grad for name, own in model.named_parameters()}
    return found | dict(model.named_buffers())


def misses(found, eager, exact, tolerance):
    """An error counts against its tensor's norm. Where that is itself rounding, as for a bias before batch norm, it
    counts against the other gradients'."""
    norms = [float(own.norm()) for name, own in exact.items() if own is not None and name.startswith("gradient")]
    least = 1e-3 * torch.tensor(norms).median().item() if norms else 0
    wrong = []
    for name, truth in exact.items():
        if truth is None or found[name] is None:
            wrong += [f"{name} is present on one side only"] * (truth is not found[name])
            continue
        assert found[name].shape == eager[name].shape, name
        # An output has the type that Dynamo expects. Under autocast on a GPU, that is not fp32 after an interpolation.
        assert found[name].dtype == eager[name].dtype or (found[name].is_cuda and found[name].dtype.itemsize == 2), name
        ours, theirs = (float((own[name].to(truth.device, torch.float64) - truth).norm()) for own in (found, eager))
        scale = max(float(truth.double().norm()), least if name.startswith("gradient") else 0, 1e-30)
        if not ours <= max(FACTOR * theirs, tolerance * scale):
            wrong.append(f"{name}: {ours / scale:.1e} against eager's {theirs / scale:.1e}")
    return wrong


def floor_of(model, inputs, autocast=None):
    """On a GPU it follows from all that the process holds, so there the refusal of a smaller budget has to name it."""
    if inputs[0].is_cpu:
        return str(snugnet.torch.plan(model, inputs).floor_bytes)
    try:
        step(model, torch.compile(model, backend="snugnet", mode="1"), inputs, autocast=autocast)
    except snugnet.DoesNotFit as refusal:
        return re.search(r"memory=(\w+)", str(refusal))[1]
    raise AssertionError("a model cannot fit in one byte")


def compare(model, *inputs, autocast=None, also_at_the_floor=False, tolerance=TOLERANCE, exact_on=None):
    """Returns what is further from float64 than allowed. Falling back to PyTorch is an error."""
    twins = [copy.deepcopy(model) for _ in range(2)]
    moved = [own.to(exact_on or own.device) for own in inputs]
    exact = step(twins[0].to(moved[0].device, torch.float64), twins[0], moved, torch.float64)
    eager = step(twins[1], twins[1], inputs, autocast=autocast)
    wrong = []
    for at_the_floor in [False, True][: 1 + also_at_the_floor]:
        ours = copy.deepcopy(model)
        memory = floor_of(ours, inputs, autocast) if at_the_floor else None
        with no_fallback():
            found = step(ours, torch.compile(ours, backend="snugnet", mode=memory), inputs, autocast=autocast)
        wrong += [
            own.replace(":", " at the floor:" if memory else ":") for own in misses(found, eager, exact, tolerance)
        ]
        del found, ours
        if inputs[0].is_cuda:  # there each floor is another, and so another compilation
            torch.compiler.reset()
    return wrong


def compare_on_random_images(model, shape, **options):
    """Among a million ReLUs, often one lies within rounding of its kink, and falls on the other side than in float64.
    That moves the gradients before it by about 1e-3, in eager mode as in ours. A wrong formula would miss on all
    images, so a gradient counts as wrong only if it misses on each of several draws."""
    model = enlivened(without_randomness(model))
    torch.compiler.reset()
    always = None
    for _ in range(DRAWS):
        wrong = compare(model, torch.randn(shape).to(next(model.parameters()).device), **options)
        if not all(own.startswith("gradient") for own in wrong):
            return wrong
        always = {own.partition(":")[0]: own for own in wrong if always is None or own.partition(":")[0] in always}
        if not always:
            break
    return list(always.values())
