#!/usr/bin/env python3
"""Measures each model's training step beside the planner's roofline estimate, and prints the rows of a Markdown table.

Each runs at its own size, with as many images as make about three million pixels.
"""

import argparse
import sys
from pathlib import Path

from snugnet_job import BUILT, Job

PIXELS = 3_000_000
MOST_IMAGES = 128


def row(snugnet: str, model: Path) -> str:
    options = ["--set", "random=0", "--set", "subdivisions=1"]
    plan = Job(snugnet, model, options).run("plan", "--set", "batch=1", "--card", "h100")
    images = min(max(PIXELS // (plan["width"] * plan["height"]), 2), MOST_IMAGES)
    result = Job(snugnet, model, options).run("bench", "--set", f"batch={images}", "--breakdown", "--iterations", "10")
    step = 1e3 * result["seconds_per_iteration"]
    estimate = 1e3 * sum(kind["estimated_seconds"] for kind in result["kernels"])
    over, name = max((1e3 * (kind["seconds"] - kind["estimated_seconds"]), kind["name"]) for kind in result["kernels"])
    job = f"{model.stem}, {plan['width']} x {images}"
    return f"| {job} | {step:.1f} | {estimate:.1f} | {step / estimate:.2f} | {name}, by {over:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    parser.add_argument("--snugnet", default=str(BUILT), metavar="PATH", help="the program (default: build/snugnet)")
    arguments = parser.parse_args()
    print("| Job | Step, ms | Estimate | Ratio | Furthest over |\n|---|--:|--:|--:|---|")
    for model in arguments.models:
        try:
            print(row(arguments.snugnet, model), flush=True)
        except SystemExit as refusal:
            print(f"Left out: {refusal}", file=sys.stderr)


if __name__ == "__main__":
    main()
