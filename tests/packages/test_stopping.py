"""However a run in Python is ended, it saves, and can go on as if unbroken."""

import os
import signal
import sys
import threading
from pathlib import Path

import pytest

import snugnet


@pytest.fixture(autouse=True)
def ctrl_c_as_in_a_terminal():
    """A shell's background jobs inherit an ignored SIGINT, and Python then installs no handler."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def train(iterations=20, **keywords):
    overrides = {"max_batches": iterations, "learning_rate": 1e-6}
    return snugnet.train("net.data", "net.cfg", device="cpu", deterministic=True, overrides=overrides, **keywords)


def at_iteration_2(action):
    return lambda progress: action() if progress.iteration == 2 else None


def assert_goes_on_as_if_unbroken():
    seen = []
    resumed = train(resume=True, on_iteration=seen.append)
    assert 2 < seen[0].iteration < 20
    assert resumed.weights.read_bytes() == train(out="unbroken").weights.read_bytes()


def test_ctrl_c_saves_and_then_raises(caplog):
    with pytest.raises(KeyboardInterrupt):
        train(on_iteration=at_iteration_2(lambda: signal.raise_signal(signal.SIGINT)))
    assert "net_last.weights" in caplog.text
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert_goes_on_as_if_unbroken()


def test_ctrl_c_needs_no_callback_and_other_threads_run_meanwhile():
    ended = threading.Event()

    def interrupt():
        while not ended.wait(0.01):
            if Path("net_last.weights").exists():
                return os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            train(iterations=100_000)
    finally:
        ended.set()
    assert not Path("net_final.weights").exists()


def test_an_exception_from_a_callback_saves_and_is_raised():
    with pytest.raises(ZeroDivisionError):
        train(on_iteration=at_iteration_2(lambda: 1 / 0))
    assert_goes_on_as_if_unbroken()


def test_should_stop_saves_and_returns_in_any_thread():
    seen, results = [], []
    thread = threading.Thread(
        target=lambda: results.append(train(on_iteration=seen.append, should_stop=lambda: len(seen) == 2))
    )
    thread.start()
    thread.join()
    assert (results[0].stopped, results[0].weights.name) == (True, "net_last.weights")
    assert_goes_on_as_if_unbroken()


def test_sigterm_saves_and_then_ends_the_process(run):
    script = """import signal, snugnet
snugnet.train("net.data", "net.cfg", device="cpu", overrides={"max_batches": 20},
              on_iteration=lambda _: signal.raise_signal(signal.SIGTERM))"""
    run(sys.executable, "-c", script, exit_code=-signal.SIGTERM)
    assert Path("net_last.weights").exists()
    assert not Path("net_final.weights").exists()
