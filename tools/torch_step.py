#!/usr/bin/env python3
"""Times PyTorch's training step for a Darknet model, and prints the result as JSON. compare_pytorch.py runs it.

Everything favours PyTorch: the input is already on the device, the loss is only the mean square of the outputs, and
the memory that autotuning takes is not counted. It says "ready" after warming up, and then waits for a line of input,
so that several can compile side by side and be timed one at a time.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from snugnet_job import MIB
from torch import nn
from torch.nn import functional

Keys = dict[str, str]

ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "linear": lambda x: x,
    "leaky": lambda x: functional.leaky_relu(x, 0.1),
    "relu": functional.relu,
    "mish": functional.mish,
    "swish": functional.silu,
    "logistic": torch.sigmoid,
}


def read_layers(model: Path) -> list[tuple[str, Keys]]:
    sections: list[tuple[str, Keys]] = []
    for written in model.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        line = "".join(written.partition("#")[0].split())
        if line.startswith("["):
            sections.append((line.strip("[]"), {}))
        elif "=" in line:
            key, _, value = line.partition("=")
            sections[-1][1].setdefault(key, value)
    return sections[1:]


def convolution(channels: int, keys: Keys) -> nn.Module:
    size, filters, normalised = int(keys["size"]), int(keys["filters"]), keys.get("batch_normalize") == "1"
    stride, padding = int(keys.get("stride", 1)), size // 2 if keys.get("pad") == "1" else 0
    return nn.Sequential(
        nn.Conv2d(channels, filters, size, stride, padding, groups=int(keys.get("groups", 1)), bias=not normalised),
        nn.BatchNorm2d(filters) if normalised else nn.Identity(),
    )


def max_pool(x: torch.Tensor, keys: Keys) -> torch.Tensor:
    stride = int(keys.get("stride", 1))
    size = int(keys.get("size", stride))
    padded = functional.pad(x, (0, 1, 0, 1), "replicate") if (size, stride) == (2, 1) else x
    return functional.max_pool2d(padded, size, stride, (size - 1) // 2)


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Path) -> None:
        super().__init__()
        self.layers = read_layers(model)
        self.blocks = nn.ModuleList()
        self.sources: list[list[int]] = []
        channels = {-1: 3}
        for index, (kind, keys) in enumerate(self.layers):
            named = [int(number) for number in keys.get("layers", keys.get("from", "")).split(",") if number]
            sources = [number if number >= 0 else index + number for number in named]
            self.sources.append(sources if kind == "route" else [index - 1, *sources])
            self.blocks.append(convolution(channels[index - 1], keys) if kind == "convolutional" else nn.Identity())
            if kind == "route":
                channels[index] = sum(channels[source] for source in sources) // int(keys.get("groups", 1))
            elif kind == "scale_channels":
                channels[index] = channels[sources[0]]
            else:
                channels[index] = int(keys.get("filters", channels[index - 1]))
        self.last_use = {source: index for index, sources in enumerate(self.sources) for source in sources}

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        live, loss = {-1: image}, 0
        for index, (kind, keys) in enumerate(self.layers):
            x, *rest = [live[source] for source in self.sources[index]]
            if kind == "convolutional":
                x = ACTIVATIONS[keys["activation"]](self.blocks[index](x))
            elif kind == "route":
                x = torch.cat([x, *rest], 1) if rest else x
                x = x.chunk(int(keys["groups"]), 1)[int(keys["group_id"])] if "groups" in keys else x
            elif kind == "shortcut":
                missing = x.shape[1] - rest[0].shape[1]
                other = functional.pad(rest[0], (0, 0, 0, 0, 0, missing)) if missing else rest[0]
                x = ACTIVATIONS[keys["activation"]](x + other)
            elif kind == "scale_channels":
                x = x * rest[0]
            elif kind == "avgpool":
                x = x.mean((2, 3), keepdim=True)
            elif kind == "dropout":
                x = functional.dropout(x, float(keys["probability"]))
            elif kind == "maxpool":
                x = max_pool(x, keys)
            elif kind == "upsample":
                x = functional.interpolate(x, scale_factor=int(keys["stride"]))
            elif kind in ("yolo", "softmax"):
                loss = loss + x.float().square().mean()
            else:
                raise ValueError(f"[{kind}] is not one of the layers that this script builds")
            live = {source: kept for source, kept in live.items() if self.last_use.get(source, -1) > index} | {index: x}
        return loss


def make_step(
    model: Path, side: int, images: int, device: str, compiled: bool, layout: torch.memory_format
) -> Callable[[], None]:
    network = Network(model).to(device, memory_format=layout)
    batch = torch.rand(images, 3, side, side, device=device).to(memory_format=layout)
    optimiser = torch.optim.SGD(network.parameters(), 1e-5, momentum=0.9, weight_decay=5e-4, fused=True)
    forward = torch.compile(network, mode="reduce-overhead") if compiled else network

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=compiled):
            loss = forward(batch)
        loss.backward()
        optimiser.step()

    return step


def seconds_per_step(step: Callable[[], None], steps: int, device: str) -> float:
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    wait()
    return (time.perf_counter() - start) / steps


def device_bytes() -> int | None:
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    for row in subprocess.run(query, capture_output=True, check=True, text=True).stdout.splitlines():
        process, _, mebibytes = row.replace(" ", "").partition(",")
        if process == str(os.getpid()) and mebibytes.isdigit():
            return int(mebibytes) * MIB
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("side", type=int)
    parser.add_argument("images", type=int)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("mode", choices=["compiled", "eager"], help="bf16 with CUDA graphs, or plain fp32")
    model, side, images, device, mode = vars(parser.parse_args()).values()
    on_gpu, compiled = device == "cuda", mode == "compiled"

    torch.backends.cudnn.benchmark = True
    layouts = [torch.channels_last] if compiled else [torch.channels_last, torch.contiguous_format]
    steps = [make_step(model, side, images, device, compiled, layout) for layout in layouts]
    for step in steps:
        seconds_per_step(step, 4 if on_gpu else 1, device)
    if on_gpu:
        torch.cuda.empty_cache()
    print("ready", flush=True)
    sys.stdin.readline()

    repeats = 5 if on_gpu else 1
    seconds = min(statistics.median(seconds_per_step(step, repeats, device) for _ in range(5)) for step in steps)
    print(json.dumps({"images_per_second": images / seconds, "device_bytes": device_bytes() if on_gpu else None}))


if __name__ == "__main__":
    main()
