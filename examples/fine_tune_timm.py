#!/usr/bin/env python3
"""Fine-tunes a pretrained timm model on a folder of class folders, inside a budget. One line is Snugnet's.

Needs timm and the snugnet wheel. A fifth of the images are held out for the score.
"""

import argparse
from pathlib import Path

import timm
import torch
from torch.nn import functional as F
from torch.utils.data import DataLoader, Subset
from torchvision.datasets import ImageFolder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder with a folder for each class")
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--memory", help="such as 2GiB (default: what is free)")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--eager", action="store_true", help="leaves Snugnet out, to compare")
    parser.add_argument("--out", type=Path, default=Path("fine_tuned.pt"))
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Name another file with --out.")
    torch.manual_seed(options.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"

    def loader(training: bool) -> DataLoader:
        transform = timm.data.create_transform(options.size, is_training=training, scale=(0.5, 1.0))
        images = ImageFolder(options.images, transform)
        chosen = [index for index in range(len(images)) if (index % 5 > 0) == training]
        return DataLoader(Subset(images, chosen), options.batch, shuffle=training, num_workers=2)

    training, validation = loader(True), loader(False)
    plain = timm.create_model(options.model, pretrained=True, num_classes=len(training.dataset.dataset.classes))
    model = plain.to(device)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=options.epochs * len(training))
    scaler = torch.amp.GradScaler(device, enabled=device == "cuda")
    autocast = torch.autocast(device, torch.float16, enabled=device == "cuda")

    if not options.eager:
        model = torch.compile(model, backend="snugnet", options={"memory": options.memory})

    for epoch in range(1, options.epochs + 1):
        model.train()
        for images, labels in training:
            optimiser.zero_grad()
            with autocast:
                loss = F.cross_entropy(model(images.to(device)), labels.to(device))
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            schedule.step()

        model.eval()
        with torch.no_grad(), autocast:
            right = sum(
                int((model(images.to(device)).argmax(1).cpu() == labels).sum()) for images, labels in validation
            )
        print(f"epoch {epoch}: {100 * right / len(validation.dataset):.1f} % right")
    torch.save(plain.state_dict(), options.out)


if __name__ == "__main__":
    main()
