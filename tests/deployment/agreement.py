"""Runs the program, and measures how far another runtime's answers lie from those of `predict`."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SNUGNET_PROGRAM", ROOT / "build/snugnet")


def snugnet(*arguments, exit_code=0, cwd=None):
    run = subprocess.run([PROGRAM, *map(str, arguments), "--json"], capture_output=True, text=True, cwd=cwd)
    assert run.returncode == exit_code, run.stderr
    return json.loads(run.stdout)


def predict(model, weights, images, *options):
    """With every class of a classifier."""
    options = ["--device", "cpu", "--top", 100_000, "--out", images[0].parent / "drawings", *options]
    return snugnet("predict", model, weights, *images, *options)["images"]


def write_noise(folder, size, channels, count=3):
    """Images that need no resizing, the last of one colour. Returns their paths, and the batch that they make."""
    pixels = np.random.default_rng(1).integers(0, 256, (count, size[1], size[0], channels), np.uint8)
    pixels[-1] = pixels[-1, 0, 0]
    paths = [folder / f"{index}.png" for index in range(count)]
    for path, image in zip(paths, pixels, strict=True):
        cv2.imwrite(str(path), image[..., ::-1])
    return paths, np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32) / 255


def distance(predicted, outputs):
    """The largest difference in any number of one image. Each object is held against the slot that is most like it."""
    if "joints" in outputs:
        return np.abs(outputs["joints"] - predicted["joints"]).max()
    if "probabilities" in outputs:
        assert len(predicted["classes"]) == len(outputs["probabilities"])
        return max(
            abs(outputs["probabilities"][guess["class_id"]] - guess["confidence"]) for guess in predicted["classes"]
        )

    def to_nearest_slot(found):
        slots = np.column_stack([outputs["boxes"], outputs["scores"][:, found["class_id"]]])
        return np.abs(slots - [*found["box"], found["confidence"]]).max(axis=1).min()

    return max(map(to_nearest_slot, predicted["objects"]))


def assert_agree(predicted, outputs, tolerance=1e-4):
    """`outputs` holds a batch under each name."""
    for index, image in enumerate(predicted):
        assert distance(image, {name: batch[index] for name, batch in outputs.items()}) < tolerance


class Exported:
    """A network of networks.py as a file, a batch for it, and what `predict` answers."""

    def __init__(self, network, folder):
        model, weights = network.write(folder)
        images, self.batch = write_noise(folder, network.size, network.channels)
        self.path = str(folder / "net.onnx")
        self.result = snugnet("export", model, weights, self.path, *network.options)
        self.output_names = [output["name"] for output in self.result["outputs"]]
        self.predicted = predict(model, weights, images, "--threshold", 0.01, *network.options)
