"""Standard input, output and error. File names are text here, never control codes or markup."""

import io
import json
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from crossface.errors import UsageError
from crossface.io.tables import encoding_of

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LOG_INTERVAL = 10  # seconds between a log's lines about frames


def plain(text: object) -> str:
    """`text` on one line, with control characters spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(message: object) -> None:
    """One line on standard error."""
    print(plain(message), file=sys.stderr, flush=True)


def emit(*cells: str | dict[str, Any]) -> None:
    """One line on standard output at once: texts split by tabs, or a JSON object."""
    line = "\t".join(plain(cell) if isinstance(cell, str) else json.dumps(cell) for cell in cells)
    out = getattr(sys.stdout, "rich_proxied_file", sys.stdout)
    if out is not sys.stdout:  # above the progress bar
        print(line)
        return
    out.buffer.write(os.fsencode(line) + b"\n")
    out.buffer.flush()


def input_lines() -> Iterator[str]:
    """The lines of standard input as they arrive."""
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("no input: name files or folders, or pipe in paths or records")
    stream: Any = sys.stdin.buffer
    if isinstance(stream, io.BufferedReader):
        # A reader of our own: Python aborts at exit if a thread is waiting in its one.
        stream = io.FileIO(stream.fileno(), closefd=False)
    stream = io.BufferedReader(stream)
    yield from io.TextIOWrapper(stream, encoding_of(stream.peek(4)), "surrogateescape", "\n")


class Messages(logging.Handler):
    """Says each of the library's log messages once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(message)


class Progress(AbstractContextManager):
    """Bars for the items and for each running recording on a terminal, and lines anywhere else."""

    def __init__(self, title: str, total: int | None, quiet: bool = False) -> None:
        self._title, self._total, self._quiet, self._done = title, total, quiet, 0
        self._drawn = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._bars: Any = None
        self._rows: dict[str | None, Any] = {}
        self._said = time.monotonic()

    def __enter__(self) -> Progress:
        if self._drawn and not self._quiet and self._total != 1:
            self._move(None, 0, self._total)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    def advance(self, name: str) -> None:
        """An item is finished."""
        self._done += 1
        if self._quiet or self._total == 1:
            return
        if self._drawn:
            self._move(None, self._done, self._total)
        else:
            say(f"[{_fraction(self._done, self._total)}] {name}")

    def frames(self, name: str, done: int | None, total: int | None) -> None:
        """A recording has got so far. `done` is None at its end."""
        if self._quiet:
            return
        if done is None:
            if name in self._rows:
                self._bars.remove_task(self._rows.pop(name))
        elif self._drawn:
            self._move(name, done, total)
        elif time.monotonic() - self._said > _LOG_INTERVAL:
            self._said = time.monotonic()
            say(f"{name}: frame {_fraction(done, total)}")

    def _move(self, name: str | None, done: int, total: int | None) -> None:
        if self._bars is None:
            from rich import progress as rich
            from rich.console import Console

            self._bars = rich.Progress(
                rich.TextColumn("{task.description}", markup=False),
                rich.BarColumn(),
                rich.MofNCompleteColumn(),
                rich.TimeRemainingColumn(),
                console=Console(
                    stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False
                ),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._bars.start()
        if name not in self._rows:
            self._rows[name] = self._bars.add_task(plain(name or self._title), total=total)
        self._bars.update(self._rows[name], completed=done)


def _fraction(done: int, total: int | None) -> str:
    return f"{done}/{total}" if total else str(done)


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with each finished item's name."""
    with Progress(title, total) as shown:
        yield shown.advance
