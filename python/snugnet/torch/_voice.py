"""Says each thing once for a compiled model, however many graphs Dynamo makes of it."""

from __future__ import annotations

import sys
import warnings
import weakref
from typing import ClassVar

from snugnet.errors import SnugnetWarning
from snugnet.results import Plan
from snugnet.torch._budget import summary


class Voice:
    _all: ClassVar[weakref.WeakKeyDictionary[object, Voice]] = weakref.WeakKeyDictionary()

    @classmethod
    def of(cls, model: object | None) -> Voice:
        return Voice() if model is None else cls._all.setdefault(model, Voice())

    def __init__(self) -> None:
        self._said: set[str] = set()

    def _is_new(self, topic: str) -> bool:
        is_new = topic not in self._said
        self._said.add(topic)
        return is_new

    def warn(self, message: str, once_for: str) -> None:
        if self._is_new(once_for):
            warnings.warn(message, SnugnetWarning, stacklevel=2)

    def tell(self, plan: Plan, trains: bool) -> None:
        """The first plan, and the first for training."""
        if self._is_new("plan") | (trains and self._is_new("training")):
            print(f"Snugnet: {summary(plan)}", file=sys.stderr)
