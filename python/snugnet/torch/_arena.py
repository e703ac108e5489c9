"""The one block of memory in which all graphs on a device take turns, and the account of what lies beside it."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch.utils.weak import WeakIdKeyDictionary

from snugnet import _core
from snugnet._arguments import prepare_process
from snugnet.errors import DoesNotFit
from snugnet.results import Plan
from snugnet.torch._budget import MIB, Budget, Needs, advise, plan_beside, size
from snugnet.torch._network import DATA_TYPES
from snugnet.torch._optimisers import copies_to_come
from snugnet.torch._trace import Trace

_MARGIN = 128 * MIB  # left alone without a budget, for the desktop and the driver
_GRAPH_BYTES = 8 * MIB  # what the driver takes for one more plan
_MOST_STARTED = 16


@functools.cache
def open_device(name: str, deterministic: bool = False) -> _core.GuestDevice:
    prepare_process(name)
    return _core.open_guest_device(name, None, deterministic)


def free_budget(device: _core.GuestDevice, memory: int | None) -> int:
    capacity = device.capacity_bytes()
    return capacity - _MARGIN if memory is None else min(memory, capacity)


class Tenant:
    """A trace that needs the arena."""

    def __init__(self, trace: Trace, budget: Budget, deterministic: bool) -> None:
        self.trace = trace
        self.budget = budget
        self.deterministic = deterministic
        self.guest: _core.Guest | None = None
        self.plan: Plan | None = None
        self.room = 0  # the largest arena that its budget allows
        self.borders: dict[str, _core.Border] = {}  # they hold addresses in the arena


class Arena:
    _all: ClassVar[weakref.WeakValueDictionary[torch.device, Arena]] = weakref.WeakValueDictionary()

    @classmethod
    def on(cls, device: torch.device) -> Arena:
        """It lasts as long as some compiled graph does."""
        return cls._all.get(device) or cls._all.setdefault(device, Arena(device))

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.lock = threading.RLock()
        self.holder: object = None  # the forward pass whose tensors it holds
        self._memory = torch.empty(0, dtype=torch.uint8, device=device)
        self._started: weakref.WeakKeyDictionary[Tenant, None] = weakref.WeakKeyDictionary()  # the oldest first
        # On a GPU, what the process is to hold beside the arena:
        self._beside = 0
        self._passing = 0  # of that, the largest Needs.passing
        self._counted: WeakIdKeyDictionary = WeakIdKeyDictionary()  # parameters whose needs it includes
        self._checked = 0  # what PyTorch's allocator held when the process was last measured

    def admit(self, tenant: Tenant, trained: Callable[[], Sequence[torch.Tensor]]) -> _core.Guest:
        """Plans and starts the tenant if need be. That spoils what the arena holds."""
        if tenant.guest and tenant in self._started:
            return tenant.guest
        self.holder = None
        if tenant.guest is None:
            self._plan(tenant, trained())
        assert tenant.guest and tenant.plan
        if not tenant.plan.allocated_bytes <= self._memory.nbytes <= tenant.room:
            self._resize(tenant.plan.allocated_bytes)
        while len(self._started) >= _MOST_STARTED:
            self._stop(next(iter(self._started)))
        if not tenant.guest.start(self._memory.data_ptr()):  # the system would not pin memory
            tenant.guest, tenant.budget = None, Budget(tenant.budget.memory, tenant.budget.reserve, 0)
            return self.admit(tenant, trained)
        self._started[tenant] = None
        self._checked = 0
        return tenant.guest

    def _stop(self, tenant: Tenant) -> None:
        del self._started[tenant]
        tenant.borders.clear()
        if tenant.guest:
            tenant.guest.stop()

    def _resize(self, nbytes: int) -> None:
        for tenant in list(self._started):
            self._stop(tenant)
        self._memory = self._memory.new_empty(0)
        self._empty_cache()
        self._memory = self._memory.new_empty(nbytes)

    def _empty_cache(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.empty_cache()

    def _plan(self, tenant: Tenant, trained: Sequence[torch.Tensor]) -> None:
        self._empty_cache()
        device = open_device(str(self.device), tenant.deterministic)
        trace, budget = tenant.trace, tenant.budget
        guest = _core.Guest(device, trace.network, DATA_TYPES[trace.precision], budget.host_memory)
        allowed = free_budget(device, budget.memory)
        beside = self._account(tenant, guest, device, trained) if self.device.type == "cuda" else {}
        plan = plan_beside(guest, allowed, beside)
        # A tenant that has run goes on at its floor, rather than ending a run for what the rest of it took.
        if (
            not plan.fits
            and tenant.plan is None
            and not (self._started and plan.allocated_bytes <= self._memory.nbytes <= allowed - self._beside)
        ):
            where = f"{size(allowed)} on {self.device}"
            raise DoesNotFit(f"this model does not fit in {where}\n  {advise(plan, trace)}")
        tenant.guest, tenant.plan = guest, plan
        tenant.room = plan.allocated_bytes + max(allowed - plan.device_bytes_high, 0) + 2 * MIB * bool(beside)

    def _account(
        self, tenant: Tenant, guest: _core.Guest, device: _core.GuestDevice, trained: Sequence[torch.Tensor]
    ) -> dict[str, int]:
        new = [tensor for tensor in trained if tensor not in self._counted]
        if new and not self._counted:  # an earlier model has gone
            self._beside = self._passing = 0
        needs = Needs.of(tenant.trace, new, copies_to_come(new), tenant.budget.reserve)
        held = (guest.overhead_bytes if self._beside == 0 else device.used_bytes() + _GRAPH_BYTES) - self._memory.nbytes
        reserve = needs.optimiser + max(needs.passing - self._passing, 0)
        base = max(self._beside, held)
        self._beside, self._passing = base + needs.gradients + reserve, max(self._passing, needs.passing)
        self._counted.update(dict.fromkeys(new))
        return {"pytorch": base, "gradients": needs.gradients, "reserve": reserve}

    def excess(self, tenant: Tenant) -> int:
        """By how much the process has passed the tenant's budget. If it has, all tenants will be planned anew."""
        if self.device.type != "cuda" or tenant.budget.memory is None or tenant not in self._started:
            return 0
        held = torch.cuda.memory_stats_as_nested_dict(self.device)["reserved_bytes"]["all"]["current"]
        if held <= self._checked:
            return 0
        self._checked = held
        used = open_device(str(self.device), tenant.deterministic).used_bytes()
        if used <= tenant.budget.memory:
            return 0
        if tenant.plan and tenant.plan.floor_bytes < tenant.plan.device_bytes_high:
            self._beside = max(self._beside, used - self._memory.nbytes + 2 * _GRAPH_BYTES)
            for other in list(self._started):
                self._stop(other)
                other.guest = None
        return int(used - tenant.budget.memory)
