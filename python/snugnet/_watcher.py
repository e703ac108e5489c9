"""Stands between a training run and its caller, so that whatever ends the run, it saves first."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from snugnet._progress import Bar
from snugnet._reports import Report, read
from snugnet.results import Evaluation, Progress, Training

_log = logging.getLogger("snugnet")


class Watcher:
    """A context manager. A signal, or an exception from a callback, is held back until its end."""

    def __init__(
        self,
        on_iteration: Callable[[Progress], object] | None,
        on_validation: Callable[[int, Evaluation], object] | None,
        should_stop: Callable[[], object] | None,
        bar: Bar,
    ) -> None:
        self._bar = bar
        self._on_iteration = on_iteration
        self._on_validation = on_validation
        self._should_stop = should_stop
        self._stopping = False
        self._exception: BaseException | None = None
        self._signal: int | None = None
        self._signal_time = 0.0
        self._usual_handlers: dict[int, Any] = {}

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        for number, handler in self._usual_handlers.items():
            signal.signal(number, handler)
        if failure is not None:  # such as a save that failed, which matters more than why it was made
            return
        if self._signal is not None:
            signal.raise_signal(self._signal)  # for Ctrl-C, the usual handler raises KeyboardInterrupt
        if self._exception is not None:
            raise self._exception

    def on_start(self, line: str) -> None:
        """Until now there was nothing to save."""
        _log.info("%s", line)
        if threading.current_thread() is not threading.main_thread():
            return
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                self._usual_handlers[number] = signal.signal(number, self._on_signal)
                signal.siginterrupt(number, False)  # or a save to a mounted drive might fail

    def on_iteration(self, fields: dict[str, Any], line: str) -> None:
        self._call(self._bar.show, fields["iteration"], fields["iterations"], line)
        self._call(self._on_iteration, Progress(**fields, _text=line))

    def on_validation(self, iteration: int, report: Report) -> None:
        self._call(self._on_validation and self._bar.clear)  # it may print
        self._call(self._on_validation, iteration, read(Evaluation, report))

    def on_end(self, result: Training) -> None:
        if self._signal is not None or self._exception is not None:  # the caller will not get the result
            _log.warning("saved %s after iteration %d; resume=True goes on", result.weights, result.iterations)

    def should_stop(self) -> bool:
        if not self._stopping and self._call(self._should_stop):
            self._stopping = True
        return self._stopping

    def _call(self, callback: Callable[..., object] | None, *arguments: object) -> object:
        if callback is None or self._exception is not None:
            return None
        try:
            return callback(*arguments)
        except BaseException as exception:
            self._exception = exception
            self._stopping = True
            return None

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._stopping = True
        if self._signal is None:
            self._signal, self._signal_time = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._signal_time >= 1:  # wrappers pass one on twice
            raise KeyboardInterrupt  # out of a callback that does not return
