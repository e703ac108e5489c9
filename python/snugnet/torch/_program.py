"""Runs one translation of a graph, forward and backward, as a node of autograd."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from snugnet import _core
from snugnet.errors import Error
from snugnet.torch._arena import Arena, Tenant
from snugnet.torch._budget import Budget, size
from snugnet.torch._dynamo import ArgumentAt, OutputAt, Translation
from snugnet.torch._network import DATA_TYPES
from snugnet.torch._values import Port
from snugnet.torch._voice import Voice


def _maker(like: Tensor, device: torch.device) -> Callable[[], Tensor]:
    """empty_like takes twenty times as long, for a meta tensor."""
    return functools.partial(torch.empty_strided, tuple(like.shape), like.stride(), dtype=like.dtype, device=device)


class Program:
    def __init__(
        self,
        translation: Translation,
        in_pytorch: Callable[..., Sequence[Any]],
        device: torch.device,
        budget: Budget,
        deterministic: bool,
        voice: Voice,
    ) -> None:
        self._translation = translation
        self._trace = trace = translation.trace
        self._in_pytorch = in_pytorch
        self._device = device
        self._voice = voice
        self._arena = Arena.on(device)
        self._tenant = Tenant(trace, budget, deterministic)
        self._constants = [None if own.is_meta else own.to(device, copy=True) for own in trace.sources]
        self._trained = sorted({port.source for _, port in trace.gradients})
        self._new_outputs = [_maker(output.like, device) for output in trace.outputs]
        self._new_gradients = [
            _maker(torch.empty_like(trace.sources[port.source]), device) for _, port in trace.gradients
        ]
        self._changed = [port.source for name, port in trace.writes if name.isdigit()]  # not running statistics

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        translation = self._translation
        sources = [
            constant if place is None else arguments[place]
            for place, constant in zip(translation.places, self._constants, strict=True)
        ]
        turn = _Turn(self, arguments, sources, self._draw_seed() if self._trace.is_random else 0)
        if self._trained:
            outputs = _Pass.apply(turn, *[sources[source] for source in self._trained])
        else:
            outputs = self.forward(turn)
        for rise, places in translation.counts.items():
            torch._foreach_add_([arguments[place] for place in places], rise)

        def result(own: Any) -> Any:
            if isinstance(own, OutputAt | ArgumentAt):
                return (outputs if isinstance(own, OutputAt) else arguments)[own.index]
            return own.to(self._device, copy=True) if isinstance(own, Tensor) else own

        return [result(own) for own in translation.results]

    def _draw_seed(self) -> int:
        """From the device's own generator, so that torch.manual_seed and saved states decide it."""
        if self._device.type == "cpu":
            return int(torch.randint(1 << 62, (), device="cpu"))
        generator = torch.cuda.default_generators[self._device.index]
        offset = generator.get_offset()
        generator.set_offset(offset + 4)
        return int(generator.initial_seed() * 0x9E3779B97F4A7C15 + offset) % (1 << 64)

    @contextlib.contextmanager
    def _on_device(self) -> Iterator[int]:
        """Gives the caller's stream."""
        with self._arena.lock:
            if self._device.type == "cpu":
                yield 0
            else:
                with torch.cuda.device(self._device):
                    yield torch.cuda.current_stream().cuda_stream

    def _cross(
        self, name: str, inward: bool, ports: Sequence[tuple[str, Port]], tensors: Sequence[Tensor | None], stream: int
    ) -> None:
        """The tensors of a named border are laid out alike in every step."""
        guest, borders = self._tenant.guest, self._tenant.borders
        assert guest
        border = borders.get(name)
        if border is None:
            border = _core.Border()
            for (own, port), tensor in zip(ports, tensors, strict=True):
                strides = [0 if axis is None or tensor is None else tensor.stride(axis) for axis in port.axes]
                dtype = torch.float32 if tensor is None else tensor.dtype
                border.add(guest, own, inward, DATA_TYPES[dtype], port.lengths, strides)
            if name:
                borders[name] = border
        guest.cross(border, [0 if tensor is None else tensor.data_ptr() for tensor in tensors], stream)

    def _start(self, turn: _Turn, sources: Sequence[Tensor], stream: int) -> None:
        trace = self._trace
        guest = self._arena.admit(self._tenant, lambda: [sources[own] for own in self._trained if sources[own].is_leaf])
        self._cross("reads", True, trace.reads, [sources[port.source] for _, port in trace.reads], stream)
        guest.forward(turn.seed, stream)
        self._arena.holder = turn.token

    def forward(self, turn: _Turn) -> tuple[Tensor, ...]:
        trace, tenant, sources = self._trace, self._tenant, turn.sources
        with self._on_device() as stream:
            if excess := self._arena.excess(tenant):
                mend = "the arena shrinks to make room" if tenant.guest is None else "the arena is at its floor already"
                self._voice.warn(
                    f"the rest of the program has outgrown its reserve, and passed the budget by {size(excess)}; "
                    f'{mend}. options={{"reserve": ...}} sets room aside from the start',
                    once_for="reserve",
                )
            self._start(turn, sources, stream)
            assert tenant.plan
            self._voice.tell(tenant.plan, trains=bool(self._trained))
            outputs = [make() for make in self._new_outputs]
            written = [sources[port.source] for _, port in trace.writes]
            for source in self._changed:
                torch.autograd.graph.increment_version(sources[source])
                sources[source] = sources[source].clone()  # for a second run
            ports = [(output.name, output.port) for output in trace.outputs] + trace.writes
            self._cross("outputs", False, ports, outputs + written, stream)
        return tuple(outputs)

    def backward(
        self, turn: _Turn, saved: Callable[[], Sequence[Tensor]], given: Sequence[Tensor | None]
    ) -> list[Tensor | None]:
        trace = self._trace
        with self._on_device() as stream:
            if self._arena.holder is not turn.token:
                sources = saved()  # it throws, as in eager mode, if they were freed or changed
                self._voice.warn(
                    "another pass has used the arena since this forward pass, so it runs again. The gradients are "
                    "right, but it is faster to follow each forward pass with its backward pass",
                    once_for="replay",
                )
                self._start(turn, sources, stream)
            self._arena.holder = None  # the backward pass uses up what the forward pass kept
            wanted = [(own, gradient) for own, gradient in zip(trace.outputs, given, strict=True) if own.trained]
            tensors = [own.contiguous() if own is not None and own.dim() > 4 else own for _, own in wanted]
            self._cross("", True, [(f"{own.name}.grad", own.port) for own, _ in wanted], tensors, stream)
            assert self._tenant.guest
            self._tenant.guest.backward(stream)
            gradients = [make() for make in self._new_gradients]
            self._cross(
                "gradients", False, [(f"{name}.grad", port) for name, port in trace.gradients], gradients, stream
            )

        # As in eager mode, what no used output depends on has no gradient, rather than one of zero.
        all_used = all(gradient is not None for _, gradient in wanted)
        reached = set() if all_used else set().union(*(own.trained for own, gradient in wanted if gradient is not None))
        totals: dict[int, Tensor] = {}
        for (_, port), gradient in zip(trace.gradients, gradients, strict=True):
            if all_used or port in reached:
                totals[port.source] = totals[port.source].add_(gradient) if port.source in totals else gradient
        return [totals.get(source) for source in self._trained]

    def differentiable_backward(
        self, turn: _Turn, sources: Sequence[Tensor], given: Sequence[Tensor | None]
    ) -> list[Tensor | None]:
        """For create_graph=True, PyTorch runs the whole graph again. Running statistics have moved already."""
        cause = "Snugnet cannot run a double backward (create_graph=True) through the model"
        if self._tenant.budget.memory is not None or self._trace.is_random:
            why = "within a budget" if self._tenant.budget.memory is not None else "with the same dropout"
            raise Error(f"{cause}, and PyTorch cannot run it {why}\n  Call the uncompiled model for that part.")
        self._voice.warn(f"{cause}, so PyTorch does", once_for="double backward")
        arguments = [own.clone() if isinstance(own, Tensor) else own for own in turn.arguments]
        copies = [own.clone() for own in sources]
        for place, copy in zip(self._translation.places, copies, strict=True):
            if place is not None:
                arguments[place] = copy
        inputs = [copies[source] for source in self._trained]
        with torch.autocast(self._device.type, turn.autocast_dtype, turn.autocasts):
            results = self._in_pytorch(*arguments)
        pairs = [
            (result, given[own.index])
            for result, own in zip(results, self._translation.results, strict=True)
            if isinstance(own, OutputAt) and given[own.index] is not None
        ]
        outputs, gradients = zip(*pairs, strict=True)
        return list(torch.autograd.grad(outputs, inputs, gradients, create_graph=True, allow_unused=True))

    def has_gradient(self) -> list[bool]:
        return [bool(output.trained) for output in self._trace.outputs]


class _Turn:
    """One call of a program."""

    def __init__(self, program: Program, arguments: Sequence[Any], sources: list[Tensor], seed: int) -> None:
        self.program = program
        self.arguments = list(arguments)
        self.sources = sources
        self.seed = seed
        self.token = object()
        kind = program._device.type
        self.autocasts, self.autocast_dtype = torch.is_autocast_enabled(kind), torch.get_autocast_dtype(kind)

    def forget_sources(self) -> None:
        """Autograd holds them from now on, and lets the images go after the backward pass."""
        self.sources = []
        for place in self.program._translation.places:
            if place is not None:
                self.arguments[place] = None


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, turn: _Turn, *_trained: Tensor) -> tuple[Tensor, ...]:
        outputs = turn.program.forward(turn)
        ctx.turn = turn
        ctx.save_for_backward(*turn.sources)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(
            *[own for own, has in zip(outputs, turn.program.has_gradient(), strict=True) if not has]
        )
        turn.forget_sources()
        return outputs

    @staticmethod
    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        turn: _Turn = ctx.turn
        if torch.is_grad_enabled():
            return (None, *turn.program.differentiable_backward(turn, ctx.saved_tensors, given))
        return (None, *turn.program.backward(turn, lambda: ctx.saved_tensors, given))
