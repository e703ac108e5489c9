"""The built-in models, from Python."""

import hashlib
import http.server
import json
import shutil
import signal
import sys
import threading
from pathlib import Path

import pytest

import snugnet
from snugnet import _progress

BACKBONE = "mobilenetv3_small_100"
SIZE = {"width": 64, "height": 64, "batch": 2}
TINY = SIZE | {"backbone": BACKBONE, "neck": 16, "max_batches": 1}

pytestmark = pytest.mark.filterwarnings("ignore::snugnet.SnugnetWarning")  # that one image is few


@pytest.fixture
def backbone():
    """The bytes of a file with timm's names."""
    overrides = {key: value for key, value in TINY.items() if key != "neck"}
    for name in ("cat", "dog"):
        Path("pets", name).mkdir(parents=True)
        shutil.copy("scene.png", Path("pets", name))
    run = snugnet.train("pets", from_scratch=True, out="classifier", device="cpu", overrides=overrides)
    return snugnet.export(run.weights, "backbone.safetensors").path.read_bytes()


@pytest.fixture
def mirror(backbone, monkeypatch):
    files = {"model.safetensors": backbone, "config.json": b"{}", "README.md": b"---\nlicense: mit\n---\n"}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = files[Path(self.path).name]
            self.send_response(200)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", len(body))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files[Path(self.path).name])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "*")
        yield
        server.shutdown()


def test_models_are_the_commands(run):
    listed = snugnet.models(card="t4", overrides=SIZE)
    settings = [f"--set={key}={value}" for key, value in SIZE.items()]
    assert f"{listed}\n" == run(sys.executable, "-m", "snugnet", "models", "--card", "t4", *settings).stdout
    small, medium, *_ = listed.models
    assert (small.name, small.plan.width) == ("detector-small", 64)
    assert 0 < small.operations < medium.operations
    assert 0 < small.plan.estimated_seconds < medium.plan.estimated_seconds


def test_data_alone_is_planned_checked_and_trained():
    options = {"device": "cpu", "overrides": TINY}
    plan = snugnet.plan("net.data", **options)
    assert snugnet.check("net.data", from_scratch=True, **options).plan.allocated_bytes == plan.allocated_bytes
    assert "from-scratch" in snugnet.check("net.data", "small", **options).faults[0].message
    with pytest.raises(snugnet.InputError, match="HF_HUB_OFFLINE"):
        snugnet.train("net.data", **options)
    run = snugnet.train("net.data", from_scratch=True, **options)
    assert (run.weights.name, run.allocated_bytes) == ("detector-small_final.weights", plan.allocated_bytes)
    assert snugnet.train("net.data", run.weights, device="cpu", overrides={"max_batches": 2}).iterations == 2


def test_the_overlap_is_the_models_unless_it_is_given():
    weights = snugnet.train("net.data", from_scratch=True, device="cpu", overrides=TINY | {"nms": 0.1}).weights
    model = snugnet.Model(weights, device="cpu")
    own = model("scene.png", threshold=0)
    assert own == model("scene.png", threshold=0, nms=0.1)
    assert len(own.objects) < len(model("scene.png", threshold=0, nms=0.45).objects)
    assert snugnet.predict(weights, "scene.png", threshold=0, device="cpu") == [own]
    with pytest.raises(snugnet.InputError, match="nms is a fraction"):
        model("scene.png", nms=2)


def test_a_backbone_comes_from_a_folder(backbone, caplog):
    Path("timm").mkdir()
    Path("timm/model.safetensors").write_bytes(backbone)
    Path("timm/config.json").write_text(json.dumps({"architecture": BACKBONE}))
    with caplog.at_level("INFO", "snugnet"):
        snugnet.train("net.data", pretrained=Path("timm"), device="cpu", overrides=SIZE | {"max_batches": 1})
    assert "starts from timm/model.safetensors" in caplog.text


@pytest.mark.usefixtures("mirror")
def test_a_download_can_be_interrupted_and_is_shown(monkeypatch, capfd, tmp_path):
    def interrupt_a_download(self, done, total, line):
        if "downloading" in line:
            signal.default_int_handler(signal.SIGINT, None)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_progress.Bar, "show", interrupt_a_download)
        snugnet.check("net.data", device="cpu", overrides=TINY)
    assert not list((tmp_path / "caches").rglob("model.*"))

    monkeypatch.setattr(_progress._LogLines, "_period", 0)
    snugnet.train("net.data", progress=True, device="cpu", overrides=TINY)
    assert "downloading, in KiB" in capfd.readouterr().err
