"""Plans GPU memory for the models of Darknet, DeepPose and CUDA-CNN, and trains them within it."""

from snugnet import _core
from snugnet._arguments import Options
from snugnet.errors import DoesNotFit, Error, InputError, SnugnetWarning
from snugnet.jobs import bench, check, doctor, evaluate, export, fit, plan, predict, train
from snugnet.results import (
    Benchmark,
    Check,
    Checkup,
    DarknetPlan,
    Evaluation,
    Export,
    Fit,
    Plan,
    Prediction,
    Progress,
    Training,
)

__version__ = _core.version
__all__ = [
    "Benchmark",
    "Check",
    "Checkup",
    "DarknetPlan",
    "DoesNotFit",
    "Error",
    "Evaluation",
    "Export",
    "Fit",
    "InputError",
    "Options",
    "Plan",
    "Prediction",
    "Progress",
    "SnugnetWarning",
    "Training",
    "bench",
    "check",
    "doctor",
    "evaluate",
    "export",
    "fit",
    "plan",
    "predict",
    "train",
]
