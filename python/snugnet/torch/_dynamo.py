"""Reads what Dynamo hands to a backend."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from snugnet.torch._trace import Trace, TraceWriter
from snugnet.torch._tracer import Refusal, Tracer
from snugnet.torch._values import Unsupported, require

_TORCH = Path(torch.__file__).parent


@dataclass
class Translation:
    """A trace, and where its sources and results stand in the graph's arguments and results."""

    trace: Trace
    places: list[int | None]  # each source's among the arguments; none for a constant
    results: list[Any]  # an OutputAt, an ArgumentAt, a constant tensor, or what is no tensor
    counts: dict[int, list[int]]  # by what they rise: the places of counters


@dataclass(frozen=True)
class OutputAt:
    index: int


@dataclass(frozen=True)
class ArgumentAt:
    index: int


def is_number(argument: object, device: torch.device) -> bool:
    """Dynamo passes a float that has changed, such as a momentum, as a tensor."""
    if not isinstance(argument, torch.Tensor) or argument.dim() > 0 or argument.requires_grad:
        return False
    return bool(argument.is_cpu and (argument.dtype == torch.float64 or device.type != "cpu"))


def translate(graph: fx.GraphModule, arguments: Sequence[Any], device: torch.device) -> Translation:
    """For these arguments' shapes, and the present state of autocast and autograd. Throws Refusal."""
    stand_ins = [
        torch.empty_strided(own.shape, own.stride(), dtype=own.dtype, device="meta", requires_grad=own.requires_grad)
        if isinstance(own, torch.Tensor) and not is_number(own, device)
        else own
        for own in arguments
    ]
    examples = [node.meta.get("example_value") for node in graph.graph.nodes]
    dtypes = {own.dtype for own in tree_leaves(examples) if isinstance(own, torch.Tensor)}
    halves = dtypes & {torch.float16, torch.bfloat16}
    tracer = Tracer(next(iter(halves), torch.float32), device.type, torch.is_grad_enabled())
    try:
        require(device.type in ("cpu", "cuda"), f"tensors on {device.type}")
        require(len(halves) < 2, "fp16 and bf16 together")
        ends = [*arguments, *(node.meta.get("example_value") for node in graph.graph.output_node().all_input_nodes)]
        devices = {own.device for own in ends if isinstance(own, torch.Tensor) and not is_number(own, device)}
        require(devices <= {device}, "inputs or outputs on several devices")
        with tracer.tracing():
            results = _Interpreter(graph, tracer).run(*stand_ins)
        return _finish(tracer, stand_ins, results, graph.graph.output_node().args[0])
    except Unsupported as unsupported:
        raise Refusal(tracer.describe(str(unsupported))) from None


def _finish(tracer: Tracer, stand_ins: list[Any], results: Sequence[Any], nodes: Any) -> Translation:
    writer = TraceWriter(tracer.net)
    places = {id(own): place for place, own in enumerate(stand_ins) if isinstance(own, torch.Tensor)}
    placed: list[Any] = []
    outputs = 0
    for result, node in zip(results, nodes, strict=True):
        if id(result) in places:
            placed.append(ArgumentAt(places[id(result)]))
        elif isinstance(result, torch.Tensor) and not tracer.is_constant(result):
            example = node.meta["example_value"]
            strides = [own if isinstance(own, int) else own.node.hint for own in example.stride()]
            order = sorted(range(example.dim()), key=lambda dim: (-strides[dim], result.shape[dim] == 1))
            writer.add_output(tracer.value_of(result), example.dtype, order)
            placed.append(OutputAt(outputs))
            outputs += 1
        else:
            placed.append(result)
    for own in stand_ins:
        if isinstance(own, torch.Tensor) and tracer.was_written(own):
            writer.add_write(tracer.value_of(own), own)
    trace = writer.finish()
    counts: dict[int, list[int]] = {}
    for counter, rise in tracer.counts.items():
        counts.setdefault(rise, []).append(places[counter])
    return Translation(trace, [places.get(id(own)) if own.is_meta else None for own in trace.sources], placed, counts)


class _Interpreter(fx.Interpreter):
    def __init__(self, graph: fx.GraphModule, tracer: Tracer) -> None:
        super().__init__(graph)
        self.extra_traceback = False
        self._tracer = tracer

    def run_node(self, node: fx.Node) -> Any:
        for path, kind in list(node.meta.get("nn_module_stack", {}).values())[-1:]:
            self._tracer.net.module = _module_name(path, kind)
        if "nn_module_stack" not in node.meta:
            self._tracer.net.module = ""
        if isinstance(node.target, torch._ops.HigherOrderOperator) or "autograd_function" in node.name:
            if "checkpoint" not in node.target.__name__:
                require(False, "a custom autograd.Function" if "autograd_function" in node.name else str(node.target))
            (body, *operands), _ = self.fetch_args_kwargs_from_env(node)
            return _Interpreter(body, self._tracer).run(*operands)  # the planner decides what is recomputed
        return super().run_node(node)


def _module_name(path: str, kind: object) -> str:
    """Dynamo's path is an expression, such as L['self']._modules['layer1'][0]."""
    words = [word for word in re.findall(r"\w+", path)[2:] if word != "_modules"]
    return f"{'.'.join(words) or 'the model'} ({getattr(kind, '__name__', kind)})"


@dataclass
class Origin:
    """The call of torch.compile that a graph comes from."""

    context: object | None
    graph_break: str | None  # where, if the graph is only a piece of what was compiled


def origin_of(graph: fx.GraphModule) -> Origin:
    """Call it while the graph is being compiled.

    After a break inside a loop or a submodule, Dynamo compiles each callee as if it were all. Then the model's own code
    stands between torch.compile's wrapper and this call.
    """
    reason = getattr(graph, "compile_subgraph_reason", None)
    where = None
    if reason is not None and reason.graph_break:
        where = "".join(f"{Path(own.filename).name}:{own.lineno}" for own in reason.user_stack[-1:]) or "the model"
    frame, in_dynamo = inspect.currentframe(), True
    while frame is not None:
        file = Path(frame.f_code.co_filename)
        if file == _TORCH / "_dynamo" / "eval_frame.py" and frame.f_code.co_name == "compile_wrapper":
            return Origin(frame.f_locals.get("self"), where)
        if not in_dynamo and (not file.is_relative_to(_TORCH) or file.name == "container.py"):
            where = where or f"{file.name}:{frame.f_code.co_firstlineno}"
        in_dynamo &= not (
            file.name == "convert_frame.py" and type(frame.f_locals.get("self")).__name__ == "CatchErrorsWrapper"
        )
        frame = frame.f_back
    return Origin(None, where)
