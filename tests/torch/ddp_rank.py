"""One of two ranks. usage: ddp_rank.py RANK FOLDER ddp|compile"""

import sys
import warnings
from pathlib import Path

import torch
from torch import distributed, nn

import snugnet


def model():
    """Without batch norm, whose statistics would be each rank's own."""
    torch.manual_seed(0)
    blocks = [
        nn.Sequential(nn.Conv2d(width, 64, 3, padding=1), nn.GroupNorm(4, 64), nn.GELU()) for width in (3, 64, 64)
    ]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 5))


def train(network, share):
    optimiser = torch.optim.SGD(network.parameters(), 0.1, momentum=0.9)
    for images in torch.randn(4, 8, 3, 8, 8, generator=torch.Generator().manual_seed(1)):
        optimiser.zero_grad()
        network(images[share]).square().mean().backward()
        optimiser.step()


if __name__ == "__main__":
    rank, folder, outermost = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    warnings.simplefilter("error", snugnet.SnugnetWarning)
    distributed.init_process_group("gloo", f"file://{folder}/meeting", world_size=2, rank=rank)
    plain = network = model()
    wrappers = [
        lambda inner: torch.compile(inner, backend="snugnet", mode="64MiB"),
        lambda inner: nn.parallel.DistributedDataParallel(inner, bucket_cap_mb=0.05),
    ]
    for wrap in wrappers if outermost == "ddp" else wrappers[::-1]:
        network = wrap(network)
    train(network, slice(rank, None, 2))
    if rank == 0:
        torch.save(plain.state_dict(), folder / "weights.pt")
    distributed.destroy_process_group()
