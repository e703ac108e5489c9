"""Runs a model on stand-ins for its tensors, and turns each operation that it meets into nodes of a network."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from snugnet.torch._network import Network
from snugnet.torch._rules import RULES
from snugnet.torch._values import Unsupported, Value, require

_NEED_ONLY_A_SHAPE = {
    "new_empty",
    "new_zeros",
    "new_ones",
    "new_full",
    "empty_like",
    "zeros_like",
    "ones_like",
    "full_like",
}


class Refusal(Exception):
    """Names what Snugnet cannot run, and where it is."""


@dataclass
class _Binding:
    tensor: torch.Tensor  # held, so that its id stays its own
    value: Value | None  # none for a result that cannot be read
    writes: int  # to its storage, when it was bound


class Tracer(TorchDispatchMode):
    """A stand-in is a meta tensor. A real one is a constant: what follows from constants alone is worked out at once.

    Under inference mode it sees operations whole, such as linear and layer_norm, and none of autograd's.
    """

    def __init__(self, precision: torch.dtype, device_type: str, takes_gradients: bool) -> None:
        super().__init__()
        self.net = Network(precision)
        self.counts: Counter[int] = Counter()  # what is added to integer tensors such as batch norm's, by their ids
        self.device_type = device_type
        self._takes_gradients = takes_gradients
        self._bindings: dict[int, _Binding] = {}
        self._writes: Counter[int] = Counter()
        self._aliases: dict[int, int] = {}
        self._constants: list[object] = []  # held, so that their storages stay their own

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        with torch.inference_mode(), torch.set_grad_enabled(self._takes_gradients), _AutocastWatch(self), self:
            yield

    def value_of(self, tensor: torch.Tensor) -> Value:
        binding = self._bindings.get(id(tensor))
        stale = self._writes[self._storage(tensor)] != (binding.writes if binding else 0)
        require(not stale, "it on a tensor that was changed in place through a view")
        if binding is None and not tensor.is_meta:
            return self.net.constant(tensor.cpu())
        if binding is None:
            require(id(tensor) not in self.counts, "it on a counter")
            binding = self._bind(tensor, self.net.source(tensor, tensor.requires_grad and self._takes_gradients))
        require(binding.value, "it on the indices of a pool")
        assert binding.value
        return binding.value

    def is_constant(self, tensor: torch.Tensor) -> bool:
        return not tensor.is_meta and not self.was_written(tensor)

    def was_written(self, tensor: torch.Tensor) -> bool:
        return self._writes[self._storage(tensor)] > 0

    def _storage(self, tensor: torch.Tensor) -> int:
        """The same for all tensors that may share their memory."""
        own = int(tensor.untyped_storage()._cdata)
        return self._aliases.get(own, own)

    def _bind(self, tensor: torch.Tensor, value: Value | None) -> _Binding:
        binding = self._bindings[id(tensor)] = _Binding(tensor, value, self._writes[self._storage(tensor)])
        return binding

    def _stand_in(self, value: Value | None, alias_of: torch.Tensor | None) -> torch.Tensor:
        """Its strides are zero, so that PyTorch takes no short cut that the real tensor might not allow."""
        shape = value.shape if value else ()
        dtype = torch.float32 if value and value.node.fp32 else self.net.precision
        with torch.inference_mode(alias_of is None or alias_of.is_inference()):  # a view is of its base's kind
            tensor = torch.empty_strided(shape, [0] * len(shape), dtype=dtype, device="meta")
        if alias_of is not None:
            self._aliases[self._storage(tensor)] = self._storage(alias_of)
        self._bind(tensor, value)
        return tensor

    def __torch_dispatch__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        try:
            return self._dispatch(func, args, kwargs or {})
        except Unsupported as unsupported:
            raise Refusal(self.describe(str(unsupported), func.overloadpacket.__name__)) from None
        except (IndexError, RuntimeError, TypeError, ValueError) as error:  # a form that its rule does not foresee
            raise Refusal(self.describe("it with these arguments", func.overloadpacket.__name__)) from error

    def describe(self, what: str, operation: str = "") -> str:
        """Rules call their own operation "it"."""
        is_own = what.split()[0] == "it"
        subject = (operation or "an output") + what[2:] if is_own else what + f" ({operation})" * bool(operation)
        return f"{subject} in {self.net.module or 'the forward of the model itself'}"

    def _dispatch(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        require(not any(own.requires_grad and not own.is_meta for own in tensors), "it on a parameter that is no input")
        if name in _NEED_ONLY_A_SHAPE:
            return self._fold(func, [torch.empty((), dtype=args[0].dtype).expand(args[0].shape), *args[1:]], kwargs)
        if all(map(self.is_constant, tensors)) and not _draws(func, name):
            return self._fold(func, args, kwargs)
        if name == "add_" and args[0].dtype == torch.int64 and isinstance(args[1], int) and not kwargs:
            require(id(args[0]) not in self._bindings and args[0].is_meta, "it on integers")
            self.counts[id(args[0])] += args[1]
            return args[0]

        in_place = name.endswith("_") and torch.Tag.inplace_view not in func.tags
        rule = RULES.get(name.removesuffix("_") if in_place else name)
        if rule is None or func.namespace != "aten" or "out" in kwargs:
            with self:
                result = func.decompose(*args, **kwargs)
            require(result is not NotImplemented, "it")
            return result
        # Values are floats, so they cannot wrap round or be truncated as integers are.
        integers = [own for own in tensors if not own.is_floating_point()]
        if name in ("to", "_to_copy", "type_as", "div"):
            require(name == "div" or all(own is args[0] for own in integers), "a cast to integers")
        else:
            require(all(map(self.is_constant, integers)), "it on integers")
        given, named = tree_map_only(torch.Tensor, self._operand, (args, kwargs))
        result = rule(self.net, *given, **named)
        if in_place:
            return self._write(args[0], result) if result != given[0] else args[0]
        # Whether a reshape or a cast copies is not known here. If a later write would show it, that is refused.
        aliases = func._schema.returns[0].alias_info is not None or (name != "clone" and given and result == given[0])
        if isinstance(result, Value):
            return self._stand_in(result, args[0] if aliases else None)
        return type(result)(self._stand_in(value, args[0] if aliases else None) for value in result)

    def _operand(self, tensor: torch.Tensor) -> Value:
        require(tensor.dtype != torch.bool, "it on a mask of booleans")
        value = self.value_of(tensor)
        return value if torch.is_grad_enabled() else self.net.detach(value)

    def _fold(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs))
        result = func(*args, **kwargs)
        self._constants.append(result)
        return result

    def _write(self, tensor: torch.Tensor, value: Value) -> torch.Tensor:
        require(tensor.is_floating_point(), "it on integers")
        require(torch.is_grad_enabled() or not self.value_of(tensor).node.trained, "it in place under no_grad")
        self._writes[self._storage(tensor)] += 1
        self._bind(tensor, self.net.cast(value, tensor.dtype == torch.float32))
        return tensor


def _draws(func: Any, name: str) -> bool:
    return torch.Tag.nondeterministic_seeded in func.tags or name.startswith("rand")


class _AutocastWatch(TorchFunctionMode):
    """By the time that an operation is dispatched, autocast looks as if it were off."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer

    def __torch_function__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        self._tracer.net.autocasts = torch.is_autocast_enabled(self._tracer.device_type)
        return func(*args, **(kwargs or {}))
