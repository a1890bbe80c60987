"""Let the steps of a job run beside each other, and keep their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import cv2

from crossface.errors import CutOffError

_DEPTH = 4  # frames in waiting


def ahead[T](values: Iterator[T]) -> Iterator[T]:
    """The same values, each made on another thread before it is asked for."""
    pool = ThreadPoolExecutor(1)
    try:
        waiting = deque(pool.submit(next, values, None) for _ in range(_DEPTH))
        while (value := waiting.popleft().result()) is not None:
            waiting.append(pool.submit(next, values, None))
            yield value
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # the collector may call this on any thread


def in_order[T, R](
    function: Callable[[T], R], values: Iterable[T], workers: int = 1
) -> Iterator[R]:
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


def on_every_core[T, R](function: Callable[[T], R], values: Iterable[T]) -> Iterator[R]:
    """As `in_order`. OpenCV's own threads rest meanwhile, since they would only get in the way."""
    workers = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield from in_order(function, values, workers)
    finally:
        cv2.setNumThreads(max(workers, cv2.getNumThreads()))
