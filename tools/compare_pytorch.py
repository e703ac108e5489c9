#!/usr/bin/env python3
"""Measures Snugnet's training step beside PyTorch's on this machine, and prints a Markdown table.

In 16 bits PyTorch uses torch.compile, which takes some minutes to start. In fp32 it runs eagerly. Needs torch.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from snugnet_job import BUILT, MIB, Job

Result = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    side: int
    images: int
    variants: tuple[tuple[str, ...], ...] = ((), ("--precision", "fp16"))  # Snugnet's options for each row
    mode: str = "compiled"  # PyTorch's


CASES = {
    "cuda": [
        Case("yolov4", 608, 8, ((), ("--precision", "fp16"), ("--memory", "2GiB"))),
        Case("yolov7", 640, 8),
        Case("yolov3", 416, 16),
        Case("yolov4-tiny", 416, 64),
        Case("csresnext50-panet-spp", 416, 16),
        Case("efficientnet_b0", 224, 128),
        Case("yolo-fastest-1.1", 320, 64),
        Case("efficientnet_b0", 224, 128, (("--precision", "fp32"),), "eager"),
        Case("yolo-fastest-1.1", 320, 64, (("--precision", "fp32"),), "eager"),
    ],
    "cpu": [Case("yolov4-tiny", 416, 8, ((),), "eager")],
}


def measure_pytorch(models: Path, cases: list[Case], device: str) -> list[Result]:
    def answer(process: subprocess.Popen[str]) -> str:
        line = process.stdout.readline() if process.stdout else ""
        if not line:
            sys.exit("PyTorch's side failed; its message is above.")
        return line

    script = Path(__file__).with_name("torch_step.py")
    with ExitStack() as stack:
        processes = []
        for case in cases:
            line = [sys.executable, str(script), str(models / f"{case.name}.cfg"), str(case.side), str(case.images)]
            line += [device, case.mode]
            process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        for process in processes:
            answer(process)
        outputs = [process.communicate("\n")[0] for process in processes]
    if not all(outputs):
        sys.exit("PyTorch's side failed; its message is above.")
    return [json.loads(output) for output in outputs]


def measure_snugnet(snugnet: str, models: Path, case: Case, device: str) -> list[Result]:
    settings = {"batch": case.images, "subdivisions": 1, "random": 0, "width": case.side, "height": case.side}
    options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    job = Job(snugnet, models / f"{case.name}.cfg", [*options, "--device", device])
    return [job.run("bench", *variant) for variant in case.variants]


def figures(result: Result) -> str:
    memory = f", {result['device_bytes'] / MIB:,.0f} MiB" if result["device_bytes"] else ""
    return f"{result['images_per_second']:,.1f} images/s{memory}"


def print_rows(case: Case, theirs: Result, ours: list[Result]) -> None:
    for variant, own in zip(case.variants, ours, strict=True):
        speed = own["images_per_second"] / theirs["images_per_second"]
        memory = f"{100 * own['device_bytes'] / theirs['device_bytes']:.0f} %" if theirs["device_bytes"] else ""
        job = " ".join([f"{case.name}, {case.side} x {case.images}", *variant])
        print(f"| {job} | {figures(theirs)} | {figures(own)} | {speed:.2f} times | {memory} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", type=Path, metavar="FOLDER", help="with Darknet's stock .cfg files, and yolo-fastest's"
    )
    parser.add_argument("--device", choices=list(CASES), default="cuda")
    parser.add_argument("--only", metavar="NAME", help="one of the models, such as yolov4-tiny")
    parser.add_argument("--snugnet", default=str(BUILT), metavar="PATH", help="the program (default: build/snugnet)")
    arguments = parser.parse_args()
    cases = [case for case in CASES[arguments.device] if arguments.only in (None, case.name)]
    if not cases:
        parser.error(f"--only takes one of {', '.join(case.name for case in CASES[arguments.device])}")
    # By default PyTorch takes a thread for each core, and Snugnet one for each hardware thread.
    os.environ.setdefault("OMP_NUM_THREADS", str(len(os.sched_getaffinity(0))))
    os.environ.setdefault("MKL_DYNAMIC", "FALSE")

    ours = [measure_snugnet(arguments.snugnet, arguments.models, case, arguments.device) for case in cases]
    theirs: list[Result] = []
    for _, alike in groupby(cases, lambda case: case.mode):  # all at once would not fit on the card
        theirs += measure_pytorch(arguments.models, list(alike), arguments.device)
    print("| Job | PyTorch | Snugnet | Speed | Memory |\n|---|---|---|---|---|")
    for row in zip(cases, theirs, ours, strict=True):
        print_rows(*row)


if __name__ == "__main__":
    main()
