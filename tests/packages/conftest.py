import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A tiny detector's folder, outside the checkout, as the working directory."""
    folder = shutil.copytree(SOURCE / "tests/steps/yolo-mse", tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def isolation(tmp_path, monkeypatch):
    """No test may reach huggingface.co or the user's cache."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def run():
    """Runs a program with no LD_LIBRARY_PATH, and expects an exit code of it."""

    def run_program(*words, exit_code=0, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"} | variables
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == exit_code, done.stdout + done.stderr
        return done

    return run_program


@pytest.fixture
def assert_plans_and_trains(run, project):
    def check(command):
        assert "It fits" in run(command, "plan", "net.cfg", "--device", "cpu").stdout
        run(command, "detector", "train", "net.data", "net.cfg", "-nogpu")
        assert (project / "net_final.weights").stat().st_size == (project / "start.weights").stat().st_size

    return check
