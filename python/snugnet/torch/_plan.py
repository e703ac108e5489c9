"""What a model needs with Snugnet and in eager PyTorch, found without a GPU and without real tensors."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from snugnet import _core
from snugnet.errors import Error, InputError
from snugnet.results import Plan, PyTorchPlan
from snugnet.torch._arena import free_budget, open_device
from snugnet.torch._budget import Budget, Needs, advise, plan_beside
from snugnet.torch._eager import eager_need
from snugnet.torch._network import DATA_TYPES
from snugnet.torch._optimisers import copies_named
from snugnet.torch._plan_text import plan_text
from snugnet.torch._trace import Trace, TraceWriter
from snugnet.torch._tracer import Refusal, Tracer
from snugnet.torch._values import Unsupported

_PRECISIONS = {kind.name: dtype for dtype, kind in DATA_TYPES.items() if dtype.is_floating_point}


def plan(
    model: nn.Module,
    inputs: Tensor | Sequence[Any],
    *,
    card: str | None = None,
    memory: int | str | None = None,
    precision: str = "auto",
    optimizer: str = "adamw",
    reserve: int | str | None = None,
    host_memory: int | str | None = None,
) -> Plan:
    """Snugnet's plan for a training step on `inputs`, with eager PyTorch's need in `.pytorch`.

    Only the tensors' shapes count, so they may be on the meta device. Without a card, a model on the CPU is planned for
    the CPU, and any other for this machine's GPU. A plan that does not fit is a result, not an exception.
    """
    arguments = (inputs,) if isinstance(inputs, Tensor) else tuple(inputs)
    tensors = [own for own in tree_leaves(arguments) if isinstance(own, Tensor)]
    if not tensors or not tensors[0].dim():
        raise InputError("`inputs` has no batch\n  Give the model's input, such as torch.empty(32, 3, 224, 224).")
    on_cpu = card is None and all(own.is_cpu for own in (*tensors, *model.parameters()))
    budget = Budget.of({"memory": memory, "reserve": reserve, "host_memory": host_memory})
    gpu = _core.open_guest_device("card", card, False)
    device = open_device("cpu") if on_cpu else gpu
    name = device.best_precision.name if precision == "auto" else precision
    if name not in _PRECISIONS:
        raise InputError(f"'{precision}' is not a precision\n  Choose auto, fp32, bf16 or fp16.")
    job = _Job(_on_meta(getattr(model, "_orig_mod", model)), arguments, _PRECISIONS[name], optimizer, budget)

    batch = len(tensors[0])
    allowed = free_budget(device, budget.memory) if on_cpu else min(budget.memory or 1 << 62, gpu.capacity_bytes())
    allowed_on_gpu = min(budget.memory or 1 << 62, gpu.capacity_bytes())
    ours = functools.cache(lambda images: job.ours(device, images, allowed, on_cpu))
    theirs = functools.cache(lambda images: job.theirs(gpu, images, allowed_on_gpu))
    result, pytorch = ours(batch), theirs(batch)
    if not on_cpu and (card or memory):
        largest = _largest_batch(lambda images: theirs(images).device_bytes_high, batch, allowed)
        pytorch = dataclasses.replace(pytorch, largest_batch=largest)
        result = dataclasses.replace(
            result, largest_batch=_largest_batch(lambda images: job.floor(device, images), batch, allowed)
        )
    height, width = tensors[0].shape[2:] if tensors[0].dim() == 4 else (1, 1)
    result = dataclasses.replace(result, pytorch=pytorch, batch=batch, subdivisions=1, height=height, width=width)
    return dataclasses.replace(result, _text=plan_text(result))


def _meta_like(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, device="meta", requires_grad=tensor.requires_grad)


def _on_meta(model: nn.Module) -> nn.Module:
    twins: dict[int, Any] = {id(own): nn.Parameter(_meta_like(own), own.requires_grad) for own in model.parameters()}
    return copy.deepcopy(model, twins | {id(own): _meta_like(own) for own in model.buffers()})


@dataclasses.dataclass
class _Job:
    model: nn.Module
    arguments: tuple[Any, ...]
    precision: torch.dtype
    optimizer: str
    budget: Budget

    def _arguments(self, images: int) -> tuple[Any, ...]:
        batch = next(len(own) for own in tree_leaves(self.arguments) if isinstance(own, Tensor))

        def resized(tensor: Tensor) -> Tensor:
            if tensor.shape[:1] != (batch,):
                return _meta_like(tensor)
            last = tensor.dim() == 4 and not tensor.is_contiguous() and tensor.stride(1) == 1
            layout = torch.channels_last if last else torch.contiguous_format
            own = torch.empty((images, *tensor.shape[1:]), dtype=tensor.dtype, device="meta", memory_format=layout)
            return own.requires_grad_(tensor.requires_grad)

        return tuple(tree_map_only(Tensor, resized, self.arguments))

    def _trace(self, arguments: tuple[Any, ...]) -> Trace:
        tracer = Tracer(self.precision, "cpu", takes_gradients=True)
        autocast = (
            torch.autocast("cpu", self.precision) if self.precision != torch.float32 else contextlib.nullcontext()
        )
        try:
            with _naming_modules(self.model, tracer), autocast, tracer.tracing():
                results = self.model(*arguments)
            writer = TraceWriter(tracer.net)
            for result in {id(own): own for own in tree_leaves(results) if isinstance(own, Tensor)}.values():
                if not tracer.is_constant(result):
                    writer.add_output(tracer.value_of(result), result.dtype, range(result.dim()))
            return writer.finish()
        except (Refusal, Unsupported) as refusal:
            raise Error(
                f"Snugnet cannot run {refusal}\n  Replace it, or plan only the part of the model that lacks it."
            ) from None

    def _guest(self, device: _core.GuestDevice, images: int) -> tuple[Trace, _core.Guest, dict[str, int]]:
        """With the parts that lie beside its arena."""
        arguments = self._arguments(images)
        trace = self._trace(arguments)
        guest = _core.Guest(device, trace.network, DATA_TYPES[self.precision], self.budget.host_memory)
        trained = [own for own in self.model.parameters() if own.requires_grad]
        needs = Needs.of(trace, trained, [copies_named(self.optimizer)] * len(trained), self.budget.reserve)
        held = itertools.chain(self.model.parameters(), self.model.buffers(), tree_leaves(arguments))
        beside = {
            "context": guest.overhead_bytes,
            "pytorch": sum(own.nbytes for own in held if isinstance(own, Tensor)),
            "gradients": needs.gradients,
            "reserve": needs.optimiser + needs.passing,
        }
        return trace, guest, beside

    def ours(self, device: _core.GuestDevice, images: int, allowed: int, on_cpu: bool = False) -> Plan:
        trace, guest, beside = self._guest(device, images)
        result = plan_beside(guest, allowed, {} if on_cpu else beside)
        return result if result.fits else dataclasses.replace(result, advice=advise(result, trace))

    def floor(self, device: _core.GuestDevice, images: int) -> int:
        try:
            _, guest, beside = self._guest(device, images)
        except InputError:  # past the limits on a tensor
            return 1 << 62
        return guest.untiled_floor_bytes - guest.overhead_bytes + sum(beside.values())

    def theirs(self, gpu: _core.GuestDevice, images: int, allowed: int) -> PyTorchPlan:
        need = eager_need(
            self.model,
            self._arguments(images),
            autocast=None if self.precision == torch.float32 else self.precision,
            optimizer=self.optimizer,
            context_bytes=gpu.used_bytes(),
        )
        return PyTorchPlan(device_name=gpu.name, fits=need.device_bytes_high <= allowed, **dataclasses.asdict(need))


@contextlib.contextmanager
def _naming_modules(model: nn.Module, tracer: Tracer) -> Iterator[None]:
    names = {module: f"{name or 'the model'} ({type(module).__name__})" for name, module in model.named_modules()}
    outer: list[str] = []

    def enter(module: nn.Module, _arguments: object) -> None:
        outer.append(tracer.net.module)
        tracer.net.module = names[module]

    def leave(*_arguments: object) -> None:
        tracer.net.module = outer.pop()

    with contextlib.ExitStack() as hooks:
        for module in names:
            hooks.enter_context(module.register_forward_pre_hook(enter))
            hooks.enter_context(module.register_forward_hook(leave))
        yield


def _largest_batch(need: Callable[[int], int], known: int, allowed: int) -> int:
    """To within 2 %; 0 if none fits. A need grows almost in a line, so the search interpolates."""
    least = 2  # batch norm may refuse a single image
    needs = {images: need(images) for images in {least, max(known, least + 1)}}
    if needs[least] > allowed:
        return 0
    while True:
        low = max(images for images, own in needs.items() if own <= allowed)
        high = min((images for images in needs if images > low), default=None)
        if high is not None and high <= low + max(low // 50, 1):
            return low
        other = (
            high
            if high is not None and needs[high] < 1 << 62
            else max(own for own in needs if own < low or own == least)
        )
        slope = (needs[other] - needs[low]) / (other - low) if other != low else 0
        guess = low + int((allowed - needs[low]) / slope) if slope > 0 else 16 * low
        guess = max(min(guess, 16 * low), low + max(low // 50, 1))
        if high is not None and guess >= high:
            guess = (low + high) // 2
        needs[guess] = need(guess)
