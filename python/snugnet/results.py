"""What the jobs return. Fields have the names of the command's JSON: sizes are bytes, scores and boxes fractions."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Result:
    """Prints as the command would print it."""

    _text: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self._text or repr(self)


@dataclass(frozen=True, kw_only=True)
class Forecast(Result):
    """What a framework needs for a model, at the largest size that it uses."""

    framework: str
    fits: bool
    device_name: str
    device_bytes: int  # as nvidia-smi would show
    device_bytes_high: int  # a bound that the run will not pass
    allocated_bytes: int
    host_bytes: int
    parts: dict[str, int]  # device_bytes by purpose
    layers: int
    parameters: int
    batch: int
    subdivisions: int
    width: int
    height: int


@dataclass(frozen=True, kw_only=True)
class DarknetPlan(Forecast):
    build: str
    budget_bytes: int | None  # None with neither a card nor `memory`
    verdict: Literal["fits", "may not fit", "does not fit", "unknown"]
    reasons: list[str]
    device_assumed: bool  # no card was named or found


@dataclass(frozen=True, kw_only=True)
class PyTorchPlan(Result):
    """What eager PyTorch needs for the same step on a GPU."""

    device_name: str
    device_bytes: int
    device_bytes_high: int
    allocated_bytes: int
    parts: dict[str, int]
    fits: bool  # even device_bytes_high
    largest_batch: int | None = None


@dataclass(frozen=True, kw_only=True)
class Plan(Forecast):
    device: str
    precision: str
    budget_bytes: int
    floor_bytes: int  # the least `memory` that works
    untiled_floor_bytes: int  # the same without tiles
    fastest_bytes: int  # the least `memory` for full speed
    slowdown: float
    estimated_seconds: float  # of a training iteration, without loading; 0 for inference and for a PyTorch model
    recomputed_bytes: int
    offloaded_bytes: int
    tile_bytes: int  # the most that a tile holds, or 0
    link_bytes: int  # that an iteration moves to the host or from it, whichever is more
    unplanned_bytes: int
    floor_layer: int
    host_fits: bool
    inference: bool
    advice: str | None = None  # if it does not fit
    darknet: DarknetPlan | None = None
    snugnet_on_gpu: Plan | None = None  # on Darknet's card, where this plan is for the CPU
    # Of a PyTorch model:
    pytorch: PyTorchPlan | None = None
    largest_batch: int | None = None  # that fits the budget without tiles, if a card or `memory` was given


@dataclass(frozen=True, kw_only=True)
class BuiltInModel:
    name: str
    backbone: str  # its name at huggingface.co
    operations: int  # multiplications and additions for one image
    plan: Plan  # for training it at its usual size, batch and classes


@dataclass(frozen=True, kw_only=True)
class Models(Result):
    models: list[BuiltInModel]


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    framework: str
    batch: int
    subdivisions: int
    width: int
    height: int
    changed: list[str]
    device_name: str
    budget_bytes: int
    device_bytes: int
    device_bytes_high: int
    slowdown: float | None = None  # Snugnet's
    next_step: str | None = None
    written: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Progress(Result):
    iteration: int
    iterations: int
    loss: float
    average_loss: float
    learning_rate: float
    images_per_second: float
    seconds_left: float
    epochs: float
    device_bytes: int


@dataclass(frozen=True, kw_only=True)
class Scores(Result):
    """Those of other kinds of model are None."""

    metric: str | None = None  # what map50 holds, such as "mAP@0.75" under iou=0.75
    map50: float | None = None
    map50_95: float | None = None  # COCO's mean over ten IoUs
    iou_threshold: float | None = None
    classes_left_out: list[str] | None = None  # of map50, since they have no box
    top1: float | None = None
    top_k: float | None = None
    k: int | None = None
    top1_voted: float | None = None
    pck: float | None = None
    mean_error: float | None = None  # in pixels


@dataclass(frozen=True, kw_only=True)
class Best(Scores):
    weights: Path


@dataclass(frozen=True, kw_only=True)
class Training(Scores):
    weights: Path  # the final file; if the run was stopped, what it saved
    stopped: bool
    iterations: int  # the number of the last one
    first_loss: float
    loss: float
    device: str
    precision: str
    seed: int
    skipped_updates: int
    images_per_second: float
    allocated_bytes: int
    device_bytes: int  # the most that was measured
    best: Best | None = None  # if the run has validated
    earlier_run: Path | None = None  # the folder to which it moved an earlier run's files
    report: Path | None = None  # the page with its curves and scores, if one was written


@dataclass(frozen=True, kw_only=True)
class ClassScore:
    class_id: int
    name: str
    truths: int
    true_positives: int
    false_positives: int
    precision: float  # these three are a detector's at the threshold
    recall: float
    f1: float
    # A detector's only:
    average_precision: float | None = None
    average_precision_50_95: float | None = None
    best_threshold: float | None = None  # at which F1 is highest
    best_f1: float | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    images: int
    classes: list[ClassScore] = field(default_factory=list)  # a detector's or a classifier's


@dataclass(frozen=True, kw_only=True)
class LikelyClass:
    class_id: int
    name: str
    confidence: float


@dataclass(frozen=True, kw_only=True)
class DetectedObject(LikelyClass):
    box: tuple[float, float, float, float]  # centre x, centre y, width, height


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    """An image's or a frame's objects, or classes, or joints. The most confident come first."""

    path: Path | None  # None for an array or a stream
    width: int
    height: int
    objects: list[DetectedObject] = field(default_factory=list)
    classes: list[LikelyClass] = field(default_factory=list)
    joints: list[tuple[float, float]] = field(default_factory=list)
    drawing: Path | None = None
    frame: int | None = None  # in a video, from 0
    time: float | None = None  # of that frame, in seconds
    url: str | None = None  # of a stream, without its password and parameters


@dataclass(frozen=True, kw_only=True)
class ExportedTensor:
    name: str
    shape: tuple[str | int, ...]  # "batch", which may be any size, and then the fixed sizes


@dataclass(frozen=True, kw_only=True)
class Export(Result):
    path: Path
    file_bytes: int
    tensors: int = 0  # in a safetensors file. The rest is for ONNX
    opset: int = 0
    input: ExportedTensor | None = None
    outputs: list[ExportedTensor] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)  # as in the file


@dataclass(frozen=True, kw_only=True)
class KernelTime:
    """All calls of one kind of kernel, in one iteration."""

    name: str
    calls: int
    seconds: float  # with nothing running beside them
    bytes: int  # the fewest that they must read and write
    estimated_seconds: float  # by the roofline model that plans go by
    layer: int | None = None  # if it is of one layer's calls only


@dataclass(frozen=True, kw_only=True)
class Benchmark(Result):
    device: str
    precision: str
    iterations: int  # that were timed
    images_per_second: float
    allocated_bytes: int
    device_bytes: int  # the most that was measured
    seconds_per_iteration: float
    kernels: list[KernelTime] = field(default_factory=list)  # under `breakdown`, the slowest first
    layers: list[KernelTime] = field(default_factory=list)  # the same for each layer


@dataclass(frozen=True, kw_only=True)
class Fault:
    kind: str
    count: int
    message: str


@dataclass(frozen=True, kw_only=True)
class SetSummary:
    images: int
    counts: list[int]  # each class's boxes or images, or how often each joint is known
    background_images: int


@dataclass(frozen=True, kw_only=True)
class Check(Result):
    ok: bool
    faults: list[Fault]
    warnings: list[str]
    notes: list[str]
    answers: str
    names: list[str]
    iterations: int  # that are ahead
    epochs: float
    sets: dict[str, SetSummary]  # "training" and "validation"
    plan: Plan | None = None


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    topic: str
    status: Literal["ok", "warning", "failed"]
    finding: str
    mend: str


@dataclass(frozen=True, kw_only=True)
class Checkup(Result):
    ok: bool
    checks: list[Diagnosis]
