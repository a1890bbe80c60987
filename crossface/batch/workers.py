"""Worker processes, and the spreading of calls over them."""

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
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

from crossface.batch import reports
from crossface.errors import CrossfaceError
from crossface.runtime.threads import cores, keep_freed_memory, limit_threads

Caller = Callable[..., Any]  # calls its first argument on the others, here or elsewhere

_ITEMS_PER_WORKER = 12  # fewer do not repay a worker's start


class WorkerDied(Exception):
    """A worker ended in the middle of a call."""


@dataclass(frozen=True)
class _Request:
    """A call that a worker wants its parent to make. The parent owns the GPU."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def _attempt[R](function: Callable[..., R], arguments: tuple[Any, ...]) -> R | Exception:
    try:
        return function(*arguments)
    except Exception as error:
        return error


def _unwrapped[R](reply: R | Exception) -> R:
    if isinstance(reply, Exception):
        raise reply
    return reply


class Worker:
    """A process that takes one call at a time, and is replaced if a call kills it."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._process: Any = None

    def __call__[R](self, function: Callable[..., R], *arguments: Any) -> R:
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
            while isinstance(reply := self._pipe.recv(), logging.LogRecord | _Request):
                if isinstance(reply, _Request):
                    self._pipe.send(_attempt(reply.function, reply.arguments))
                else:
                    logging.getLogger(reply.name).handle(reply)
        except (EOFError, OSError) as error:
            self.close()
            raise WorkerDied from error
        return _unwrapped(reply)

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

    from crossface.runtime.networks import set_gpu_owner

    def stop(*_: object) -> None:
        raise SystemExit  # unwinding removes half-written files

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    turn = threading.Lock()  # a task's threads share the pipe

    def tell_parent(record: logging.LogRecord) -> None:
        with turn:
            pipe.send(record)

    def ask_parent[R](function: Callable[..., R], *arguments: Any) -> R:
        with turn:
            pipe.send(_Request(function, arguments))
            return _unwrapped(pipe.recv())

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=follow_parent, daemon=True).start()
    log = logging.getLogger("crossface")
    log.setLevel(logging.INFO)
    log.addHandler(QueueHandler(SimpleNamespace(put_nowait=tell_parent)))  # type: ignore[arg-type]
    try:
        limit_threads(threads)
        set_gpu_owner(ask_parent)
        keep_freed_memory()
        with reports.listening(partial(ask_parent, reports.send)):
            while True:
                pipe.send(_attempt(*pipe.recv()))
    except SystemExit, EOFError, ConnectionError:
        os._exit(0)  # nothing is left to save, and unloading the libraries is slow


@contextmanager
def local_workers(jobs: int | None, total: int | None) -> Iterator[list[Caller]]:
    """Workers that share `jobs` cores, for `total` calls. A few calls stay in this process."""
    if total is not None and total < (2 if jobs else 2 * _ITEMS_PER_WORKER):
        if jobs:
            limit_threads(min(jobs, cores()))
        keep_freed_memory()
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


def parallel_map[T, R](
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


def spread[T, R](lanes: Sequence[Callable[[T], R]], tasks: Iterable[T]) -> Iterator[R]:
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
