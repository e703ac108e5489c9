"""What the user asked for, and how much of it is left for the arena."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from snugnet import _core
from snugnet._reports import read
from snugnet.results import Plan
from snugnet.torch._optimisers import Copies
from snugnet.torch._trace import Trace

MIB = 1 << 20
size = _core.format_bytes

# What PyTorch takes after the first forward pass for the code of its kernels, and for its allocator's rounding.
LIBRARY_BYTES = 32 * MIB
# Cross-entropy over pixels holds three copies of the outputs in fp32 at once, the gradients' included. With the 16-bit
# ones, and what its allocator cannot reuse, PyTorch was measured to take a little less than this many.
_LOSS_COPIES = 3.8


@dataclass(frozen=True)
class Budget:
    memory: int | None = None  # for the whole process on a GPU, and for the arena on the CPU
    reserve: int | None = None  # for the optimiser and the loss
    host_memory: int | None = None  # the most to offload

    @staticmethod
    def of(options: Mapping[str, int | str | None]) -> Budget:
        return Budget(**{name: _core.parse_bytes(str(own)) for name, own in options.items() if own is not None})


@dataclass(frozen=True)
class Needs:
    """What PyTorch has yet to take for a training step, beside the arena."""

    gradients: int = 0
    optimiser: int = 0
    passing: int = 0  # the loss, and the optimiser's temporaries

    @staticmethod
    def of(trace: Trace, trained: Sequence[torch.Tensor], copies: Sequence[Copies], reserve: int | None) -> Needs:
        """`copies` are the optimiser's, for each of the tensors."""
        gradients = sum(tensor.nbytes for tensor in trained if tensor.grad is None)
        if reserve is not None:
            return Needs(gradients, 0, reserve)
        state = sum(tensor.nbytes * own.state for tensor, own in zip(trained, copies, strict=True))
        temporaries = sum(tensor.nbytes * own.temporaries for tensor, own in zip(trained, copies, strict=True))
        loss = int(_LOSS_COPIES * 4 * sum(output.like.numel() for output in trace.outputs))
        return Needs(gradients, state, loss + temporaries + LIBRARY_BYTES)


def plan_beside(guest: _core.Guest, budget: int, beside: dict[str, int]) -> Plan:
    """Plans in what the parts `beside` the arena leave of the budget. They replace those that the guest measured."""
    shift = sum(beside.values()) - guest.overhead_bytes
    report = guest.plan(budget - shift)
    plan = read(Plan, (report, ""))
    parts = json.loads(report)["parts"]
    parts["context"] -= guest.overhead_bytes
    for name, own in beside.items():
        parts[name] = parts.get(name, 0) + own
    figures = (
        "budget_bytes",
        "device_bytes",
        "device_bytes_high",
        "floor_bytes",
        "untiled_floor_bytes",
        "fastest_bytes",
    )
    return dataclasses.replace(plan, parts=parts, **{name: getattr(plan, name) + shift for name in figures})


def advise(plan: Plan, trace: Trace) -> str:
    """Why a plan does not fit, and what would."""
    arena = plan.allocated_bytes
    lines = [f"It needs at least {size(plan.floor_bytes)}."]
    if plan.floor_layer >= 0 and trace.modules[plan.floor_layer]:
        lines[0] += f" The most is in use at {trace.modules[plan.floor_layer]}."
    if plan.advice:
        lines.append(plan.advice)
    if plan.floor_bytes > arena:
        lines.append(
            f"Of that, {size(plan.floor_bytes - arena)} is for PyTorch, the gradients, the optimiser and the loss."
        )
    mends = [f"memory={-(-plan.floor_bytes // MIB)}MiB"]
    lasting = plan.floor_bytes - arena + plan.parts["weights"]
    share = (plan.budget_bytes - lasting) / max(plan.floor_bytes - lasting, 1)
    if share >= 0.01:
        mends.append(f"a batch of about {int(100 * share)} % of this one")
    if trace.precision == torch.float32 and plan.device != "cpu":
        mends.append("autocast")
    if plan.parts.get("reserve", 0) > plan.floor_bytes - plan.budget_bytes:
        mends.append(f"a reserve below {size(plan.parts['reserve'])}, if the optimiser and the loss need less")
    return "\n  ".join([*lines, f"Try {', or '.join(mends)}."])


def summary(plan: Plan) -> str:
    moves = [
        f"{size(own)} {verb}"
        for own, verb in ((plan.recomputed_bytes, "recomputed"), (plan.offloaded_bytes, "offloaded"))
        if own
    ]
    if plan.tile_bytes:
        moves[-1:] = [f"{own} in tiles" for own in moves[-1:]]
    speed = (
        f"about {plan.slowdown:.2f} times the time, with {' and '.join(moves)}"
        if plan.slowdown > 1.005 and moves
        else "full speed"
    )
    return (
        f"{size(plan.device_bytes)} of {size(plan.budget_bytes)} on {plan.device} in {plan.precision}, at {speed}. "
        f"The floor is {size(plan.floor_bytes)}."
    )
