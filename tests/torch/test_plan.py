"""Forecasts, from Python and from the command."""

import json
import subprocess
import sys

import pytest
import timm
import torch

import snugnet
from snugnet import _torch_command


def images(count):
    return torch.empty(count, 3, 224, 224, device="meta")


@pytest.fixture(scope="module")
def resnet():
    return timm.create_model("resnet18")


def test_a_plan_for_the_cpu_is_what_the_backend_takes(resnet):
    x = torch.randn(4, 3, 64, 64)
    floor = snugnet.torch.plan(resnet, x).floor_bytes
    with pytest.raises(snugnet.DoesNotFit):
        torch.compile(resnet, backend="snugnet", options={"memory": floor - 1})(x)
    assert torch.compile(resnet, backend="snugnet", options={"memory": floor})(x).requires_grad


def test_the_largest_batches_fit_and_larger_ones_only_in_tiles(resnet):
    def plan(count):
        return snugnet.torch.plan(resnet, images(count), card="t4", memory="3GiB", optimizer="sgd")

    first = plan(32)
    assert (first.precision, first.batch, first.fits) == ("fp16", 32, True)
    assert sum(first.parts.values()) == first.device_bytes <= first.device_bytes_high <= 3 << 30
    assert first.device_bytes < first.pytorch.device_bytes < first.pytorch.device_bytes_high
    assert plan(first.pytorch.largest_batch).pytorch.fits
    largest = plan(first.largest_batch)
    assert largest.fits
    assert largest.slowdown > 1
    assert not largest.pytorch.fits
    too_large = plan(first.largest_batch * 11 // 10)
    assert too_large.untiled_floor_bytes > too_large.budget_bytes
    assert too_large.tile_bytes > 0
    refused = snugnet.torch.plan(resnet, images(32), card="t4", memory="512MiB", optimizer="sgd")
    assert not refused.fits
    assert f"memory={-(-refused.floor_bytes >> 20)}MiB" in refused.advice


def test_a_model_is_left_as_it_was(resnet):
    before = {name: own.clone() for name, own in resnet.state_dict().items()}
    snugnet.torch.plan(resnet, images(8))
    torch.testing.assert_close(resnet.state_dict(), before)


def test_the_command_plans_a_model_by_name():
    words = ["plan", "torchvision:squeezenet1_1", "--memory", "700MiB", "--set", "batch=512", "--json"]
    done = subprocess.run([sys.executable, "-m", "snugnet", *words], capture_output=True, text=True)
    plan = json.loads(done.stdout)
    assert (done.returncode, plan["fits"], plan["batch"], plan["width"]) == (3, False, 512, 224)
    assert plan["floor_bytes"] < plan["pytorch"]["device_bytes"]


def test_the_command_prints_both_sides(capsys):
    assert _torch_command.main(["timm:resnet10t", "--set", "width=96", "--set", "classes=3"]) == 0
    text = capsys.readouterr().out
    assert "a batch of 32 at 96x176" in text
    assert "Snugnet        fits" in text
    assert "Eager PyTorch  fits" in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["timm:resnet5o"], "The nearest: resnet50"),
        (["timm:resnet18", "--set", "batch=0"], "batch=64"),
        (["timm:resnet18", "--card", "abacus"], "abacus"),
        (["timm:resnet18", "--optimizer", "newton"], "adamw"),
        (["timm:resnet18", "--sweep", "x"], "--help"),
    ],
)
def test_the_command_names_the_cause_of_bad_input(words, cause, capsys):
    assert _torch_command.main(words) == 2
    assert cause in capsys.readouterr().err
