"""Standard input, output and error. File names are text here, never control codes or markup."""

import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crossface.errors import UsageError

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """`text` on one line, with control characters spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(message: object) -> None:
    """One line on standard error."""
    print(plain(message), file=sys.stderr, flush=True)


def emit(result: str | dict[str, Any]) -> None:
    """One path, or one JSON object, on standard output at once."""
    line = plain(result) if isinstance(result, str) else json.dumps(result)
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
    stream = sys.stdin.buffer
    if isinstance(stream, io.BufferedReader):
        # A reader of our own: Python aborts at exit if a thread is waiting in its one.
        stream = io.BufferedReader(io.FileIO(stream.fileno(), closefd=False))
    yield from map(os.fsdecode, stream)


class Messages(logging.Handler):
    """Says each of the library's log messages once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            say(message)


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[str], None]]:
    """Yield a function to call with each finished item's name.

    It moves a bar on a terminal, and prints a line anywhere else.
    """
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        done = iter(range(1, sys.maxsize))
        yield lambda name: say(f"[{next(done)}{f'/{total}' if total else ''}] {name}")
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False, emoji=False)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda _: bar.advance(task)
