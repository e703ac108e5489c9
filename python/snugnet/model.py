"""A trained model that stays on its device."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from snugnet import _core
from snugnet._arguments import Options, fraction, gather
from snugnet._images import AnyPath, Image, is_file, is_several, pixels_of
from snugnet._reports import read, read_prediction
from snugnet.results import Plan, Prediction

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model:
    """Loads once, and then gives what predict() gives. It holds its memory until it is deleted.

        model = snugnet.Model("backup/yolov4-tiny_best.weights")
        for found in model(frame[..., ::-1]).objects:  # OpenCV's frames are BGR
            print(found.name, found.confidence, found.box)

    `model` is the .cfg file, where the run did not store it. `batch` is how many images of a list the device takes at
    once; fewer take as long as that many. Threads may share a model, and take turns on the device.
    """

    names: list[str]  # of the classes
    plan: Plan  # its device, precision, size and memory

    def __init__(
        self,
        weights: AnyPath,
        *,
        model: AnyPath | None = None,
        names: AnyPath | None = None,
        batch: int = 1,
        ignore_orientation: bool = False,
        **options: Unpack[Options],
    ) -> None:
        arguments = gather(
            options, model=model or "", weights=weights, names=names, batch=batch, ignore_orientation=ignore_orientation
        )
        self._predictor = _core.Predictor.load(arguments)
        self._batch = batch
        self.names = self._predictor.names()
        self.plan = read(Plan, self._predictor.plan())

    @overload
    def __call__(  # type: ignore[overload-overlap]  # types do not tell an array of four dimensions from one image
        self, images: Image, *, threshold: float = ..., nms: float | None = ..., top: int = ...
    ) -> Prediction: ...
    @overload
    def __call__(
        self, images: Iterable[Image], *, threshold: float = ..., nms: float | None = ..., top: int = ...
    ) -> list[Prediction]: ...
    def __call__(
        self, images: Any, *, threshold: float = 0.25, nms: float | None = None, top: int = 5
    ) -> Prediction | list[Prediction]:
        """The prediction for one image, or a list for several: arrays of uint8 in grey or RGB, PIL images or paths."""
        several = is_several(images)
        listed = list(images) if several else [images]
        selection = fraction("threshold", threshold), None if nms is None else fraction("nms", nms), top
        found: list[Prediction] = []
        for first in range(0, len(listed), self._batch):  # so that Ctrl-C is heard, and few are converted at once
            batch = [image if is_file(image) else pixels_of(image) for image in listed[first : first + self._batch]]
            found += map(read_prediction, self._predictor.predict(batch, *selection))
        return found if several else found[0]

    def __repr__(self) -> str:
        plan = self.plan
        return f"<snugnet.Model: {plan.width}x{plan.height} on {plan.device}, in {plan.precision}>"
