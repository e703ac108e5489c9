"""Each function is the command of the same name, and each keyword its option."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

from snugnet import _core
from snugnet._arguments import Options, fraction, gather, with_optional_model
from snugnet._images import AnyPath, Image, is_file, one_by_one, pixels_of
from snugnet._progress import bar_for
from snugnet._reports import read, read_prediction
from snugnet._watcher import Watcher
from snugnet.errors import InputError
from snugnet.results import (
    Benchmark,
    Check,
    Checkup,
    DarknetPlan,
    Evaluation,
    Export,
    Fit,
    Models,
    Plan,
    Prediction,
    Progress,
    Training,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

Darknet = Literal["darknet", "darknet-pjreddie", "darknet-hank"]
Build = Literal["half", "cudnn", "plain"]


@overload
def plan(
    model: AnyPath,
    *,
    framework: Literal["snugnet"] | None = None,
    card: str | None = None,
    build: Build | None = None,
    map: bool = False,
    inference: bool = False,
    **options: Unpack[Options],
) -> Plan: ...
@overload
def plan(
    model: AnyPath,
    *,
    framework: Darknet,
    card: str | None = None,
    build: Build | None = None,
    map: bool = False,
    inference: bool = False,
    **options: Unpack[Options],
) -> DarknetPlan: ...
def plan(
    model: AnyPath,
    *,
    framework: str | None = None,
    card: str | None = None,
    build: Build | None = None,
    map: bool = False,
    inference: bool = False,
    **options: Unpack[Options],
) -> Plan | DarknetPlan:
    """How much memory the model needs: with no `framework`, Snugnet's plan, with Darknet's in `darknet`.

    A data set in place of `model` stands for the built-in model that train() would choose for it. A plan that does not
    fit is a result, not an exception.
    """
    report = _core.plan(
        gather(
            options, model=model, framework=framework or "", card=card, build=build or "", map=map, inference=inference
        )
    )
    return read(Plan, report) if framework in (None, "", "snugnet") else read(DarknetPlan, report)


def fit(
    model: AnyPath,
    *,
    framework: Literal["snugnet"] | Darknet = "snugnet",
    card: str | None = None,
    vary: Literal["subdivisions", "size", "mini-batch"] | None = None,
    max_slowdown: float = 1.3,
    write: AnyPath | None = None,
    build: Build | None = None,
    map: bool = False,
    inference: bool = False,
    **options: Unpack[Options],
) -> Fit:
    """The most demanding setting that fits, or else DoesNotFit. `write` saves a copy of the model with it."""
    arguments = gather(
        options,
        model=model,
        framework=framework,
        card=card,
        vary=vary or "",
        max_slowdown=max_slowdown,
        write=write,
        build=build or "",
        map=map,
        inference=inference,
    )
    return read(Fit, _core.fit(arguments))


def models(*, card: str | None = None, **options: Unpack[Options]) -> Models:
    """The built-in models, each with a plan for training it at its usual size."""
    return read(Models, _core.models(gather(options, card=card)))


def train(
    data: AnyPath,
    model: AnyPath | None = None,
    weights: AnyPath | None = None,
    *,
    from_scratch: bool = False,
    pretrained: AnyPath | None = None,
    out: AnyPath | None = None,
    resume: bool = False,
    clear: bool = False,
    fine_tune: bool = False,
    chart: AnyPath | None = None,
    samples: AnyPath | None = None,
    allow_missing_labels: bool = False,
    skip_bad_images: bool = False,
    ignore_orientation: bool = False,
    on_iteration: Callable[[Progress], object] | None = None,
    on_validation: Callable[[int, Evaluation], object] | None = None,
    should_stop: Callable[[], object] | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Training:
    """Trains a model, and validates if `data` has a validation set.

    `data` is a data set's folder, its data.yaml or COCO JSON, or a .data file. `model` is "small" (the default),
    "medium" or "large" for a built-in model that suits the data, or a model file. train(data, weights) takes the
    built-in model that the run stored.

    Without `weights`, a model file starts from scratch, and a built-in model from a backbone that is downloaded once.
    `pretrained` is a folder with that backbone instead, and `from_scratch` does without.

    A terminal or a notebook shows a progress bar, unless there is an `on_iteration` or `progress` says otherwise.

    Once `should_stop` says yes, the run saves and returns. On Ctrl-C, or an exception from a callback, it saves and
    then raises. `resume` goes on from there.
    """
    arguments = gather(
        options,
        data=data,
        model=model or "",
        weights=weights,
        from_scratch=from_scratch,
        pretrained=pretrained,
        out=out,
        resume=resume,
        clear=clear,
        fine_tune=fine_tune,
        chart=chart,
        samples=samples,
        allow_missing_labels=allow_missing_labels,
        skip_bad_images=skip_bad_images,
        ignore_orientation=ignore_orientation,
    )
    bar = bar_for(progress, on_iteration is not None)
    arguments.on_check = bar.show
    bar.make_way_for(arguments)
    with Watcher(on_iteration, on_validation, should_stop, bar) as watcher:
        with bar:
            result = read(Training, _core.train(arguments, watcher))
        watcher.on_end(result)
    return result


def check(
    data: AnyPath,
    model: AnyPath | None = None,
    weights: AnyPath | None = None,
    *,
    from_scratch: bool = False,
    pretrained: AnyPath | None = None,
    card: str | None = None,
    out: AnyPath | None = None,
    resume: bool = False,
    clear: bool = False,
    fine_tune: bool = False,
    allow_missing_labels: bool = False,
    skip_bad_images: bool = False,
    ignore_orientation: bool = False,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Check:
    """All that train() would refuse or warn of, and a summary of the data. A fault is a result, not an exception."""
    arguments = gather(
        options,
        data=data,
        model=model or "",
        weights=weights,
        from_scratch=from_scratch,
        pretrained=pretrained,
        card=card,
        out=out,
        resume=resume,
        clear=clear,
        fine_tune=fine_tune,
        allow_missing_labels=allow_missing_labels,
        skip_bad_images=skip_bad_images,
        ignore_orientation=ignore_orientation,
    )
    bar = bar_for(progress, has_callback=False)
    arguments.on_check = bar.show
    bar.make_way_for(arguments)
    with bar:
        return read(Check, _core.check(arguments))


def doctor(**options: Unpack[Options]) -> Checkup:
    """Examines this machine, and trains a tiny model on `device`; by default, on every device."""
    return read(Checkup, _core.doctor(gather(options)))


def evaluate(
    data: AnyPath,
    model: AnyPath | None = None,
    weights: AnyPath | None = None,
    *,
    threshold: float = 0.25,
    iou: float = 0.5,
    points: int = 0,
    html: AnyPath | None = None,
    allow_missing_labels: bool = False,
    skip_bad_images: bool = False,
    ignore_orientation: bool = False,
    **options: Unpack[Options],
) -> Evaluation:
    """Scores the validation set: a detector by mAP, a classifier by top 1, a pose model by PCK.

    `data` is as for train(). evaluate(data, weights) takes the model that the run stored. `html` is for a page with the
    curves, the confusion matrix and the worst images.
    """
    model, weights = with_optional_model(model=model, weights=weights)
    if points < 0:
        raise InputError(f"points is a whole number from 0, not {points}")
    arguments = gather(
        options,
        data=data,
        model=model,
        weights=weights,
        threshold=fraction("threshold", threshold),
        iou=fraction("iou", iou),
        points=points,
        html=html,
        allow_missing_labels=allow_missing_labels,
        skip_bad_images=skip_bad_images,
        ignore_orientation=ignore_orientation,
    )
    return read(Evaluation, _core.evaluate(arguments))


def predict(
    model: AnyPath | None = None,
    weights: Image | Iterable[Image] | None = None,
    images: Image | Iterable[Image] | None = None,
    *,
    threshold: float = 0.25,
    nms: float | None = None,
    top: int = 5,
    names: AnyPath | None = None,
    out: AnyPath | None = None,
    skip_bad_images: bool = False,
    ignore_orientation: bool = False,
    on_prediction: Callable[[Prediction], object] | None = None,
    should_stop: Callable[[], object] | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> list[Prediction]:
    """A prediction for each image and frame, in order. predict(weights, images) takes the model that the run stored.

    `images` is one or several of: an array of uint8 in grey or RGB, a PIL image, the path of an image, a video, a
    folder or a list, a glob, a camera's device, and a stream's URL. `out` is a folder for drawings, or one input's
    .png, .jpg or .mp4. `on_prediction` takes each as it comes, in place of the list, which a long video would fill.

    `nms` is by default the model's. Each call loads the model. Model loads it once.
    """
    model, weights, images = with_optional_model(model=model, weights=weights, images=images)
    listed = one_by_one(images)
    files = [image for image in listed if is_file(image)]
    places = sorted(range(len(listed)), key=lambda place: not is_file(listed[place]))  # the files come first
    found: list[list[Prediction]] = [[] for _ in listed]
    stopping = False

    def on_image(index: int, fields: dict[str, Any]) -> None:
        (on_prediction or found[places[index]].append)(read_prediction(fields))

    def stops() -> bool:
        nonlocal stopping
        stopping = stopping or bool(should_stop and should_stop())
        return stopping

    bar = bar_for(progress, on_prediction is not None)
    arguments = gather(
        options,
        model=model,
        weights=weights,
        files=files,
        threshold=fraction("threshold", threshold),
        nms=None if nms is None else fraction("nms", nms),
        top=top,
        names=names,
        out=out,
        skip_bad_images=skip_bad_images,
        ignore_orientation=ignore_orientation,
        on_image=on_image,
        on_progress=bar.show,
        should_stop=stops,
    )
    bar.make_way_for(arguments)
    with bar:
        _core.predict(arguments, [pixels_of(image) for image in listed if not is_file(image)])
    return [prediction for of_input in found for prediction in of_input]


def export(
    model: AnyPath | None = None,
    weights: AnyPath | None = None,
    out: AnyPath | None = None,
    *,
    names: AnyPath | None = None,
    **options: Unpack[Options],
) -> Export:
    """Writes the .onnx file `out`, which computes what predict() does, up to the suppression of overlapping boxes.

    If `out` ends in .safetensors, it gets the weights by name instead. export(weights, out) takes the model that the
    run stored.
    """
    model, weights, out = with_optional_model(model=model, weights=weights, out=out)
    return read(Export, _core.export(gather(options, model=model, weights=weights, out=out, names=names)))


def bench(
    model: AnyPath, *, iterations: int | None = None, breakdown: bool = False, **options: Unpack[Options]
) -> Benchmark:
    """Measures the speed and memory of training on generated images; by default, for about three seconds."""
    return read(Benchmark, _core.bench(gather(options, model=model, iterations=iterations, breakdown=breakdown)))
