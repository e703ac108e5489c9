"""Runs the program, and measures how far another runtime's answers lie from those of `predict`."""

import json
import os
import shutil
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


def enliven(file):
    """Gives a .safetensors file random weights, under which the input still shows in the last layers."""
    random = np.random.default_rng(1)
    data = bytearray(file.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    for name, tensor in json.loads(data[8:start]).items():
        if name == "__metadata__":
            continue
        shape = tensor["shape"]
        values = np.frombuffer(data, np.float32, np.prod(shape), start + tensor["data_offsets"][0])
        if len(shape) > 1:
            values[:] = random.normal(0, np.prod(shape[1:]) ** -0.5, values.size)
        elif name.endswith(("weight", "running_var")):
            values[:] = random.uniform(0.8, 1.4, values.size)
        else:
            values[:] = random.normal(0, 0.1, values.size)
    file.write_bytes(data)


class ExportedBuiltIn:
    """As Exported, of a built-in model."""

    def __init__(self, name, folder):
        project = shutil.copytree(
            ROOT / "tests/steps" / ("yolo-mse" if "detector" in name else "classifier"), folder / "run"
        )
        options = [f"--set={setting}" for setting in ("width=96", "height=64", "batch=2", "max_batches=1")]
        run = snugnet("train", "net.data", name, "--from-scratch", "--device", "cpu", *options, cwd=project)
        weights = folder / "net.safetensors"
        snugnet("export", project / run["weights"], weights)
        enliven(weights)
        self.path = str(folder / "net.onnx")
        self.result = snugnet("export", weights, self.path)
        self.output_names = [output["name"] for output in self.result["outputs"]]
        margin = int(self.result["metadata"].get("margin", 0))
        images, batch = write_noise(folder, (96 + margin, 64 + margin), 3)
        self.batch = np.ascontiguousarray(batch[:, :, margin // 2 :, margin // 2 :][:, :, :64, :96])
        self.predicted = predict(name, weights, images, "--threshold", 0.01)
        # Or any input would pass.
        answers = [(image.get("objects") or image["classes"])[0]["confidence"] for image in self.predicted]
        assert np.ptp(answers) > 1e-3
