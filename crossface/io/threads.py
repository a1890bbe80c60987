"""Let the steps of a job run beside each other, and keep their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import cv2

from crossface.errors import CutOffError

T = TypeVar("T")
R = TypeVar("R")

_DEPTH = 4  # frames in waiting


def ahead(values: Iterator[T], together: int = 1) -> Iterator[T]:
    """The same values, made on another thread before they are asked for.

    Threads gain only while one is outside Python. Handing several values over `together` keeps
    this one busy whenever the other is in a network.
    """

    def some() -> tuple[list[T], Exception | None]:
        made: list[T] = []
        try:
            made.extend(islice(values, together))
        except Exception as error:  # which must wait for the values before it
            return made, error
        return made, None

    pool = ThreadPoolExecutor(1)
    try:
        waiting = deque(pool.submit(some) for _ in range(max(_DEPTH // together, 2)))
        while True:
            made, error = waiting.popleft().result()
            waiting.append(pool.submit(some))
            yield from made
            if error:
                raise error
            if len(made) < together:
                return
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # the collector may call this on any thread


def in_order(function: Callable[[T], R], values: Iterable[T], workers: int = 1) -> Iterator[R]:
    """`function` of each value, on other threads, while this one makes the next values."""
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for value in values:
                waiting.append(pool.submit(function, value))
                if len(waiting) >= _DEPTH + workers:
                    yield waiting.popleft().result()
        except CutOffError:
            yield from (future.result() for future in waiting)  # of the good frames
            raise
        yield from (future.result() for future in waiting)


def on_every_core(function: Callable[[T], R], values: Iterable[T]) -> Iterator[R]:
    """As `in_order`. OpenCV's own threads rest meanwhile, since they would only get in the way."""
    workers = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield from in_order(function, values, workers)
    finally:
        cv2.setNumThreads(max(workers, cv2.getNumThreads()))
