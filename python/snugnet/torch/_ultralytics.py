"""The one line for an Ultralytics model. It uses only the objects that it is handed, and never imports that package."""

from __future__ import annotations

import statistics
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from snugnet.errors import InputError
from snugnet.torch._budget import LIBRARY_BYTES, Budget

Yolo = TypeVar("Yolo")


def attach(yolo: Yolo, memory: int | str | None = None, *, reserve: int | str | None = None) -> Yolo:
    """From now on yolo.train() runs through Snugnet, its validation too. Checkpoints hold no trace of that."""
    if not hasattr(yolo, "add_callback"):
        raise InputError(
            f"attach takes a model such as YOLO('yolo11n.pt'), not a {type(yolo).__name__}\n"
            '  For any other, use torch.compile(model, backend="snugnet").'
        )
    yolo.add_callback("on_pretrain_routine_end", _Attachment(Budget.of({"memory": memory, "reserve": reserve})))
    return yolo


class _Attachment:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def __call__(self, trainer: Any) -> None:
        is_parallel = isinstance(trainer.model, nn.parallel.DistributedDataParallel)
        model = trainer.model.module if is_parallel else trainer.model
        model = getattr(model, "_orig_mod", model)
        reserve = self._budget.reserve
        options = {"memory": self._budget.memory, "reserve": _reserve(trainer, model) if reserve is None else reserve}
        if is_parallel:
            trainer.model.module = _Trained(model, options)
        else:
            trainer.model = _Trained(model, options)
        trainer.validator.init_metrics = _Validation(trainer.validator, options)


def _reserve(trainer: Any, model: nn.Module) -> int:
    """For Adam, the next images, and the loss, whose assigner has a row of all anchors for each box."""
    mosaic_images, assigner_copies, output_copies = 4, 12, 8
    counts = [len(label["cls"]) for label in getattr(trainer.train_loader.dataset, "labels", ()) if "cls" in label]
    boxes = max(max(counts), mosaic_images * statistics.fmean(counts)) if counts else 0
    side = trainer.args.imgsz
    anchors = sum((side // int(stride)) ** 2 for stride in getattr(model, "stride", ()) if stride > 1)
    outputs = getattr(model.model[-1], "no", 0)
    per_image = anchors * (assigner_copies * boxes + output_copies * outputs) + 3 * side**2 * 3
    return int(
        3 * sum(own.nbytes for own in model.parameters()) + 4 * trainer.batch_size * per_image + 2 * LIBRARY_BYTES
    )


class _Trained(nn.Module):
    """Stands in for the trainer's model, as torch.compile's wrapper would, but leaves the loss to PyTorch."""

    def __init__(self, model: nn.Module, options: dict[str, Any]) -> None:
        super().__init__()
        self._orig_mod = model  # by this name, Ultralytics finds what to save and to average
        self._predict = torch.compile(_predict, backend="snugnet", options=options)

    def forward(self, batch: Tensor | dict[str, Any]) -> Any:
        if isinstance(batch, Tensor):
            return self._predict(self._orig_mod, batch)
        return self._orig_mod.loss(batch, self._predict(self._orig_mod, batch["img"]))

    def __getattr__(self, name: str) -> Any:
        model = super().__getattr__("_orig_mod")
        return model if name == "_orig_mod" else getattr(model, name)


def _predict(model: nn.Module, images: Tensor) -> Any:
    return model(images)


def _features(layers: list[Any], images: Tensor) -> Any:
    """What the last of the layers reads. Each names its inputs in `f`, where -1 is the layer before."""
    results: list[Any] = []
    for layer in layers:
        earlier = results or [images]
        given = earlier[layer.f] if isinstance(layer.f, int) else [earlier[index] for index in layer.f]
        if layer is layers[-1]:
            return given
        results.append(layer(given))


class _Validation:
    """A validator shows the model that it is about to run only to its init_metrics, so this stands in for that.

    Until the validation ends, Snugnet runs all but the head, whose decoding picks boxes by their values.
    """

    def __init__(self, validator: Any, options: dict[str, Any]) -> None:
        self._init_metrics = validator.init_metrics
        self._features = torch.compile(_features, backend="snugnet", options=options)
        self._model: Any = None
        validator.add_callback("on_val_end", self._restore)

    def __call__(self, given: Any) -> None:
        self._init_metrics(given)
        model = self._model = given if hasattr(given, "_predict_once") else given.model
        layers = list(model.model)
        model._predict_once = lambda images, *_arguments, **_named: layers[-1](self._features(layers, images))

    def _restore(self, _validator: object) -> None:
        if self._model is not None:
            del self._model._predict_once
            self._model = None
