"""The forecast of eager PyTorch's memory, and the model of the caching allocator under it."""

import pytest
import timm
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from snugnet.torch._caching_allocator import MIB, CachingAllocator
from snugnet.torch._eager import eager_need


def need(model, *inputs, autocast=None, optimizer="sgd"):
    return eager_need(model, inputs, autocast=autocast, optimizer=optimizer, context_bytes=520 * MIB)


@pytest.mark.parametrize(
    ("size", "allocated", "reserved"),
    [
        (1, 512, 2 * MIB),
        (MIB, MIB, 2 * MIB),
        (MIB + 1, MIB + 512, 20 * MIB),
        (10 * MIB + 512, 10 * MIB + 512, 12 * MIB),
        (11 * MIB, 12 * MIB, 12 * MIB),  # what is left is too small to split off
    ],
)
def test_sizes_of_blocks_and_segments(size, allocated, reserved):
    allocator = CachingAllocator()
    allocator.allocate(size)
    assert (allocator.allocated, allocator.reserved) == (allocated, reserved)


def test_free_neighbours_merge():
    allocator = CachingAllocator()
    first, middle, last = (allocator.allocate(6 * MIB) for _ in range(3))
    for block in (first, last, middle):
        allocator.free(block)
    allocator.allocate(20 * MIB)
    assert allocator.reserved == 20 * MIB


def test_best_fit_within_one_segment_and_one_pool():
    allocator = CachingAllocator()
    for block in [allocator.allocate(size * MIB) for size in (40, 30)]:
        allocator.free(block)
    allocator.allocate(50 * MIB)
    allocator.allocate(512)
    assert allocator.reserved == (40 + 30 + 50 + 2) * MIB
    allocator.allocate(25 * MIB)
    allocator.allocate(40 * MIB)
    assert allocator.reserved == (40 + 30 + 50 + 2) * MIB


# Measured on an H100 with PyTorch 2.11, at 224 x 224.
@pytest.mark.parametrize(
    ("name", "batch", "autocast", "layout", "optimizer", "process_mib", "allocated_mib"),
    [
        ("resnet18", 8, None, torch.contiguous_format, "sgd", 1202, 375),
        ("vgg11", 32, torch.bfloat16, torch.channels_last, "adamw", 4866, 3224),
        ("convnext_tiny", 64, torch.bfloat16, torch.channels_last, "adamw", 5272, 4301),
    ],
)
def test_forecast_is_near_measurement(name, batch, autocast, layout, optimizer, process_mib, allocated_mib):
    with torch.device("meta"):
        model = timm.create_model(name).to(memory_format=layout)
        images = torch.empty(batch, 3, 224, 224, memory_format=layout)
    forecast = need(model, images, autocast=autocast, optimizer=optimizer)
    assert forecast.device_bytes / MIB == pytest.approx(process_mib, rel=0.05)
    assert forecast.allocated_bytes / MIB == pytest.approx(allocated_mib, rel=0.05)
    assert process_mib < forecast.device_bytes_high / MIB < 1.4 * process_mib
    assert sum(forecast.parts.values()) == forecast.device_bytes
    assert all(weight.grad is None for weight in model.parameters())
    assert not torch.is_autocast_enabled("cuda")


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoints_save_memory_under_autocast(reentrant):
    class Checkpointed(nn.Sequential):
        def forward(self, x):
            for block in self:
                x = checkpoint(block, x, use_reentrant=reentrant)
            return x

    with torch.device("meta"):
        blocks = [nn.Sequential(nn.Conv2d(8, 64, 1), nn.GELU(), nn.Conv2d(64, 8, 1)) for _ in range(8)]
        x = torch.empty(8, 8, 128, 128, requires_grad=True)
    plain, saving = (need(kind(*blocks), x, autocast=torch.bfloat16) for kind in (nn.Sequential, Checkpointed))
    assert saving.allocated_bytes < plain.allocated_bytes / 2
    assert x.grad is None
