"""snugnet.Model, predict() on folders and videos, and the progress bar."""

import os
import pty
import shutil
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import snugnet
from snugnet import _progress

FILES = ("net.cfg", "expected.weights")
USUAL = {"threshold": 0.2, "device": "cpu"}


@pytest.fixture
def model():
    return snugnet.Model("expected.weights", model="net.cfg", device="cpu")


@pytest.fixture
def picture():
    return Image.open("scene.png").convert("RGB")


@pytest.fixture
def clip():
    if not shutil.which("ffmpeg"):
        pytest.skip("FFmpeg is not installed")
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=64x48:r=10:d=2", "clip.mp4"], check=True)
    return "clip.mp4"


def test_a_model_gives_what_predict_gives_for_any_form_of_an_image(model, picture):
    (expected,) = snugnet.predict(*FILES, "scene.png", **USUAL)
    assert expected.objects
    assert model("scene.png", threshold=0.2) == expected
    assert model.names == Path("net.names").read_text().split()

    rgb = np.array(picture)
    bgr = rgb[..., ::-1].copy()
    framed = np.pad(bgr, ((3, 3), (5, 5), (0, 0)))
    forms = [picture, picture.convert("RGBA"), rgb, bgr[..., ::-1], framed[3:-3, 5:-5, ::-1], rgb[::-1].copy()[::-1]]
    forms += [np.asfortranarray(rgb), np.array(picture.convert("RGBA"))[..., :3]]
    assert [found.objects for found in model(forms, threshold=0.2)] == [expected.objects] * len(forms)
    assert model(bgr, threshold=0.2).objects != expected.objects
    assert model(picture.convert("L"), threshold=0.2) == model(np.array(picture.convert("L")), threshold=0.2)
    assert model([]) == []
    with pytest.raises(snugnet.InputError, match="more than 8 bits"):
        model(picture.convert("F"))


def test_threads_share_a_model(model, picture):
    frames = [np.roll(picture, 4 * shift, axis=1) for shift in range(8)] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda frame: model(frame, threshold=0.2), frames)) == model(frames, threshold=0.2)


def test_the_model_file_may_be_left_out():
    run = snugnet.train("net.data", "net.cfg", "start.weights", out="out", device="cpu")
    expected = snugnet.predict(model="net.cfg", weights=run.weights, images="scene.png", **USUAL)
    Path("net.cfg").unlink()
    assert snugnet.predict(run.weights, "scene.png", **USUAL) == expected
    assert snugnet.predict(run.weights, images="scene.png", **USUAL) == expected
    assert [snugnet.Model(run.weights, device="cpu")("scene.png", threshold=0.2)] == expected
    assert snugnet.evaluate("net.data", run.weights, device="cpu").map50 == run.map50
    assert snugnet.export(run.weights, "net.onnx").path.exists()
    with pytest.raises(TypeError, match="weights and images"):
        snugnet.predict(run.weights)


def test_a_folders_bad_image_is_a_warning_and_a_named_one_an_error(picture):
    Path("set").mkdir()
    for name in ("a.png", "c.png"):
        picture.save(f"set/{name}")
    Path("set/b.png").touch()
    with pytest.warns(snugnet.SnugnetWarning, match="b.png"):
        found = snugnet.predict(*FILES, ["set", picture, "set/c.*"], **USUAL)
    assert [image.path for image in found] == [Path("set/a.png"), Path("set/c.png"), None, Path("set/c.png")]
    with pytest.raises(snugnet.InputError, match="b.png"):
        snugnet.predict(*FILES, ["set/a.png", "set/b.png"], **USUAL)


def test_a_videos_frames_come_as_a_list_or_one_by_one(clip):
    frames = snugnet.predict(*FILES, clip, **USUAL)
    assert [(found.frame, found.time) for found in frames] == [(frame, frame / 10) for frame in range(20)]
    seen = []
    assert snugnet.predict(*FILES, clip, on_prediction=seen.append, should_stop=lambda: seen, **USUAL) == []
    assert seen == frames[:8]


def test_an_interrupted_video_is_still_written(clip):
    def interrupt(found):
        if found.frame == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        snugnet.predict(*FILES, clip, out="drawn.mp4", on_prediction=interrupt, **USUAL)
    assert len(snugnet.predict(*FILES, "drawn.mp4", **USUAL)) == 10


def test_a_terminal_gets_a_bar_and_a_log_nothing(monkeypatch, capfd):
    monkeypatch.setattr(_progress.Bar, "_period", 0)
    monkeypatch.setenv("TERM", "xterm")
    snugnet.predict(*FILES, "scene.png", **USUAL)
    assert capfd.readouterr().err == ""

    ours, theirs = pty.openpty()
    with open(theirs, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        snugnet.predict(*FILES, "scene.png", progress=False, **USUAL)
        snugnet.train("net.data", "net.cfg", device="cpu")
        terminal.write("end")
        terminal.flush()
        shown = ""
        while not shown.endswith("end"):
            shown += os.read(ours, 4096).decode()
    os.close(ours)
    before, _ = shown.split("\r\033[K[######..............] 1/3  loss")
    assert "images/s" not in before
    assert "[####################] 3/3" in shown


def test_a_notebook_gets_one_output_that_is_updated(monkeypatch):
    shown = []

    def display(bundle, raw, display_id):
        assert not shown
        shown.append(bundle)
        return types.SimpleNamespace(update=lambda bundle, raw: shown.append(bundle))

    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    monkeypatch.setattr(_progress.Bar, "_period", 0)
    snugnet.predict(*FILES, ["scene.png"] * 16, **USUAL)
    assert shown[0]["text/html"].startswith('<progress value="0.500"></progress> <code>8/16 images')
    assert shown[-1]["text/plain"].startswith("16/16 images")
