"""What an optimiser will take for its parameters."""

from __future__ import annotations

import gc
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from snugnet.errors import InputError


class Copies(NamedTuple):
    """Of each parameter's bytes."""

    state: int
    temporaries: int  # during a step


_BY_NAME = {"adamw": Copies(2, 1), "adam": Copies(2, 1), "sgd": Copies(1, 1), "none": Copies(0, 0)}
_UNKNOWN = _BY_NAME["adam"]


def copies_named(optimizer: str) -> Copies:
    if optimizer not in _BY_NAME:
        raise InputError(f"'{optimizer}' is not an optimiser\n  Choose {', '.join(_BY_NAME)}.")
    return _BY_NAME[optimizer]


def copies_to_come(parameters: Sequence[Tensor]) -> list[Copies]:
    """A backend is never shown the optimiser, but that nearly always exists by the first step, so it is looked for."""
    found = {
        id(parameter): _copies_in(optimiser, group, has_state=bool(optimiser.state.get(parameter)))
        for optimiser in (gc.get_objects() if parameters else ())
        if issubclass(type(optimiser), torch.optim.Optimizer) and hasattr(optimiser, "state")
        for group in optimiser.param_groups
        for parameter in group["params"]
    }
    return [found.get(id(parameter), _UNKNOWN) for parameter in parameters]


def _copies_in(optimiser: torch.optim.Optimizer, group: Mapping[str, Any], has_state: bool) -> Copies:
    state = (
        bool(group["momentum"]) if type(optimiser) is torch.optim.SGD else _UNKNOWN.state + bool(group.get("amsgrad"))
    )
    return Copies(0 if has_state else state, 0 if group.get("fused") else 1)
