"""It runs twice: with Debian's OpenCV, and with a recent one."""

import re
import shutil

import cv2
import numpy as np
import pytest
from agreement import ROOT, assert_agree, predict, snugnet

TAKES_BATCHES = tuple(map(int, cv2.__version__.split(".")[:2])) >= (4, 14)  # 4.6 cannot broadcast over one


def test_the_onnx_reader_answers_as_predict_does(exported):
    reader = cv2.dnn.readNetFromONNX(exported.path)
    count = len(exported.batch) if TAKES_BATCHES else 1
    reader.setInput(exported.batch[:count])
    outputs = reader.forward(exported.output_names)
    assert_agree(exported.predicted[:count], dict(zip(exported.output_names, outputs, strict=True)))


def read_as_darknet(model, weights, image):
    """The outputs of OpenCV's Darknet reader for one image, under the names of an exported model's."""
    reader = cv2.dnn.readNetFromDarknet(str(model), str(weights))
    reader.setInput(cv2.dnn.blobFromImage(cv2.imread(str(image)), 1 / 255, swapRB=True))
    outputs = reader.forward(reader.getUnconnectedOutLayersNames())
    if "[softmax]" in model.read_text():
        return {"probabilities": outputs[0].reshape(1, -1)}
    slots = np.concatenate(outputs)[None]
    return {"boxes": slots[..., :4], "scores": slots[..., 5:]}


@pytest.mark.parametrize("case", ["batchnorm-ciou", "batchnorm-mse", "yolo-new-coords", "yolo-mse", "classifier"])
def test_the_darknet_reader_answers_as_predict_does_with_trained_weights(case, tmp_path):
    folder = shutil.copytree(ROOT / "tests/steps" / case, tmp_path / case)
    model, image = folder / "net.cfg", folder / "scene.png"
    if case == "classifier":  # the reader lacks its rare activations and its temperature
        model.write_text(re.sub("relie|loggy|plse|lhtan", "leaky", model.read_text()).replace("temperature=2", ""))
    weights = folder / snugnet("train", "net.data", model, "start.weights", "--device", "cpu", cwd=folder)["weights"]
    assert_agree(predict(model, weights, [image]), read_as_darknet(model, weights, image), 1e-3)
