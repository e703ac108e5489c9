"""Plans GPU memory for the models of PyTorch, Darknet, DeepPose and CUDA-CNN, and trains them within it."""

import importlib
from types import ModuleType

from snugnet import _core
from snugnet._arguments import Options
from snugnet.errors import DoesNotFit, Error, InputError, SnugnetWarning
from snugnet.jobs import bench, check, doctor, evaluate, export, fit, models, plan, predict, train
from snugnet.model import Model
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
    PyTorchPlan,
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
    "Model",
    "Models",
    "Options",
    "Plan",
    "Prediction",
    "Progress",
    "PyTorchPlan",
    "SnugnetWarning",
    "Training",
    "bench",
    "check",
    "doctor",
    "evaluate",
    "export",
    "fit",
    "models",
    "plan",
    "predict",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    """snugnet.torch needs PyTorch, which is optional and slow to import."""
    if name != "torch":
        raise AttributeError(f"module 'snugnet' has no attribute '{name}'")
    return importlib.import_module("snugnet.torch")
