"""Plans GPU memory for the models of Darknet, DeepPose and CUDA-CNN, and trains them within it."""

from snugnet import _core
from snugnet._arguments import Options
from snugnet.errors import DoesNotFit, Error, InputError, SnugnetWarning
from snugnet.jobs import check, doctor, evaluate, fit, plan, predict, train
from snugnet.results import Check, Checkup, DarknetPlan, Evaluation, Fit, Plan, Prediction, Progress, Training

__version__ = _core.version
__all__ = [
    "Check",
    "Checkup",
    "DarknetPlan",
    "DoesNotFit",
    "Error",
    "Evaluation",
    "Fit",
    "InputError",
    "Options",
    "Plan",
    "Prediction",
    "Progress",
    "SnugnetWarning",
    "Training",
    "check",
    "doctor",
    "evaluate",
    "fit",
    "plan",
    "predict",
    "train",
]
