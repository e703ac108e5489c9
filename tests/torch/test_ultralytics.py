"""A short run through snugnet.torch.attach."""

import shutil
import warnings
from pathlib import Path

import pytest
import torch
from ultralytics import YOLO

import snugnet

SCENE = Path(__file__).parents[1] / "steps" / "yolo-mse" / "scene"


@pytest.fixture
def data(tmp_path):
    for folder, ending in ("images", ".png"), ("labels", ".txt"):
        (tmp_path / folder).mkdir()
        for index in range(4):
            shutil.copy(SCENE.with_suffix(ending), tmp_path / folder / f"{index}{ending}")
    (tmp_path / "data.yaml").write_text("train: images\nval: images\nnames: [a, b, c]\n")
    return tmp_path / "data.yaml"


def test_training_and_validation_run_through_snugnet_and_the_checkpoint_holds_no_trace_of_it(data, device, monkeypatch):
    monkeypatch.setattr("ultralytics.data.utils.check_font", lambda *_: None)  # it would download one
    yolo = snugnet.torch.attach(YOLO("yolo11n.yaml"), memory="8GiB")
    eager_calls = []
    convolve = torch.nn.Conv2d._conv_forward

    def count_first_layer(layer, x, *rest):
        if not torch.compiler.is_compiling() and layer.in_channels == 3 and len(x) == 4:
            eager_calls.append(layer)
        return convolve(layer, x, *rest)

    monkeypatch.setattr(torch.nn.Conv2d, "_conv_forward", count_first_layer)
    with warnings.catch_warnings():
        warnings.simplefilter("error", snugnet.SnugnetWarning)
        yolo.train(
            data=data,
            epochs=2,
            imgsz=64,
            batch=4,
            workers=0,
            device=device,
            project=data.parent,
            plots=False,
            amp=False,
        )
    assert eager_calls == []
    assert yolo.trainer.model.model[0].bn.num_batches_tracked == 2
    assert b"snugnet" not in yolo.trainer.last.read_bytes().replace(str(data.parent).encode(), b"")


def test_anything_else_is_pointed_to_torch_compile():
    with pytest.raises(snugnet.InputError, match="torch.compile"):
        snugnet.torch.attach(torch.nn.ReLU())
