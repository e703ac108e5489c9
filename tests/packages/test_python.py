"""The Python package's jobs."""

import dataclasses
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import snugnet


def predict(images, **keywords):
    return snugnet.predict("net.cfg", "start.weights", images, threshold=0.1, device="cpu", **keywords)


@pytest.fixture
def scene():
    return np.asarray(Image.open("scene.png").convert("RGB"))


def test_a_plan_has_the_commands_figures_and_text(run):
    command = (sys.executable, "-m", "snugnet", "plan", "net.cfg", "--card", "t4", "--set", "width=96")
    expected = json.loads(run(*command, "--json").stdout)
    plan = snugnet.plan(Path("net.cfg"), card="t4", overrides={"width": 96})
    assert (plan.width, plan.floor_bytes, plan.parts) == (96, expected["floor_bytes"], expected["parts"])
    assert plan.darknet.device_bytes == expected["darknet"]["device_bytes"]
    assert plan.darknet == snugnet.plan("net.cfg", framework="darknet", card="t4", overrides={"width": 96})
    assert f"{plan}\n" == run(*command).stdout


def test_a_plan_that_does_not_fit_is_a_result_but_such_a_run_is_an_exception():
    plan = snugnet.plan("net.cfg", device="cpu", memory="1KiB")
    assert not plan.fits
    assert snugnet.plan("net.cfg", device="cpu", memory=plan.floor_bytes).fits
    with pytest.raises(snugnet.DoesNotFit, match="KiB"):
        snugnet.train("net.data", "net.cfg", device="cpu", memory="1KiB")


def test_fit_writes_a_model_that_fits():
    limits = {"framework": "darknet", "card": "t4", "memory": "1GiB"}
    fit = snugnet.fit("net.cfg", vary="size", write="fitted.cfg", **limits)
    plan = snugnet.plan(fit.written, **limits)
    assert plan.fits
    assert plan.width == fit.width > 64


def test_training_reaches_darknets_losses_and_reports_them():
    seen, validations = [], []
    result = snugnet.train(
        "net.data",
        "net.cfg",
        "start.weights",
        out="out",
        chart="chart.png",
        device="cpu",
        on_iteration=seen.append,
        on_validation=lambda *arguments: validations.append(arguments),
    )
    assert [progress.iteration for progress in seen] == [1, 2, 3]
    assert [progress.loss for progress in seen] == pytest.approx(np.loadtxt("expected-loss.txt"), rel=1e-3)
    assert (result.weights, result.stopped) == (Path("out/net_final.weights"), False)
    assert Path("chart.png").exists()
    assert result.report.exists()

    scores = snugnet.evaluate("net.data", "net.cfg", result.weights, device="cpu")
    assert validations == [(3, scores)]
    assert scores.map50 == result.map50
    assert [own.name for own in scores.classes] == Path("net.names").read_text().split()


def test_a_classifier_gives_classes(source):
    folder = source / "tests/steps/classifier"
    (found,) = snugnet.predict(folder / "net.cfg", folder / "start.weights", "scene.png", top=2, device="cpu")
    assert (len(found.classes), found.objects) == (2, [])
    assert found.classes[0].confidence >= found.classes[1].confidence


def test_each_class_has_all_of_the_commands_scores(run, source, monkeypatch):
    for folder in (Path.cwd(), source / "tests/steps/classifier"):
        page = Path("page.html").absolute()
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            command = (sys.executable, "-m", "snugnet", "eval", "net.data", "net.cfg", "expected.weights", "--json")
            expected = json.loads(run(*command, "--device", "cpu").stdout)["classes"]
            scores = snugnet.evaluate("net.data", "net.cfg", "expected.weights", html=page, device="cpu")
        assert expected
        assert [
            {key: value for key, value in vars(own).items() if value is not None} for own in scores.classes
        ] == expected
        assert "The worst images" in page.read_text()
        page.unlink()


def test_an_array_gives_what_its_file_gives(scene):
    (of_file,) = predict("scene.png")
    assert of_file.objects
    expected = dataclasses.replace(of_file, path=None)
    assert predict(scene) == [expected]
    assert predict(np.asfortranarray(scene)) == [expected]
    assert [found.objects for found in predict(np.stack([scene, scene]))] == [of_file.objects] * 2


def test_files_and_arrays_keep_their_order_and_are_drawn(scene):
    grey = scene[:40, :, 0]
    Image.fromarray(grey).save("grey.png")
    found = predict([grey, "scene.png", scene, Path("grey.png")], out="drawn")
    assert [image.path for image in found] == [None, Path("scene.png"), None, Path("grey.png")]
    assert (found[0].height, found[0].objects) == (40, found[3].objects)
    assert len({image.drawing for image in found}) == 4
    assert found[1].drawing.read_bytes() == found[2].drawing.read_bytes()


@pytest.mark.parametrize(
    ("shape", "dtype", "named"),
    [
        ((8, 8, 3), "float32", "uint8, not float32"),
        ((8, 8, 4), "uint8", "alpha"),
        ((3, 8, 8), "uint8", "channels last"),
        ((0, 8, 3), "uint8", "no pixels"),
        ((8,), "uint8", "shape"),
    ],
)
def test_an_array_that_is_no_image_is_refused(shape, dtype, named):
    with pytest.raises(snugnet.InputError, match=named):
        predict(np.zeros(shape, dtype))


@pytest.mark.parametrize(
    ("keywords", "kind", "named"),
    [
        ({"memroy": "1GiB"}, TypeError, "memroy"),
        ({"seed": "one"}, TypeError, "seed cannot be 'one'"),
        ({"memory": "plenty"}, snugnet.InputError, "plenty"),
        ({"threshold": 25}, snugnet.InputError, "0 to 1"),
    ],
)
def test_a_wrong_argument_is_named(keywords, kind, named):
    with pytest.raises(kind, match=named):
        snugnet.evaluate("net.data", "net.cfg", "start.weights", **keywords)


def test_a_name_that_is_not_utf8_is_read_and_quoted():
    name = os.fsdecode(b"caf\xe9.cfg")
    with pytest.raises(snugnet.InputError, match=r"caf\\xe9\.cfg"):
        snugnet.plan(name)
    Path("net.cfg").rename(name)
    assert snugnet.plan(name, device="cpu").fits


def test_a_run_that_diverges_is_an_error():
    with pytest.raises(snugnet.Error, match="diverged") as raised:
        snugnet.train("net.data", "net.cfg", device="cpu", overrides={"learning_rate": 1000, "max_batches": 50})
    assert raised.type is snugnet.Error


def test_a_warning_blames_the_callers_line():
    Path("net.cfg").write_text(Path("net.cfg").read_text().replace("subdivisions", "subdivison"))
    with pytest.warns(snugnet.SnugnetWarning, match="net.cfg:3") as warned:
        snugnet.plan("net.cfg", device="cpu")
    assert warned[0].filename == __file__


def test_an_export_is_the_commands(run):
    command = (sys.executable, "-m", "snugnet", "export", "net.cfg", "start.weights", "commands.onnx")
    expected = json.loads(run(*command, "--set", "width=96", "--json").stdout)
    exported = snugnet.export("net.cfg", "start.weights", Path("own.onnx"), overrides={"width": 96})
    assert exported.path.read_bytes() == Path("commands.onnx").read_bytes()
    assert exported.input.shape == ("batch", 3, 64, 96)
    assert [output.name for output in exported.outputs] == ["boxes", "scores"]
    assert exported.metadata == expected["metadata"]


def test_an_export_may_be_the_weights_alone():
    exported = snugnet.export("net.cfg", "start.weights", "net.safetensors")
    assert (exported.tensors, exported.input, exported.file_bytes) == (8, None, exported.path.stat().st_size)


def test_an_export_takes_names_and_spares_its_inputs():
    names = [f"{name} 2" for name in Path("net.names").read_text().split()]
    Path("other.txt").write_text("\n".join(names))
    exported = snugnet.export("net.cfg", "start.weights", "net.onnx", names="other.txt")
    assert json.loads(exported.metadata["names"]) == names
    weights = Path("start.weights").read_bytes()
    with pytest.raises(snugnet.InputError, match="start.weights"):
        snugnet.export("net.cfg", "start.weights", "start.weights")
    assert Path("start.weights").read_bytes() == weights


def test_a_benchmark_takes_what_was_planned():
    measured = snugnet.bench("net.cfg", iterations=2, breakdown=True, device="cpu")
    assert (measured.iterations, measured.allocated_bytes) == (2, snugnet.plan("net.cfg", device="cpu").allocated_bytes)
    assert measured.images_per_second > 0
    assert measured.kernels[0].seconds >= measured.kernels[-1].seconds
    assert snugnet.bench("net.cfg", iterations=1, device="cpu").kernels == []
    with pytest.raises(snugnet.InputError, match="at least one iteration"):
        snugnet.bench("net.cfg", iterations=0, device="cpu")


def test_check_lists_faults():
    assert snugnet.check("net.data", "net.cfg", device="cpu").sets["training"].images == 1
    Path("scene.txt").unlink()
    checked = snugnet.check("net.data", "net.cfg", device="cpu")
    assert not checked.ok
    assert checked.faults[0].kind == "missing labels"


def test_the_doctor_trains_on_the_cpu():
    checkup = snugnet.doctor(device="cpu")
    assert {check.topic: check.status for check in checkup.checks}["cpu step"] == "ok"
