"""map50_95 against pycocotools, on the detections that `predict` gives."""

import json
import shutil

import numpy as np
import pytest
from agreement import predict, snugnet, write_noise
from networks import NETWORKS
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def coco_box(box, side):
    x, y, width, height = (side * value for value in box)
    return [x - width / 2, y - height / 2, width, height]


def labels_near(objects, count, classes, random):
    """Some of the better detections, moved enough to be found at only some IoUs. Every third is labelled twice."""
    rows = []
    for place, index in enumerate(random.permutation(min(len(objects), 450))):
        for _ in range(1 + (place % 3 == 0)):
            box = np.array(objects[index]["box"])
            box += random.normal(0, 0.07, 4) * np.tile(box[2:], 2)
            inside = (box[:2] - box[2:] / 2 > 0).all() and (box[:2] + box[2:] / 2 < 1).all()
            if inside and objects[index]["class_id"] < classes:
                rows.append((objects[index]["class_id"], box.round(6).tolist()))
    return rows[:count]


def crowds(random):
    """Large regions, so that a detection lies within one wholly, partly or not at all."""
    return [(class_id, [*random.uniform(0.35, 0.65, 2), *random.uniform(0.4, 0.7, 2)]) for class_id in (0, 0, 2)]


def coco_data(paths, side, labels, regions=()):
    rows = [(image, *row, 0) for image, own in enumerate(labels) for row in own]
    rows += [(image, *row, 1) for image, own in enumerate(regions) for row in own]
    return {
        "images": [
            {"id": image, "file_name": path.name, "width": side, "height": side} for image, path in enumerate(paths)
        ],
        "categories": [{"id": class_id, "name": f"kind {class_id}"} for class_id in range(3)],
        "annotations": [
            {"id": n, "image_id": image, "category_id": kind, "bbox": coco_box(box, side), "area": 1, "iscrowd": crowd}
            for n, (image, kind, box, crowd) in enumerate(rows, 1)
        ],
    }


def by_pycocotools(data, images):
    """The mean, and each class's AP; 0 for a class without objects."""
    truth = COCO()
    truth.dataset = data
    truth.createIndex()
    found = [
        {
            "image_id": index,
            "category_id": own["class_id"],
            "bbox": coco_box(own["box"], image["width"]),
            "score": own["confidence"],
        }
        for index, image in enumerate(images)
        for own in image["objects"]
    ]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    of_all_areas = evaluation.eval["precision"][:, :, :, 0, -1]
    return [evaluation.stats[0], *of_all_areas.mean(axis=(0, 1)).clip(0)]


class Scene:
    """Images, their detections, and labels near those. A plain image and a repeated one have equal confidences."""

    def __init__(self, folder, side, boxes, classes):
        self.model = NETWORKS["yolo"].write(folder)
        self.size = ["--set", f"width={side}", "--set", f"height={side}"]
        self.paths, _ = write_noise(folder, (side, side), 3, count=9)
        shutil.copy(self.paths[0], self.paths[1])
        self.images = predict(*self.model, self.paths, "--threshold", 0.005, *self.size)
        self.random = np.random.default_rng(side + boxes)
        self.labels = [labels_near(image["objects"], boxes, classes, self.random) for image in self.images]
        self.labels[2] = []

    def scores(self, data):
        result = snugnet("eval", data, *self.model, "--device", "cpu", *self.size)
        assert 0.01 < result["map50_95"] < 0.9
        return [result["map50_95"], *(own["average_precision_50_95"] for own in result["classes"])]


SCENES = [(16, 10, 3), (16, 20, 2), (96, 150, 3)]  # the last has over 100 detections of a class


@pytest.mark.parametrize(("side", "boxes", "classes"), SCENES)
def test_map50_95_is_pycocotools(tmp_path, side, boxes, classes):
    scene = Scene(tmp_path, side, boxes, classes)
    for path, rows in zip(scene.paths, scene.labels, strict=True):
        path.with_suffix(".txt").write_text("".join(f"{row[0]} {' '.join(map(str, row[1]))}\n" for row in rows))
    (tmp_path / "list.txt").write_text("".join(f"{path}\n" for path in scene.paths))
    (tmp_path / "net.data").write_text("classes=3\nvalid=list.txt\n")
    expected = by_pycocotools(coco_data(scene.paths, side, scene.labels), scene.images)
    assert scene.scores(tmp_path / "net.data") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("side", "boxes", "classes"), SCENES)
def test_crowds_count_as_in_pycocotools(tmp_path, side, boxes, classes):
    """With two classes labelled, the third has crowds alone."""
    scene = Scene(tmp_path, side, boxes, classes)
    data = coco_data(scene.paths, side, scene.labels, [crowds(scene.random) for _ in scene.paths])
    (tmp_path / "valid").mkdir()
    for path in scene.paths:
        shutil.copy(path, tmp_path / "valid")
    (tmp_path / "valid/_annotations.coco.json").write_text(json.dumps(data))
    expected = by_pycocotools(data, scene.images)
    assert expected[0] > by_pycocotools(coco_data(scene.paths, side, scene.labels), scene.images)[0] + 1e-4
    assert scene.scores(tmp_path) == pytest.approx(expected, abs=1e-6)
