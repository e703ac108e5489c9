#!/usr/bin/env python3
"""Times snugnet.Model on single frames, from the array to the Python objects: resizing and NMS included.

    tools/time_model.py yolov4-tiny.weights --model yolov4-tiny.cfg --image street.jpg --precision auto fp32 bf16

It needs NumPy and Pillow. Use trained weights and a photo, since the time of NMS follows from what is found.
"""

import argparse
import statistics
import time
from typing import Any

import numpy as np
from PIL import Image

import snugnet


def milliseconds_of_calls(model: snugnet.Model, frame: Any, seconds: float) -> list[float]:
    for _ in range(10):
        model(frame)
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < 10:
        model(frame)
        times.append(1e3 * (time.perf_counter() - start))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights")
    parser.add_argument("--model", help="the .cfg file, where the run did not store it")
    parser.add_argument("--image", required=True, help="a photo, which is scaled to each size")
    parser.add_argument("--sizes", nargs="+", default=["640x480", "1920x1080"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", nargs="+", default=["auto"], help="auto is exact fp32, without TF32")
    parser.add_argument("--seconds", type=float, default=2, help="for each row")
    arguments = parser.parse_args()

    photo = Image.open(arguments.image).convert("RGB")
    for precision in arguments.precision:
        model = snugnet.Model(arguments.weights, model=arguments.model, device=arguments.device, precision=precision)
        print(f"{model.plan.device_name}, {model.plan.width}x{model.plan.height}, precision {precision}")
        for size in arguments.sizes:
            picture = photo.resize([int(side) for side in size.split("x")])
            rgb = np.array(picture)
            frames: dict[str, Any] = {
                "RGB array": rgb,
                "BGR array": rgb[..., ::-1].copy()[..., ::-1],
                "PIL image": picture,
            }
            for kind, frame in frames.items():
                times = milliseconds_of_calls(model, frame, arguments.seconds)
                median, slow = statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1]
                print(f"  {size:>9} {kind}: median {median:.2f} ms, 99% within {slow:.2f} ms", end="; ")
                print(f"{len(model(frame).objects)} objects")
        del model  # before the next takes its memory


if __name__ == "__main__":
    main()
