"""A progress bar, on a terminal or in a notebook."""

import html
import importlib
import os
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any


class Bar:
    """A context manager that shows nothing. Its subclasses show nothing of a job that is over quickly."""

    _period = 0.2  # seconds

    def __init__(self) -> None:
        self._due = time.monotonic() + self._period
        self._latest: tuple[float | None, str] | None = None
        self._shown = False

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *failure: object) -> None:
        if self._shown and self._latest is not None:
            self._draw(*self._latest, last=True)

    def show(self, done: int, total: int, line: str) -> None:
        """`total` is 0, or is passed, where the end is not known."""
        self._latest = (done / total if 0 < done <= total else None, line)
        if time.monotonic() >= self._due:
            self._due, self._shown = time.monotonic() + self._period, True
            self._draw(*self._latest, last=False)

    def clear(self) -> None:
        """Makes way for a message, until the next show()."""

    def make_way_for(self, arguments: SimpleNamespace) -> None:
        """For a job's warnings and notes."""

        def cleared(say: Callable[[str], object]) -> Callable[[str], None]:
            def clear_and_say(message: str) -> None:
                self.clear()
                say(message)

            return clear_and_say

        arguments.warn, arguments.note = cleared(arguments.warn), cleared(arguments.note)

    def _draw(self, fraction: float | None, line: str, last: bool) -> None:
        pass


class _TerminalBar(Bar):
    def clear(self) -> None:
        if self._shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def _draw(self, fraction: float | None, line: str, last: bool) -> None:
        if fraction is not None:
            line = f"[{'#' * int(20 * fraction):.<20}] {line}"
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(f"\r\033[K{line[: columns - 1]}", end="\n" if last else "", file=sys.stderr, flush=True)


class _NotebookBar(Bar):
    _output: Any = None

    def _draw(self, fraction: float | None, line: str, last: bool) -> None:
        value = "" if fraction is None else f' value="{fraction:.3f}"'
        bar = "" if fraction is None and last else f"<progress{value}></progress> "
        bundle = {"text/html": f"{bar}<code>{html.escape(line)}</code>", "text/plain": line}
        if self._output is None:
            self._output = importlib.import_module("IPython.display").display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)


class _LogLines(Bar):
    _period = 5.0

    def _draw(self, fraction: float | None, line: str, last: bool) -> None:
        print(line, file=sys.stderr, flush=True)


def bar_for(wanted: bool | None, has_callback: bool) -> Bar:
    """By default there is one where someone is watching, unless the caller follows the job itself."""
    if wanted is False or (wanted is None and has_callback):
        return Bar()
    if "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _NotebookBar()
    if _is_terminal():
        return _TerminalBar()
    return _LogLines() if wanted else Bar()


def _is_terminal() -> bool:
    try:
        return os.isatty(sys.stderr.fileno()) and os.environ.get("TERM") != "dumb"
    except (AttributeError, OSError, ValueError):  # standard error is None, or no file
        return False
