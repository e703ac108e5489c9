"""These tests run against the installed wheel: tools/test-packages sets that up."""

import os

import pytest
import torch

os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def fresh_start(monkeypatch):
    torch.compiler.reset()
    torch.manual_seed(0)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        assert os.environ.get("SNUGNET_REQUIRE_GPU") != "1", "SNUGNET_REQUIRE_GPU is set, but PyTorch sees no GPU"
        pytest.skip("PyTorch sees no GPU")
    return request.param
