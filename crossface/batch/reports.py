"""What a task tells the user while it runs: its progress, and records of single frames."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from crossface.batch.items import Item, Record

_INTERVAL = 0.2  # seconds between reports of progress


class Frames(NamedTuple):
    """How far a recording has got."""

    name: str
    done: int | None  # None at its end
    total: int | None


Report = Frames | Record
_listeners: list[Callable[[Report], object]] = []
held: ContextVar[list[Report]] = ContextVar("held")  # by a Dask task, which has no line back


def send(report: Report) -> None:
    if (kept := held.get(None)) is not None:
        if not isinstance(report, Frames):
            kept.append(report)
    elif _listeners:
        _listeners[-1](report)


@contextmanager
def listening(listener: Callable[[Report], object]) -> Iterator[None]:
    """Hand this process's reports, and its workers', to `listener`, from any thread."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


def counted[T](frames: Iterable[T], name: str, total: int | None = None) -> Iterator[T]:
    """`frames`, moving a progress bar as they are taken. Quick ones show none."""
    start = last = time.monotonic()
    try:
        for done, frame in enumerate(frames):
            if (now := time.monotonic()) - last > _INTERVAL:
                send(Frames(name, done, total))
                last = now
            yield frame
    finally:
        if last != start:
            send(Frames(name, None, total))


def record(item: Item, facts: dict[str, Any]) -> None:
    """Print one more record of `item`, such as a frame's, ahead of the item's own."""
    send({"inputs": item.labels, "status": "ok", "name": item.name} | facts)
