#!/usr/bin/env python3
"""Trains detectors on one data set, and scores each with pycocotools on its validation images.

    tools/compare_detectors.py bccd/ yolo11n scratch default --size 416
    tools/compare_detectors.py drones/ default yolov4-tiny.cfg

DATA has data.yaml, images/val and labels/val, in Ultralytics' layout. A contestant is `default` or `scratch` for the
built-in detector, a .cfg file, or `yolo11n` for Ultralytics' model from random weights. The weights at the end of each
run are scored, never the best ones. Memory is the card's peak above idle, so nothing else may use the GPU meanwhile.
It needs Pillow and pycocotools, and Ultralytics for its model.
"""

import argparse
import contextlib
import csv
import io
import json
import multiprocessing
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

Boxes = list[dict[str, Any]]  # as in COCO's results, but with the image's stem as its id

LEAST_CONFIDENCE = 0.001


def pixel_box(box: list[float], width: int, height: int) -> list[float]:
    x, y, across, down = box
    return [(x - across / 2) * width, (y - down / 2) * height, across * width, down * height]


def score(data: Path, found: Boxes) -> list[float]:
    """mAP@0.5 and mAP@0.5:0.95, in per cent."""
    images = sorted((data / "images/val").iterdir())
    truths: Boxes = []
    for number, image in enumerate(images):
        labels = data / "labels/val" / f"{image.stem}.txt"
        for row in labels.read_text().splitlines() if labels.exists() else []:
            label, *box = map(float, row.split())
            bbox = pixel_box(box, *Image.open(image).size)
            if area := bbox[2] * bbox[3]:
                place = {"id": len(truths) + 1, "image_id": number, "category_id": int(label)}
                truths.append(place | {"bbox": bbox, "area": area, "iscrowd": 0})
    numbers = {image.stem: number for number, image in enumerate(images)}
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": number} for number in numbers.values()],
            "categories": [{"id": label} for label in {box["category_id"] for box in truths}],
            "annotations": truths,
        }
        truth.createIndex()
        results = truth.loadRes([box | {"image_id": numbers[box["image_id"]]} for box in found])
        evaluation = COCOeval(truth, results, "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [100 * evaluation.stats[1], 100 * evaluation.stats[0]]


@contextlib.contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Gives a list that fills with the MiB in use on the first GPU."""
    if shutil.which("nvidia-smi") is None:
        yield [0]
        return
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=200"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout is not None
        readings = [int(watcher.stdout.readline())]
        reader = threading.Thread(target=readings.extend, args=[map(int, watcher.stdout)])
        reader.start()
        try:
            yield readings
        finally:
            watcher.terminate()
            reader.join()


def run_snugnet(contestant: str, seed: int, out: Path, arguments: argparse.Namespace) -> tuple[float, int, Boxes]:
    """The time is that of the whole command, with its checks, validations and checkpoints."""
    words = {"default": [], "scratch": ["--from-scratch"]}.get(contestant, [contestant])
    if arguments.size:
        words += ["--set", f"width={arguments.size}", "--set", f"height={arguments.size}"]

    def snugnet(*command: object) -> Any:
        done = subprocess.run(["snugnet", *map(str, command), "--json"], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return json.loads(done.stdout)

    with watching_memory() as memory:
        start = time.perf_counter()
        weights = snugnet("train", arguments.data, *words, "--seed", seed, "--out", out)["weights"]
        seconds = time.perf_counter() - start
    folder = arguments.data / "images/val"
    images = snugnet("predict", weights, folder, "--no-draw", "--threshold", LEAST_CONFIDENCE)["images"]
    found = [
        {
            "image_id": Path(image["path"]).stem,
            "category_id": own["class_id"],
            "bbox": pixel_box(own["box"], image["width"], image["height"]),
            "score": own["confidence"],
        }
        for image in images
        for own in image["objects"]
    ]
    return seconds, max(memory) - memory[0], found


def run_ultralytics(contestant: str, seed: int, out: Path, arguments: argparse.Namespace) -> tuple[float, int, Boxes]:
    """It validates only at the end, and its own validator makes the detections.

    The time is that of its epochs alone, by its own clock: offline, its set-up waits minutes for downloads.
    """
    from ultralytics import YOLO

    settings = {"data": str(arguments.data.resolve() / "data.yaml"), "imgsz": arguments.size or 640, "plots": False}
    model = YOLO(f"{contestant}.yaml")
    with watching_memory() as memory:
        model.train(**settings, epochs=arguments.epochs, batch=32, cache=True, val=False, seed=seed, project=out)
    *_, last_epoch = csv.DictReader((out / "train/results.csv").read_text().splitlines())
    YOLO(out / "train/weights/last.pt").val(**settings, conf=LEAST_CONFIDENCE, save_json=True, project=out)
    found = json.loads((out / "val/predictions.json").read_text())
    stems = {
        str(int(path.stem)) if path.stem.isdigit() else path.stem: path.stem
        for path in arguments.data.glob("images/val/*")
    }
    renamed = [box | {"image_id": stems[str(box["image_id"])], "category_id": box["category_id"] - 1} for box in found]
    return float(last_epoch["time"]), max(memory) - memory[0], renamed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("contestants", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--size", type=int, help="of a square input, in place of each one's default")
    parser.add_argument("--epochs", type=int, default=188, help="Ultralytics'")
    arguments = parser.parse_args()

    row = "{} {} {}: mAP@0.5 {:.1f}, mAP@0.5:0.95 {:.1f}, {:.1f} s, {:.0f} MiB"
    for contestant in arguments.contestants:
        run = run_ultralytics if contestant == "yolo11n" else run_snugnet
        figures = []
        for seed in arguments.seeds:
            # A process for each, so that no run finds the memory of the one before.
            with (
                tempfile.TemporaryDirectory() as out,
                ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own,
            ):
                seconds, memory, found = own.submit(run, contestant, seed, Path(out), arguments).result()
            figures.append([*score(arguments.data, found), seconds, memory])
            print(row.format(arguments.data.name, contestant, f"seed {seed}", *figures[-1]), flush=True)
        means = map(statistics.mean, zip(*figures, strict=True))
        print(row.format(arguments.data.name, contestant, "mean", *means), flush=True)


if __name__ == "__main__":
    main()
