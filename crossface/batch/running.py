"""Running a task on every item, with one record for each."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from crossface.batch import receipts
from crossface.batch.items import Item, Record, Task
from crossface.batch.outputs import Destination, Paths, names_a_file, write_all
from crossface.batch.receipts import Receipt
from crossface.batch.workers import Caller, WorkerDied, local_workers, spread
from crossface.errors import CrossfaceError, UsageError
from crossface.runtime.threads import steady_blas


@dataclass(frozen=True)
class _Job:
    """All that a worker needs to know of an item."""

    item: Item
    paths: Paths
    recipe: Receipt
    resume: bool


def shard_of(items: Iterable[Item], index: int, count: int) -> Iterable[Item]:
    """The items whose names fall to a shard, whatever other files come and go.

    Shards 0 and `count` are the same, so arrays may start at 0 or 1.
    """

    def is_ours(item: Item) -> bool:
        # Not the name itself, which grows when a namesake with another suffix appears.
        name = PurePath(item.name).parent / item.inputs[0].stem
        return int(receipts.key(name.as_posix()), 16) % count == index % count

    return list(filter(is_ours, items)) if isinstance(items, list) else filter(is_ours, items)


def run(
    task: Task,
    items: Iterable[Item],
    destination: Destination,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Generator[Record]:
    """Yield a record for each item as it finishes. Only a wrong call stops the run."""
    total = len(items) if isinstance(items, list) else None
    if names_a_file(destination.out) and total and total > 1:
        raise UsageError(f"--out {destination.out} is one file, for {total} results; give a folder")
    steady_blas()
    planned = (_plan(item, destination) for item in items)
    if cluster:
        from crossface.batch.cluster import cluster_workers

        workers = cluster_workers(cluster, jobs)
    else:
        workers = local_workers(jobs, total)
    with workers as callers:
        lanes = [partial(_finish, task, destination, caller) for caller in callers]
        yield from spread(lanes, planned)


def _plan(item: Item, destination: Destination) -> _Job | Record:
    """An item's job, or its record if it cannot be done."""
    if item.error:
        return _record(item, _failure(item.error))
    try:
        destination.protect(item.paths)
        paths = destination.paths(item)
        destination.claim(paths)
        recipe = destination.recipe(item) if paths else Receipt()
        return _Job(item, paths, recipe, destination.resume)
    except (CrossfaceError, OSError, ValueError) as error:
        return _record(item, _failure(str(error)))


def _finish(task: Task, destination: Destination, caller: Caller, job: _Job | Record) -> Record:
    if isinstance(job, dict):
        return job
    try:
        record = caller(_perform, task, job)
    except WorkerDied:
        record = _failure("its worker died, perhaps for lack of memory; try fewer --jobs")
    if "outputs" in record:  # as the user named them, which a Dask worker does not know
        record["outputs"] = {key: str(path) for key, path in job.paths.items()}
    if parts := destination.parts:  # which are hidden: the user knows only the table
        part, table = str(job.paths["table"]), str(parts.table.path)
        if "outputs" in record:
            record["outputs"]["table"] = table
        if "error" in record:
            record["error"] = record["error"].replace(part, f"its part of {table}")
    return _record(job.item, record)


def _perform(task: Task, job: _Job) -> Record:
    """The part that runs in a worker, which thus also reads the files for their digests."""
    known: Record = {"outputs": {}, "name": job.item.name} if job.paths else {"name": job.item.name}
    try:
        if job.paths:
            receipt = replace(job.recipe, inputs=list(map(receipts.digest, job.item.paths)))
            if job.resume and receipts.is_finished(job.paths, receipt):
                return {"status": "skipped"} | known
        result = task(job.item)
        if job.paths:
            write_all(result, job.paths, receipt)
    except UsageError:
        raise
    except CrossfaceError as error:
        return _failure(str(error))
    except OSError as error:
        return _failure(f"cannot read {error.filename or 'it'}: {error.strerror or error}")
    except MemoryError:
        return _failure("out of memory; try fewer --jobs or a smaller image")
    except Exception as error:  # a fault of ours must not cost the rest of the night either
        return _failure(f"unexpected {type(error).__name__}: {' '.join(str(error).split())}")
    return {"status": "failed" if "error" in result.facts else "ok"} | known | result.facts


def _failure(error: str) -> Record:
    return {"status": "failed", "error": error}


def _record(item: Item, outcome: Record) -> Record:
    record = {"inputs": item.labels} | outcome
    if "error" in record and not any(label in outcome["error"] for label in item.labels):
        record["error"] = f"{' and '.join(item.labels)}: {outcome['error']}"
    return record
