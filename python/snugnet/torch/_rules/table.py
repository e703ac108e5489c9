from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Rule = TypeVar("Rule", bound=Callable[..., Any])
Ints = int | Sequence[int]

RULES: dict[str, Callable[..., Any]] = {}


def rule(*names: str) -> Callable[[Rule], Rule]:
    """For all overloads of these operations, and for their forms that work in place."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def pair(lengths: Ints) -> tuple[int, int]:
    return (lengths, lengths) if isinstance(lengths, int) else (lengths[0], lengths[-1])
