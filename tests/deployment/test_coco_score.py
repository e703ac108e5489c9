"""map50_95 against pycocotools, on the detections that `predict` gives."""

import shutil

import numpy as np
import pytest
from agreement import predict, snugnet, write_noise
from networks import NETWORKS
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def coco_box(box):
    x, y, width, height = (1000 * value for value in box)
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


def by_pycocotools(labels, images):
    truth = COCO()
    rows = [(image, class_id, coco_box(box)) for image, own in enumerate(labels) for class_id, box in own]
    truth.dataset = {
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": class_id} for class_id in range(3)],
        "annotations": [
            {"id": index, "image_id": image, "category_id": class_id, "bbox": box, "area": 1, "iscrowd": 0}
            for index, (image, class_id, box) in enumerate(rows, 1)
        ],
    }
    truth.createIndex()
    found = [
        {"image_id": index, "category_id": own["class_id"], "bbox": coco_box(own["box"]), "score": own["confidence"]}
        for index, image in enumerate(images)
        for own in image["objects"]
    ]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


@pytest.mark.parametrize(("side", "boxes", "classes"), [(16, 10, 3), (16, 20, 2), (96, 150, 3)])
def test_map50_95_is_pycocotools(tmp_path, side, boxes, classes):
    """The larger size has over 100 detections of a class. A plain image and a repeated one have equal confidences."""
    model, weights = NETWORKS["yolo"].write(tmp_path)
    size = ["--set", f"width={side}", "--set", f"height={side}"]
    paths, _ = write_noise(tmp_path, (side, side), 3, count=9)
    shutil.copy(paths[0], paths[1])
    images = predict(model, weights, paths, "--threshold", 0.005, *size)
    random = np.random.default_rng(side + boxes)
    labels = [labels_near(image["objects"], boxes, classes, random) for image in images]
    labels[2] = []
    for path, rows in zip(paths, labels, strict=True):
        path.with_suffix(".txt").write_text("".join(f"{row[0]} {' '.join(map(str, row[1]))}\n" for row in rows))
    (tmp_path / "list.txt").write_text("".join(f"{path}\n" for path in paths))
    (tmp_path / "net.data").write_text("classes=3\nvalid=list.txt\n")

    ours = snugnet("eval", tmp_path / "net.data", model, weights, "--device", "cpu", *size)["map50_95"]
    assert 0.01 < ours < 0.9
    assert ours == pytest.approx(by_pycocotools(labels, images), abs=1e-6)
