"""What the batch commands share: run the items, print as they finish, sum up."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from crossface.batch import reports
from crossface.batch.items import Item, Record, Task
from crossface.cli.common import options
from crossface.cli.common.terminal import Progress, emit, say
from crossface.errors import UsageError

if TYPE_CHECKING:
    from crossface.batch.receipts import Receipt
    from crossface.batch.tables import Table

_NO_EFFECT = {"out", "manifest", "device"}  # on what a result holds


def _main_result(record: Record) -> list[list[str]]:
    """The path of an item's main result. A table's is printed once, when it is whole."""
    return [[path] for key, path in record.get("outputs", {}).items() if key != "table"][:1]


@dataclass(frozen=True)
class Batch:
    """The options that every batch command has."""

    image_format: options.Format = None
    as_json: options.Json = False
    overwrite: options.Overwrite = False
    resume: options.Resume = False
    jobs: options.Jobs = None
    shard: options.Shard = None
    cluster: options.Cluster = None
    quiet: options.Quiet = False
    context: typer.Context = None  # type: ignore[assignment]  # Typer fills it in

    @property
    def suffix(self) -> str:
        return f".{self.image_format or 'png'}"

    def run(
        self,
        title: str,
        out: str,
        task: Task,
        items: Iterable[Item],
        suffixes: Callable[[Item], dict[str, str]] = lambda _: {},
        also_read: Iterable[Path | None] = (),
        *,
        table: Table | None = None,
        finish: Callable[[Record], Record] = lambda record: record,
        lines: Callable[[Record], Iterable[Sequence[object]]] = _main_result,
    ) -> None:
        """Do every item, and exit with 1 if any fails.

        Args:
            title: The command's name.
            out: The folder of the items' files, or the name of a lone one.
            task: Makes one item's result, perhaps in another process.
            items: A list, or a stream that is taken as it comes.
            suffixes: How an item's files end, by their key, with the main one first.
            also_read: Inputs that all items share, and that no result may replace.
            table: The one table for the whole call, to which each item gives rows.
            finish: Completes each record that has not failed, in this process.
            lines: What to print for a record without --json, as rows of cells.
        """
        from crossface.batch.outputs import Destination, check_reachable
        from crossface.batch.running import run, shard_of
        from crossface.batch.tables import Parts

        if self.overwrite and self.resume:
            raise UsageError("--overwrite redoes finished items and --resume skips them; pick one")
        check_reachable(Path(out))
        destination = Destination(out, suffixes, self.overwrite, self.resume, self._recipe(title))
        destination.protect(path for path in also_read if path)
        every = list(items) if table or isinstance(items, list) else []
        destination.protect(path for item in every for path in item.paths)
        items = every or items
        if self.shard:
            items = shard_of(items, *_shard(self.shard))
        if table and every:
            check_reachable(table.path)
            destination.reserve([table.path])
            first = next((item for item in every if not item.error), every[0])
            destination.parts = Parts(table, destination.recipe(first))
            own = list(items) if self.shard else None
            destination.parts.begin(every, own, overwrite=self.overwrite, resume=self.resume)
        total = len(items) if isinstance(items, list) else None
        counts, start, turn = Counter[str](), time.perf_counter(), threading.Lock()

        def show(report: reports.Report) -> None:
            with turn:
                if isinstance(report, reports.Frames):
                    progress.frames(*report)
                else:
                    self._print(report if "error" in report else finish(report), lines)

        with (
            Progress(title, total, self.quiet) as progress,
            reports.listening(show),
            closing(run(task, items, destination, jobs=self.jobs, cluster=self.cluster)) as records,
        ):
            for record in records:
                counts[record["status"]] += 1
                show(record)
                progress.advance(f"{record['status']} {record['inputs'][0]}")
        parts = destination.parts
        if parts and parts.join(every, overwrite=self.overwrite) and not self.as_json:
            emit(str(parts.table.path))
        if not self.quiet and not (total == 1 and counts["failed"]):
            tally = ", ".join(
                f"{counts[status]} {status}" for status in ("ok", "skipped", "failed")
            )
            say(f"{title}: {tally} in {time.perf_counter() - start:.1f} s")
        if counts["failed"]:
            raise typer.Exit(1)

    def _print(self, record: Record, lines: Callable[[Record], Iterable[Sequence[object]]]) -> None:
        if self.as_json:
            emit(record)
        elif "error" not in record or "outputs" in record:
            for cells in lines(record):
                emit(*map(str, cells))
        if "error" in record:
            say(f"error: {record['error']}")
        for note in record.get("notes", ()):
            say(f"note: {record['inputs'][0]}: {note}")

    def _recipe(self, title: str) -> Callable[[Item], Receipt]:
        """How an item is made: by every option of the command line that is not at its default."""
        from crossface.batch.receipts import Receipt, bundled_weights, described

        ignored = _NO_EFFECT | {field.name for field in fields(self)}
        given = {
            option.name: (option.opts[0], value)
            for option in (self.context.command.params if self.context else ())
            if option.param_type_name == "option" and option.name not in ignored
            if (value := self.context.params.get(str(option.name)))
            not in (None, (), option.default)
        }

        @cache
        def recipe(own: frozenset[str]) -> Receipt:
            """An item's `own` files count among its inputs, and not their whole folder here."""
            settings = {flag: described(v) for name, (flag, v) in given.items() if name not in own}
            return Receipt(title, settings, bundled_weights())

        return lambda item: recipe(frozenset(item.files or ()))


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/([1-9]\d*)", text)
    if not match or int(match[1]) > int(match[2]):
        raise UsageError(f"--shard is I/N with I from 0 to N-1 or from 1 to N, not {text!r}")
    return int(match[1]), int(match[2])
