"""Gathers a job's arguments for the extension."""

import inspect
import logging
import os
import warnings
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, Literal, TypedDict

from snugnet import _nvidia
from snugnet.errors import InputError, SnugnetWarning


class Options(TypedDict, total=False):
    """The keywords that every job takes. Each is the command's option of the same name; `overrides` is --set."""

    device: str
    precision: Literal["auto", "fp32", "bf16", "fp16"]
    memory: int | str | None
    host_memory: int | str | None
    seed: int | None
    deterministic: bool
    overrides: Mapping[str, object]


def gather(options: Options, **own: Any) -> SimpleNamespace:
    """Also readies the process for the backends, which the job is about to load."""
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{name}'")
    given: dict[str, Any] = {"device": "auto", "precision": "auto", "deterministic": False, "seed": None, "card": None}
    given |= options
    given["overrides"] = [(key, _cfg_value(value)) for key, value in (options.get("overrides") or {}).items()]
    for name in ("memory", "host_memory"):
        given[name] = None if given.get(name) is None else str(given[name])

    prepare_process(given["device"])
    return SimpleNamespace(**(given | own), warn=_warn, note=logging.getLogger("snugnet").info)


def prepare_process(device: str) -> None:
    if device != "cpu":
        _nvidia.preload()
    # By default OpenMP's idle threads spin for milliseconds, on cores that the loader's threads want.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")


def fraction(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f"{name} is a fraction from 0 to 1, not {value}")
    return float(value)


def with_optional_model(**given: Any) -> list[Any]:
    """A job's `model`, its `weights` and maybe more. Where one is missing, it is `model`, which becomes empty."""
    values = [value for value in given.values() if value is not None]
    if len(values) < len(given) - 1:
        raise TypeError(f"missing an argument: give {' and '.join(list(given)[1:])}")
    return values if len(values) == len(given) else ["", *values]


def _cfg_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_cfg_value, value))
    return str(int(value) if isinstance(value, bool) else value)


def _warn(message: str) -> None:
    """Blames the line that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SnugnetWarning, stacklevel=level)
