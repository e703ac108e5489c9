"""Whole models, at full memory and at the floor."""

import pytest
import segmentation_models_pytorch as smp
import timm
import torch
import torchvision
from comparison import compare_on_random_images
from torch import nn
from torch.nn import functional as F
from ultralytics.nn.tasks import DetectionModel


def two_convolutions(inputs, outputs):
    def block(width):
        return nn.Conv2d(width, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)

    return nn.Sequential(*block(inputs), *block(outputs))


class UNet(nn.Module):
    """Ronneberger et al.'s, with padding and batch norm."""

    def __init__(self, widths=(64, 128, 256, 512, 1024)):
        super().__init__()
        self.down = nn.ModuleList(map(two_convolutions, (3, *widths), widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(width, width // 2, 2, 2) for width in widths[:0:-1])
        self.up = nn.ModuleList(two_convolutions(width, width // 2) for width in widths[:0:-1])
        self.head = nn.Conv2d(widths[0], 8, 1)

    def forward(self, x):
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = F.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skips.pop(), grow(x)], 1))
        return self.head(x)


MODELS = {
    "resnet50": lambda: timm.create_model("resnet50"),
    "convnext_tiny": lambda: timm.create_model("convnext_tiny"),
    "efficientnet_b0": lambda: timm.create_model("efficientnet_b0"),
    "mobilenetv3_large_100": lambda: timm.create_model("mobilenetv3_large_100"),
    "unet": UNet,
    "deeplabv3_resnet50": lambda: torchvision.models.get_model(
        "deeplabv3_resnet50", weights_backbone=None, num_classes=8
    ),
    "yolo11m": lambda: DetectionModel("yolo11m.yaml", verbose=False),
    "smp_unet": lambda: smp.Unet("resnet18", encoder_weights=None, classes=3),
    "yolov8n": lambda: DetectionModel("yolov8n.yaml", verbose=False),
}


@pytest.mark.parametrize("autocast", [None, torch.bfloat16], ids=["fp32", "bf16"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_as_exact_as_in_eager_mode_at_full_memory_and_at_the_floor(name, autocast, device):
    if autocast and device == "cpu":
        pytest.skip("16-bit models are slow on a CPU; test_operations.py has bf16 there")
    shape = (8, 3, 128, 128) if autocast else (3, 3, 48 if name == "unet" else 64, 64)
    assert compare_on_random_images(MODELS[name]().to(device), shape, autocast=autocast, also_at_the_floor=True) == []
