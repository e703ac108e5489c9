"""Forecasts the GPU memory of a training step in eager PyTorch, without a GPU.

One step runs on meta tensors, and its allocations are replayed through a model of the caching allocator. Which engines
cuDNN picks cannot be known without the card, and one workspace can change how all later blocks fragment. So the step
is replayed for several draws of engines: the forecast is their median, and the bound starts from the worst.
"""

import math
import random
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch._prims_common import suggest_memory_format
from torch.autograd.graph import _engine_run_backward
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from snugnet.torch._autocast import CudaFunctions
from snugnet.torch._caching_allocator import MIB, Block, CachingAllocator

aten = torch.ops.aten

# Measured on an H100, outside the caching allocator.
_LIBRARY_BYTES = 112 * MIB
_CUBLAS_BYTES = 64 * MIB  # for each thread that multiplies matrices
_CUBLAS_WORKSPACE = 32 * MIB  # likewise, but from the allocator
_FULL_REDUCTION_BUFFER = 132 * MIB  # 1 MiB for each multiprocessor

_MATRIX_PRODUCTS = {aten.addmm, aten.addmv, aten.baddbmm, aten.bmm, aten.mm, aten.mv}
# Copies of the trained weights: those kept as state, and those that the foreach kernels need during the update.
_OPTIMIZER_COPIES = {"adamw": (2, 1), "adam": (2, 1), "sgd": (1, 0), "none": (0, 0)}
_STEPS = 4
_DRAWS = 11
# Room for what no draw covers: autotuned engines, other versions of the libraries, and more of their kernels loaded.
_MARGIN = 0.1
_MARGIN_BYTES = 256 * MIB


@dataclass(frozen=True)
class EagerNeed:
    device_bytes: int  # the whole process, as nvidia-smi shows it
    device_bytes_high: int
    allocated_bytes: int  # torch.cuda.max_memory_allocated()
    parts: dict[str, int]  # of device_bytes, when most is allocated


def eager_need(
    model: nn.Module, inputs: tuple[Any, ...], *, autocast: torch.dtype | None, optimizer: str, context_bytes: int
) -> EagerNeed:
    """What training `model` takes once the allocator is steady. The model and `inputs` are on the meta device."""
    if optimizer not in _OPTIMIZER_COPIES:
        raise ValueError(f"optimizer must be one of {', '.join(_OPTIMIZER_COPIES)}, not {optimizer!r}")
    trace = _trace(model, inputs, autocast)
    likely = [_replay(trace, optimizer, _draw(trace.engines, seed)) for seed in range(_DRAWS)]
    unlikely = [_replay(trace, optimizer, _draw(dict.fromkeys(trace.engines, chance), 0)) for chance in (0, 0.5, 1)]
    reserved, parts = sorted(likely, key=lambda peak: peak.reserved)[_DRAWS // 2]
    worst = max(peak.reserved for peak in likely + unlikely)
    stranded = max(event.size for event in trace.events)  # the largest block may yet miss the cache once more
    allocated = sum(parts.values())
    context = context_bytes + _LIBRARY_BYTES + len(trace.cublas_threads) * _CUBLAS_BYTES
    return EagerNeed(
        device_bytes=reserved + context,
        device_bytes_high=round(worst * (1 + _MARGIN)) + stranded + _MARGIN_BYTES + context,
        allocated_bytes=allocated,
        parts={**parts, "cache": reserved - allocated, "context": context},
    )


@dataclass(eq=False)
class _Allocation:
    size: int
    part: str
    lasting: bool = False  # made in the first step, and kept
    engine: Hashable = None  # made only if cuDNN picks this engine


class _Trace(TorchDispatchMode):  # type: ignore[misc, unused-ignore]
    """Lists each allocation in `events` when it is made, and again when it is freed."""

    def __init__(self, resident: dict[str, Iterable[Tensor]]) -> None:
        super().__init__()
        self.events: list[_Allocation] = []
        self.engines: dict[Hashable, float] = {}  # with the chance that each is picked
        self.trained: list[int] = []  # the sizes of the weights that got a gradient
        self.cublas_threads: set[str] = set()
        self.thread = "forward"
        self._live: dict[int, _Allocation] = {}
        self._watchers: list[weakref.ref[Any]] = []
        self._last_sum: tuple[int, _Allocation | None] | None = None  # where it ends in `events`, and its first term
        for part, tensors in resident.items():
            for tensor in tensors:
                self.record(tensor, part, lasting=True)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kernel = _CUDA_KERNELS.get(func)
        result = kernel(self, *args) if kernel and args[0].is_meta else func(*args, **(kwargs or {}))
        for tensor in result if isinstance(result, tuple | list) else (result,):
            if isinstance(tensor, Tensor):
                self.record(tensor)
        if func in (aten.sum.dim_IntList, aten.mean.dim) and args[0].is_meta:
            self.workspace(_reduction_buffer(args[0], args[1] or range(args[0].dim())))
        elif func.overloadpacket in _MATRIX_PRODUCTS and self.thread not in self.cublas_threads:
            self.cublas_threads.add(self.thread)
            self.events.append(_Allocation(_CUBLAS_WORKSPACE, "workspace", lasting=True))
        elif func is aten.add.Tensor and self.thread == "backward" and result.is_meta:
            self._last_sum = len(self.events), self.allocation_of(args[0])
        return result

    def record(self, tensor: Tensor, part: str = "activations", lasting: bool = False) -> Tensor:
        if tensor.is_meta and (storage := tensor.untyped_storage()).nbytes() and (key := id(storage)) not in self._live:
            self._live[key] = _Allocation(storage.nbytes(), part, lasting)
            self.events.append(self._live[key])
            self._watchers.append(weakref.ref(storage, lambda _: self._release(key)))
        return tensor

    def allocation_of(self, tensor: Tensor) -> _Allocation | None:
        return self._live.get(id(tensor.untyped_storage()))

    def empty(self, like: Tensor, layout: torch.memory_format = torch.contiguous_format) -> Tensor:
        return self.record(torch.empty(like.shape, dtype=like.dtype, device="meta", memory_format=layout))

    def contiguous(self, tensor: Tensor, layout: torch.memory_format = torch.contiguous_format) -> Tensor:
        return tensor if tensor.is_contiguous(memory_format=layout) else self.empty(tensor, layout)

    def workspace(self, size: int, engine: Hashable = None) -> None:
        if size:
            self.events += 2 * [_Allocation(size, "workspace", engine=engine)]

    def stop(self) -> None:
        self._watchers.clear()

    def _release(self, key: int) -> None:
        freed = self._live.pop(key)
        if self._last_sum == (len(self.events), freed) and self.events[-1].size == freed.size:
            # Autograd adds a second gradient into the first if nothing else holds that, but not under a dispatch mode.
            self._live[next(reversed(self._live))] = freed
            self.events.pop()
            self._last_sum = None
        else:
            self.events.append(freed)


def _reduction_buffer(x: Tensor, dims: Iterable[int]) -> int:
    """A long reduction that keeps the innermost dimension is split among blocks, which stage their partial sums."""
    reduced = [dim for dim in dims if x.dim() and x.shape[dim] > 1]
    if math.prod(x.shape[dim] for dim in reduced) < 1024 or any(x.stride(dim) <= 1 for dim in reduced):
        return 0
    # A thread sums 16 values, or up to 256 once the card is full, and stages 128 bytes.
    return int(min(max(128 * x.numel() // 256, _FULL_REDUCTION_BUFFER), 128 * x.numel() // 16))


def _cudnn_workspace(trace: _Trace, direction: str, x: Tensor, weight: Tensor, y: Tensor, groups: int) -> None:
    """Tensor cores read channels-last in vectors of 16 bytes, so most engines copy operands that lie otherwise."""
    vector = 16 // x.element_size()
    channels_first = _convolution_layout(x, weight) == torch.contiguous_format
    copied = [x, weight, y]
    unaligned = [operand for operand in copied if operand.shape[1] % vector]
    # A chance of 0 leaves the workspace to the bound.
    if groups > 1 and weight.shape[1] == 1:  # depthwise kernels read either layout
        copied, chance = [x, y], 0.0
    elif not channels_first and groups > 1:
        chance = 0.25
    elif not channels_first:
        copied, chance = (unaligned, 1.0) if unaligned else (copied, 0.0)
    elif weight.shape[2:] == x.shape[2:]:  # in effect a linear layer
        chance = 0.0
    elif x.shape[2:] == y.shape[2:] and weight.shape[2:].numel() == 1:  # can run as a matrix product, without copies
        chance = 0.5 if direction == "wgrad" else 0.25
    else:  # with as few channels as an image has, only wgrad is sure to gain from tensor cores
        chance = 1.0 if x.shape[1] > 4 or direction == "wgrad" else 0.25
    engine = direction, x.shape[1:], weight.shape, y.shape[1:]
    trace.engines[engine] = chance
    trace.workspace(sum(t.nbytes // t.shape[1] * math.ceil(t.shape[1] / vector) * vector for t in copied), engine)


def _convolution_layout(x: Tensor, weight: Tensor) -> torch.memory_format:
    layout = suggest_memory_format(x)
    return suggest_memory_format(weight) if layout == torch.contiguous_format else layout


def _convolution(trace: _Trace, x: Tensor, weight: Tensor, *options: Any) -> Tensor:
    layout = _convolution_layout(x, weight)
    x, weight = trace.contiguous(x, layout), trace.contiguous(weight, layout)
    y = trace.empty(aten.convolution(x, weight, *options), layout)
    _cudnn_workspace(trace, "fprop", x, weight, y, groups=options[-1])
    return y


def _convolution_backward(trace: _Trace, dy: Tensor, x: Tensor, weight: Tensor, *options: Any) -> tuple[Any, ...]:
    *_, groups, wanted = options
    layout = _convolution_layout(x, weight)
    weight, x, dy = (trace.contiguous(tensor, layout) for tensor in (weight, x, dy))
    dx = dweight = dbias = None
    if wanted[0]:
        dx = trace.empty(x, layout)
        _cudnn_workspace(trace, "dgrad", x, weight, dy, groups)
    if wanted[1]:
        dweight = trace.empty(weight, layout)
        _cudnn_workspace(trace, "wgrad", x, weight, dy, groups)
    if wanted[2]:
        dbias = dy.new_empty(dy.shape[1])
        trace.workspace(_reduction_buffer(dy, (0, *range(2, dy.dim()))))
    return dx, dweight, dbias


def _batch_norm(trace: _Trace, x: Tensor, *_: Any) -> tuple[Tensor, ...]:
    mean, inverse_deviation = (x.new_empty(x.shape[1], dtype=torch.float32) for _ in range(2))
    return trace.empty(x, suggest_memory_format(x)), mean, inverse_deviation


def _batch_norm_backward(trace: _Trace, dy: Tensor, x: Tensor, weight: Tensor | None, *options: Any) -> tuple[Any, ...]:
    layout = suggest_memory_format(x)
    if x.dtype != torch.bfloat16:  # cuDNN, which wants one layout throughout
        dy = trace.contiguous(dy, layout)
    like = x if weight is None else weight
    return trace.empty(x, layout), *(like.new_empty(x.shape[1]) if wanted else None for wanted in options[-1][1:])


def _layer_norm(trace: _Trace, x: Tensor, shape: list[int], *_: Any) -> tuple[Tensor, ...]:
    x = trace.contiguous(x)
    rows = (*x.shape[: -len(shape)], *[1] * len(shape))
    return trace.empty(x), *(x.new_empty(rows, dtype=torch.float32) for _ in range(2))


def _layer_norm_backward(trace: _Trace, dy: Tensor, x: Tensor, shape: list[int], *options: Any) -> tuple[Any, ...]:
    x, dy = trace.contiguous(x), trace.contiguous(dy)
    return trace.empty(x), *(x.new_empty(shape) if wanted else None for wanted in options[-1][1:])


# Operators whose CUDA kernels differ from their meta kernels, in the layout of a result or in what they need meanwhile.
_CUDA_KERNELS: dict[Any, Callable[..., Any]] = {
    aten.convolution.default: _convolution,
    aten.convolution_backward.default: _convolution_backward,
    aten.native_batch_norm.default: _batch_norm,
    aten.native_batch_norm_backward.default: _batch_norm_backward,
    aten.native_layer_norm.default: _layer_norm,
    aten.native_layer_norm_backward.default: _layer_norm_backward,
}


def _trace(model: nn.Module, inputs: tuple[Any, ...], autocast: torch.dtype | None) -> _Trace:
    given = [value for value in tree_leaves(inputs) if isinstance(value, Tensor)]
    trace = _Trace({"weights": (*model.parameters(), *model.buffers()), "inputs": given})
    old_gradients = {leaf: leaf.grad for leaf in (*model.parameters(), *given) if leaf.is_leaf}
    try:
        for leaf in old_gradients:
            leaf.grad = None
        functions = CudaFunctions()
        with torch.enable_grad(), trace, functions, functions.autocast(autocast):
            loss = _loss(model(*inputs))
            functions.clear_cache()
            trace.thread = "backward"
            # Tensor.backward would leave `functions`, which a checkpoint needs when it recomputes.
            seed = torch.ones_like(loss)
            _engine_run_backward((loss,), (seed,), False, False, (), allow_unreachable=True, accumulate_grad=True)
        for weight in model.parameters():
            if weight.grad is not None and (gradient := trace.allocation_of(weight.grad)):
                gradient.part = "gradients"
                trace.trained.append(weight.nbytes)
    finally:
        trace.stop()
        for leaf, old in old_gradients.items():
            leaf.grad = old
    return trace


def _loss(output: Any) -> Tensor:
    scores = [leaf for leaf in tree_leaves(output) if isinstance(leaf, Tensor) and leaf.requires_grad]
    if not scores:
        raise ValueError("no output of the model requires a gradient, so there is nothing to train")
    classifies = isinstance(output, Tensor | dict) and all(score.dim() > 1 for score in scores)
    terms = [_cross_entropy(score) if classifies else score.float().square().mean() for score in scores]
    return sum(terms[1:], terms[0])


def _cross_entropy(scores: Tensor) -> Tensor:
    """In two halves, because autocast widens only the second."""
    labels = scores.new_empty((len(scores), *scores.shape[2:]), dtype=torch.int64)
    return F.nll_loss(scores.log_softmax(1, scores.dtype), labels)


class _Peak(NamedTuple):
    reserved: int
    parts: dict[str, int]


def _draw(chances: dict[Hashable, float], seed: int) -> set[Hashable]:
    generator = random.Random(seed)
    return {engine for engine, chance in chances.items() if generator.random() < chance}


def _replay(trace: _Trace, optimizer: str, engines: set[Hashable]) -> _Peak:
    kept, temporary = _OPTIMIZER_COPIES[optimizer]
    step = [event for event in trace.events if event.engine is None or event.engine in engines]
    step += [_Allocation(size, "optimiser", lasting=True) for size in trace.trained for _ in range(kept)]
    step += 2 * [_Allocation(size, "optimiser") for size in trace.trained for _ in range(temporary)]
    step += [event for event, count in Counter(step).items() if count == 1]  # zero_grad frees what is left
    allocator = CachingAllocator()
    blocks: dict[_Allocation, Block] = {}
    parts: Counter[str] = Counter()
    peak, peak_parts = 0, {}
    for event in _STEPS * step:
        if event not in blocks:
            blocks[event] = allocator.allocate(event.size)
            parts[event.part] += blocks[event].size
            if allocator.allocated > peak:
                peak, peak_parts = allocator.allocated, dict(parts)
        elif not event.lasting:
            parts[event.part] -= blocks[event].size
            allocator.free(blocks.pop(event))
    return _Peak(allocator.reserved, peak_parts)
