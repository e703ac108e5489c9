"""Turns the extension's reports into results."""

import dataclasses
import functools
import json
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from snugnet.results import DetectedObject, LikelyClass, Prediction, Result

Report = tuple[str, str]  # what the command prints with --json, and without
AnyResult = TypeVar("AnyResult", bound=Result)

_fields_of = functools.cache(get_type_hints)


def read(kind: type[AnyResult], report: Report) -> AnyResult:
    result: AnyResult = _convert(kind, json.loads(report[0]) | {"_text": report[1].rstrip("\n")})
    return result


def read_prediction(fields: dict[str, Any]) -> Prediction:
    fields["objects"] = [
        DetectedObject(class_id=class_id, name=name, confidence=confidence, box=box)
        for class_id, name, confidence, box in fields["objects"]
    ]
    fields["classes"] = [
        LikelyClass(class_id=class_id, name=name, confidence=confidence)
        for class_id, name, confidence in fields["classes"]
    ]
    fields["_text"] = fields["_text"].rstrip("\n")
    return Prediction(**fields)


def _convert(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:  # with None. A side of a comparison that cannot run the model is a failure in the JSON
        is_absent = value is None or (isinstance(value, dict) and "error" in value)
        return None if is_absent else _convert(parts[0], value)
    if origin is list:
        return [_convert(parts[0], item) for item in value]
    if origin is dict:
        return {key: _convert(parts[1], item) for key, item in value.items()}
    if origin is tuple:
        return tuple(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _convert(hint, value[name]) for name, hint in _fields_of(kind).items() if name in value})
    return Path(value) if kind is Path else value
