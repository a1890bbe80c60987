"""Worker processes, and the limits that keep them from oversubscribing the cores."""

import ctypes
import logging
import multiprocessing
import operator
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from crossface.errors import CrossfaceError

T = TypeVar("T")
R = TypeVar("R")
Caller = Callable[..., Any]  # calls its first argument on the others, here or elsewhere

_ITEMS_PER_WORKER = 12  # fewer do not repay a worker's start


class WorkerDied(Exception):
    """A worker ended in the middle of a call."""


def cores() -> int:
    """The cores that this process may use, within affinity masks and container quotas."""
    from joblib import cpu_count

    return cpu_count()


def steady_blas() -> None:
    """One BLAS thread. Its sums round by the thread count, and results must not follow --jobs."""
    from threadpoolctl import threadpool_limits

    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # for those that load later
    threadpool_limits(1, "blas")


def limit_threads(count: int) -> None:
    """Hold every numerical library in this process to `count` threads."""
    import cv2

    from crossface.weights import set_threads

    steady_blas()
    os.environ["OMP_NUM_THREADS"] = str(count)
    cv2.setNumThreads(count)
    set_threads(count)


def _keep_freed_memory() -> None:
    """glibc returns each image's buffers to the kernel, and faulting them back in is slow."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-1, 128 << 20)  # M_TRIM_THRESHOLD
        mallopt(-3, 16 << 20)  # M_MMAP_THRESHOLD


class Worker:
    """A process that takes one call at a time, and is replaced if a call kills it."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._process: Any = None

    def __call__(self, function: Callable[..., R], *arguments: Any) -> R:
        if self._process is None:
            context = multiprocessing.get_context("spawn")  # threads and CUDA do not survive a fork
            self._pipe, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, self._threads), daemon=True)
            with _deaf_to_interrupts():
                process.start()
            self._process = process
            theirs.close()
        try:
            self._pipe.send((function, arguments))
            while isinstance(reply := self._pipe.recv(), logging.LogRecord):
                logging.getLogger(reply.name).handle(reply)
        except (EOFError, OSError) as error:
            self.close()
            raise WorkerDied from error
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if process := self._process:
            process.terminate()
            process.join(5)
            self._process = None


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A child started here inherits the mask, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # whose own start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, threads: int) -> None:
    from logging.handlers import QueueHandler
    from types import SimpleNamespace

    def stop(*_: object) -> None:
        raise SystemExit  # unwinding removes half-written files

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=follow_parent, daemon=True).start()
    log = logging.getLogger("crossface")
    log.setLevel(logging.INFO)
    log.addHandler(QueueHandler(SimpleNamespace(put_nowait=pipe.send)))  # type: ignore[arg-type]
    try:
        limit_threads(threads)
        _keep_freed_memory()
        while True:
            function, arguments = pipe.recv()
            try:
                pipe.send(function(*arguments))
            except Exception as error:
                pipe.send(error)
    except (SystemExit, EOFError, ConnectionError):
        os._exit(0)  # nothing is left to save, and unloading the libraries is slow


@contextmanager
def local_workers(jobs: int | None, total: int | None) -> Iterator[list[Caller]]:
    """Workers that share `jobs` cores, for `total` calls. A few calls stay in this process."""
    if total is not None and total < (2 if jobs else 2 * _ITEMS_PER_WORKER):
        if jobs:
            limit_threads(min(jobs, cores()))
        _keep_freed_memory()
        yield [operator.call]
        return
    count = budget = min(jobs or cores(), cores())
    if total is not None:
        count = min(budget, total if jobs else total // _ITEMS_PER_WORKER)
    workers = [Worker(threads=budget // count) for _ in range(count)]
    try:
        yield list(workers)
    finally:
        for worker in workers:
            worker.close()


def parallel_map(
    function: Callable[[T], R],
    values: Sequence[T],
    jobs: int | None = None,
    finished: Callable[[T], object] = id,
) -> list[R]:
    """`function` of each value, in order, calling `finished` as each is done. It must pickle."""

    def lane(caller: Caller, index: int) -> tuple[int, R]:
        try:
            return index, caller(function, values[index])
        except WorkerDied:
            raise CrossfaceError(f"a worker died on {values[index]}; try fewer --jobs") from None

    results = {}
    with local_workers(jobs, len(values)) as callers:
        for index, result in spread([partial(lane, c) for c in callers], range(len(values))):
            results[index] = result
            finished(values[index])
    return [results[index] for index in range(len(values))]


def spread(lanes: Sequence[Callable[[T], R]], tasks: Iterable[T]) -> Iterator[R]:
    """Results as they finish. Each lane takes the next task when it is free, and no sooner."""
    if len(lanes) == 1:
        yield from map(lanes[0], tasks)
        return
    source, lock, stopped = iter(tasks), threading.Lock(), threading.Event()
    results: queue.Queue[tuple[Any, Exception | None] | None] = queue.Queue(2 * len(lanes))

    def drive(lane: Callable[[T], R]) -> None:
        try:
            while not stopped.is_set():
                with lock:
                    task = next(source)
                results.put((lane(task), None))
        except StopIteration:
            results.put(None)
        except Exception as error:
            results.put((None, error))

    for lane in lanes:
        threading.Thread(target=drive, args=(lane,), daemon=True).start()
    try:
        for _ in lanes:
            for result, error in iter(results.get, None):
                if error:
                    raise error
                yield result
    finally:
        stopped.set()
