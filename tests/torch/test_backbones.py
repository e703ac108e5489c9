"""The built-in backbones against timm's own models."""

import re
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

import snugnet

SOURCE = (Path(__file__).parents[2] / "src/formats/built_in/backbones.cpp").read_text()
ARCHITECTURES = dict(re.findall(r'^ +\{"(\w+)", "(\w+)", "', SOURCE, re.MULTILINE))  # each with its usual tag
SIDE, MARGIN = 112, 8  # maps of odd sizes show a wrong padding; predict() cuts the margin off
CLASSES = 4  # so few that six digits of a probability are enough


def as_timm_takes(images, config):
    pixels = torch.from_numpy(images[:, MARGIN:-MARGIN, MARGIN:-MARGIN]) / 255
    return ((pixels - torch.tensor(config["mean"])) / torch.tensor(config["std"])).permute(0, 3, 1, 2)


def random_model(name, images):
    """Its statistics are near those of the images, or the input would fade before the last layer."""
    model = timm.create_model(name, num_classes=CLASSES)
    norms = [module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
        norm.weight.uniform_(0.3, 0.7)
        norm.bias.normal_(0.2, 0.2)
    model(as_timm_takes(images, model.pretrained_cfg))
    for norm in norms:
        norm.running_mean += 0.05 * norm.running_var.sqrt() * torch.randn_like(norm.bias)
        norm.running_var *= torch.empty_like(norm.bias).uniform_(0.9, 1.2)
    return model.eval()


def test_every_architecture_is_found_and_its_usual_weights_are_timms():
    assert len(ARCHITECTURES) == SOURCE.partition("all_architectures[] = {")[2].partition("};")[0].count("{") > 0
    assert {f"{name}.{tag}" for name, tag in ARCHITECTURES.items()} <= set(timm.list_pretrained())


@pytest.mark.parametrize("name", ARCHITECTURES)
@torch.no_grad()
def test_a_backbone_gives_timms_log_probabilities(name, device, tmp_path):
    random = np.random.default_rng(0)
    side = SIDE + 2 * MARGIN
    images = random.integers(0, 128, (4, side, side, 3), np.uint8) + random.integers(0, 128, (4, 1, 1, 3), np.uint8)
    model = random_model(name, images)
    # timm's last layer starts so large, or so small, that the probabilities would say little.
    logits = model(as_timm_takes(images, model.pretrained_cfg))
    model.get_classifier().weight *= 0.7 / logits.abs().max()
    expected = model(as_timm_takes(images, model.pretrained_cfg)).log_softmax(1).numpy()
    assert np.ptp(expected, axis=0).max() > 0.02

    save_file(model.state_dict(), tmp_path / "model.safetensors")
    overrides = {"backbone": name, "classes": CLASSES, "width": SIDE, "height": SIDE}
    found = snugnet.predict(
        "classifier-small", tmp_path / "model.safetensors", images, device=device, overrides=overrides
    )
    by_class = [sorted((guess.class_id, guess.confidence) for guess in image.classes) for image in found]
    np.testing.assert_allclose(np.log(np.array(by_class)[..., 1]), expected, rtol=0, atol=1e-4)
