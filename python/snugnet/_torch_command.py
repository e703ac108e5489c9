"""snugnet plan timm:NAME, and torchvision:NAME."""

from __future__ import annotations

import argparse
import dataclasses
import difflib
import importlib
import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from snugnet.errors import Error, InputError
from snugnet.results import Plan

if TYPE_CHECKING:
    from torch import nn

LIBRARIES = ("timm", "torchvision")
_DEFAULT_BATCH = 32


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}\n  See: snugnet plan timm:resnet50 --help")


def main(words: Sequence[str]) -> int:
    """Returns the exit code. `words` follow "plan"."""
    parser = _Parser(prog="snugnet plan", description="What a PyTorch model needs, with Snugnet and in eager mode.")
    parser.add_argument("model", metavar="timm:NAME | torchvision:NAME")
    parser.add_argument("--card", help="one that `snugnet cards` lists (default: this machine's, else an H100)")
    parser.add_argument("--memory", metavar="SIZE")
    parser.add_argument("--reserve", metavar="SIZE", help="for the optimiser and the loss")
    parser.add_argument("--host-memory", metavar="SIZE")
    parser.add_argument("--precision", default="auto", help="auto, fp32, bf16 or fp16")
    parser.add_argument("--optimizer", default="adamw", help="adamw, adam, sgd or none")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=N", help="batch, width, height or classes")
    parser.add_argument("--json", action="store_true")
    try:
        options = vars(parser.parse_args(words))
        del options["json"]
        result = _plan(options.pop("model"), _settings(options.pop("set")), options)
    except Error as error:
        code = 2 if isinstance(error, InputError) else 1
        print(f"error: {error}", file=sys.stderr)
        if "--json" in words:
            print(json.dumps({"error": str(error), "exit_code": code}, indent=2))
        return code
    print(json.dumps(dataclasses.asdict(result, dict_factory=_present), indent=2) if "--json" in words else result)
    return 0 if result.fits else 3


def _present(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value is not None and not name.startswith("_")}


def _settings(given: list[str]) -> dict[str, int]:
    settings = {}
    for setting in given:
        key, _, value = setting.partition("=")
        if key not in ("batch", "width", "height", "classes") or not value.isdecimal() or not 0 < int(value) < 1 << 20:
            raise InputError(
                f"--set {setting!r} is not understood\n  Give batch, width, height or classes, as in batch=64."
            )
        settings[key] = int(value)
    return settings


def _plan(name: str, settings: dict[str, int], options: dict[str, Any]) -> Plan:
    library, _, name = name.partition(":")
    try:
        torch, module = importlib.import_module("torch"), importlib.import_module(library)
    except ImportError as error:
        raise InputError(f"{error.name} is not installed\n  Run: pip install {error.name}") from None
    from snugnet.torch import plan

    model = _create(module, name, settings.get("classes"))
    channels, height, width = getattr(model, "pretrained_cfg", {}).get("input_size", (3, 224, 224))
    shape = (
        settings.get("batch", _DEFAULT_BATCH),
        channels,
        settings.get("height", height),
        settings.get("width", width),
    )
    return plan(model, torch.empty(shape, device="meta"), **options)


def _create(library: Any, name: str, classes: int | None) -> nn.Module:
    """With random weights, so nothing is downloaded."""
    is_timm = library.__name__ == "timm"
    names = library.list_models() if is_timm else library.models.list_models()
    if name.partition(".")[0] not in names:
        near = ", ".join(difflib.get_close_matches(name, names))
        raise InputError(f"{library.__name__} has no model {name!r}" + (f"\n  The nearest: {near}." if near else ""))
    named: dict[str, Any] = {} if classes is None else {"num_classes": classes}
    if is_timm:
        return library.create_model(name.partition(".")[0], **named)
    if name not in library.models.list_models(library.models):
        named["weights_backbone"] = None
    return library.models.get_model(name, **named)
