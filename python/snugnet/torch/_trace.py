"""A finished network, and the ports through which it meets PyTorch's tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from snugnet import _core
from snugnet.torch._network import DATA_TYPES, Network
from snugnet.torch._values import Node, Port, Value, dense_strides, port_of, require

NamedPorts = list[tuple[str, Port]]


@dataclass
class Output:
    name: str
    port: Port  # its source is -1
    like: torch.Tensor  # a meta tensor
    trained: frozenset[Port]


@dataclass
class Trace:
    network: _core.Network
    precision: torch.dtype
    sources: list[torch.Tensor]
    modules: list[str]  # for each of the network's nodes
    is_random: bool
    reads: NamedPorts = field(default_factory=list)  # inputs and parameters
    writes: NamedPorts = field(default_factory=list)  # running statistics, and what the model changes in place
    outputs: list[Output] = field(default_factory=list)
    gradients: NamedPorts = field(default_factory=list)


class TraceWriter:
    """Hands the nodes that matter to the core."""

    def __init__(self, net: Network) -> None:
        self._net = net
        self._ends: list[tuple[Node, Port, torch.Tensor]] = []
        self._builder = _core.NetworkBuilder()
        self._ids: dict[Node, int] = {}
        self._owners: dict[object, tuple[int, str]] = {}
        self._modules: list[str] = []
        self._trained: set[str] = set()
        self._reads: list[tuple[str, Port, Node]] = []
        self._writes: NamedPorts = []

    def add_output(self, value: Value, dtype: torch.dtype, order: Sequence[int]) -> None:
        """`order` is that of the tensor which the caller is to get."""
        require(dtype in DATA_TYPES and dtype.is_floating_point, f"an output of {dtype}")
        order = order if value.rank <= 4 else range(value.rank)
        self._add_end(
            value, -1, torch.empty_strided(value.shape, dense_strides(value.shape, order), dtype=dtype, device="meta")
        )

    def add_write(self, value: Value, tensor: torch.Tensor) -> None:
        """The tensor is one of the caller's, which the model changes in place."""
        require(not value.node.trained, "a change in place to an input, with a gradient")
        self._add_end(value, [id(own) for own in self._net.sources].index(id(tensor)), tensor)

    def _add_end(self, value: Value, source: int, like: torch.Tensor) -> None:
        value = self._net.whole(value) if value.rank <= 4 else self._net.copy(value, range(value.rank), value.node.fp32)
        port = port_of(source, value.shape, value.order if value.rank <= 4 else range(value.rank))
        self._ends.append((self._net.add(_core.Output(), [value.node]), port, like))

    def finish(self) -> Trace:
        net = self._net
        needed = {node for node, _, _ in self._ends} | {node for node in net.nodes if node.updates_statistics}
        learning = {node for node, _, _ in self._ends if node.trained}  # those that a gradient reaches
        for node in reversed(net.nodes):
            reads = [*node.inputs, *(own for own in node.parameters.values() if isinstance(own, Node))]
            needed.update(reads if node in needed else ())
            learning.update(own for own in reads if node in learning and own.trained and node.trained)
        for node in net.nodes:
            if node in needed:
                self._add(node)
        ports = {name: port for name, port, _ in self._reads}
        uses = Counter(port.source for port in ports.values())
        require(
            all(uses[port.source] == 1 for _, port in self._writes), "running statistics that are read elsewhere too"
        )

        trace = Trace(
            self._builder.finish(self._trained),
            net.precision,
            net.sources,
            self._modules,
            any(node.is_random for node in needed),
        )
        trace.reads = list(ports.items())
        trace.gradients = list(
            {name: port for name, port, node in self._reads if port.trains and node in learning}.items()
        )
        trace.writes = self._writes
        for node, port, like in self._ends:
            if port.source < 0:
                trace.outputs.append(Output(str(self._ids[node]), port, like, node.trained))
            else:
                trace.writes.append((str(self._ids[node]), port))
        return trace

    def _add(self, node: Node) -> None:
        name = f"node{len(self._ids)}"
        images, height, width, channels = node.dims
        operation = node.make(_core.Form(images, _core.Shape(channels, height, width), node.fp32))
        inputs = [self._ids[own] for own in node.inputs]
        sharing = (type(operation), node.fp32, node.updates_statistics, *node.parameters.items())
        if node.parameters and sharing in self._owners:
            owner, name = self._owners[sharing]
            self._ids[node] = self._builder.add_sharing(operation, inputs, owner)
        else:
            self._add_parameters(node, name)
            self._ids[node] = self._builder.add(operation, inputs, name)
            self._owners[sharing] = (self._ids[node], name)
        self._reads += [
            (f"{name}.{own}", port, node) for own, port in node.parameters.items() if isinstance(port, Port)
        ]
        self._modules.append(node.module)
        if node.port:
            self._reads.append((str(self._ids[node]), node.port, node))

    def _add_parameters(self, node: Node, prefix: str) -> None:
        for own, parameter in node.parameters.items():
            name = f"{prefix}.{own}"
            if isinstance(parameter, Node):
                self._builder.add(_core.Supply(name), [self._ids[parameter]], "")
                self._modules.append(node.module)
            elif node.updates_statistics and own.startswith("running"):
                self._writes.append((name, parameter))
            if parameter.trained if isinstance(parameter, Node) else parameter.trains:
                self._trained.add(name)
