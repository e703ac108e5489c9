"""What torch.compile calls."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from snugnet.errors import Error, InputError
from snugnet.torch._budget import Budget
from snugnet.torch._dynamo import is_number, origin_of, translate
from snugnet.torch._program import Program
from snugnet.torch._tracer import Refusal
from snugnet.torch._voice import Voice

_INDUCTORS_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")
_MOST_PROGRAMS = 64


def backend(
    graph: fx.GraphModule,
    _example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    **_unknown: Any,
) -> CompiledGraph:
    """torch.compile(model, backend="snugnet", options={"memory": "2GiB"}), or mode="2GiB"."""
    return CompiledGraph(graph, dict(options or {}) if mode in _INDUCTORS_MODES else {"memory": mode})


class CompiledGraph:
    """Dynamo serves many shapes, and any copy of the model, with one graph. So all is decided at the calls.

    That goes for errors too: Dynamo would wrap one that is raised while it compiles.
    """

    def __init__(self, graph: fx.GraphModule, options: dict[str, Any]) -> None:
        origin = origin_of(graph)
        self._graph = graph
        self._options = options
        self._graph_break = origin.graph_break
        self._voice = Voice.of(origin.context)
        self._programs: dict[object, Program | None] = {}  # none: PyTorch runs it
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        # Dynamo's guards on parameters pass over some of these.
        layouts = [
            (own.shape, own.stride(), own.dtype, own.device, own.requires_grad) if isinstance(own, Tensor) else own
            for own in arguments
        ]
        tensors = [own for own in arguments if isinstance(own, Tensor)]
        device = next((own.device for own in tensors if not own.is_cpu), torch.device("cpu"))
        numbers = [own.item() for own in tensors if not own.dim() and is_number(own, device)]
        deterministic = torch.are_deterministic_algorithms_enabled() or torch.backends.cudnn.deterministic
        key = (
            *layouts,
            *numbers,
            deterministic,
            torch.backends.cudnn.allow_tf32,
            torch.backends.cuda.matmul.allow_tf32,
        )
        with self._lock:
            program = self._programs.get(key, False)
            if program is False:
                if len(self._programs) >= _MOST_PROGRAMS:
                    del self._programs[next(iter(self._programs))]
                program = self._programs[key] = self._prepare(arguments, device, deterministic)
        return program(arguments) if isinstance(program, Program) else self._graph.forward(*arguments)

    def _prepare(self, arguments: Sequence[Any], device: torch.device, deterministic: bool) -> Program | None:
        known = [field.name for field in dataclasses.fields(Budget)]
        for name in self._options.keys() - known:
            raise InputError(f"Snugnet has no option '{name}'\n  It has {', '.join(known)}.")
        budget = Budget.of(self._options)
        if self._graph_break:
            mend = "Compile with fullgraph=True to see its cause and remove it, or compile only the part that has none."
            self._decline(f"a model with a graph break ({self._graph_break})", mend, budget, "graph break")
            return None
        try:
            translation = translate(self._graph, arguments, device)
        except Refusal as refusal:
            self._decline(str(refusal), "Replace it, or compile only the part of the model that lacks it.", budget)
            return None
        if not translation.trace.outputs and not translation.trace.writes:
            return None  # it computes nothing
        return Program(translation, self._graph.forward, device, budget, deterministic, self._voice)

    def _decline(self, what: str, mend: str, budget: Budget, topic: str = "") -> None:
        if budget.memory is not None:
            raise Error(
                f"Snugnet cannot run {what}, so the budget cannot be kept\n  {mend} Without `memory`, PyTorch runs it."
            )
        self._voice.warn(f"Snugnet cannot run {what}, so PyTorch runs the model. {mend}", once_for=topic or what)
