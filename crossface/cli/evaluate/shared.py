"""What the three evaluations share: options, workers, and delivering the report."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from crossface.cli.common.recognisers import runner
from crossface.cli.common.terminal import emit, input_lines, plain, say
from crossface.errors import CrossfaceError, InputError, OutputError, UsageError

if TYPE_CHECKING:
    from crossface.evaluation.pairs import Pair
    from crossface.evaluation.report.content import Miss, Report, Table

Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the table.")]
Out = Annotated[
    Path | None,
    Option(
        "--out",
        "-o",
        help="A folder for report.json, report.csv and report.html, or the name of one of them.",
    ),
]
Csv = Annotated[Path | None, Option(dir_okay=False, help="Write one row per item here.")]
Html = Annotated[
    Path | None,
    Option("--html", "--report", dir_okay=False, help="Write curves and the worst cases here."),
]
Seed = Annotated[int, Option(min=0, metavar="N", help="For everything that is drawn at random.")]

_KINDS = ("json", "csv", "html")


@dataclass
class Session:
    """One evaluation, from checking where its report goes to printing it."""

    inputs: Iterable[Path | None]
    as_json: bool
    out: Path | None
    csv: Path | None
    html: Path | None
    overwrite: bool
    jobs: int | None
    quiet: bool

    def __post_init__(self) -> None:
        self.inputs = [path for path in self.inputs if path]
        self.files: dict[str, Path] = {}
        if self.out and (kind := self.out.suffix[1:].lower()) in _KINDS:
            self.files[kind] = self.out
        elif self.out:
            self.files = {kind: self.out / f"report.{kind}" for kind in _KINDS}
        self.files |= {
            kind: path for kind, path in (("csv", self.csv), ("html", self.html)) if path
        }

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Check the report's files before the work. Under --json, a failure is a record too."""
        try:
            self._check_files()
            yield
        except CrossfaceError as error:
            if self.as_json and not isinstance(error, UsageError):
                emit(
                    {"inputs": list(map(str, self.inputs)), "status": "failed", "error": str(error)}
                )
            raise

    def _check_files(self) -> None:
        self.protect(self.inputs)
        for path in self.files.values():
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            if not folder.is_dir() or not os.access(folder, os.W_OK):
                raise OutputError(f"cannot write {path}: {folder} is not a writable folder")

    def protect(self, inputs: Iterable[Path | None]) -> None:
        from crossface.batch.outputs import refuse_existing

        if self.files:
            refuse_existing(self.files.values(), self.overwrite, filter(None, inputs))

    def run(self, function: Callable[[Any], Any], jobs: list) -> list:
        return runner("evaluate", self.jobs, self.quiet)(function, jobs)

    def deliver(self, report: Report, unpaired: Iterable[Miss] = ()) -> None:
        report.misses[:0] = unpaired
        report.settings = {"inputs": self.inputs, **report.settings}
        outputs = {kind: str(path) for kind, path in self.files.items()}
        record = {"inputs": list(map(str, self.inputs)), "outputs": outputs, **report.to_record()}
        try:
            self._write(report, record)
        except OutputError as error:  # the figures are still printed
            record |= {"status": "failed", "error": str(error), "outputs": {}}
            say(f"error: {error}")
        for miss in report.misses:
            say(f"{'error' if miss.error else 'miss'}: {miss.reason}")
        if self.as_json:
            emit(record)
        else:
            for table in report.tables[: report.printed]:
                _print(table)
            for note in report.notes:
                emit(note)
        if record["status"] == "failed":
            raise typer.Exit(1)

    def _write(self, report: Report, record: dict[str, Any]) -> None:
        from crossface.io.atomic import atomic

        if "json" in self.files:
            with atomic(self.files["json"]) as partial:
                partial.write_text(json.dumps(record) + "\n")
        if "csv" in self.files:
            report.write_csv(self.files["csv"])
        if "html" in self.files:
            from crossface.evaluation.report.page import write_page

            write_page(report, self.files["html"])
        if self.files and not self.quiet:
            say(f"wrote {', '.join(map(str, self.files.values()))}")


def _print(table: Table) -> None:
    from rich.cells import cell_len

    rows = [[plain(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    emit(table.title)
    for name, *cells in rows:
        padded = (" " * (w - cell_len(c)) + c for c, w in zip(cells, widths[1:], strict=True))
        emit("  ".join([name + " " * (widths[0] - cell_len(name)), *padded]))
    emit("")


def pairs_of(
    vis: Path, ir: Path | None, person: str | None = None
) -> tuple[list[Pair], list[Miss]]:
    """The pairs that `register` would take, and the files that have no partner."""
    from crossface.batch.inputs import paired_items
    from crossface.evaluation.pairs import Pair
    from crossface.evaluation.report.content import Miss
    from crossface.recognition.samples import person_of

    pairs, unpaired = [], []
    for item in paired_items(vis, ir, input_lines(), Path(os.devnull)):
        first, last = item.inputs[0], item.inputs[-1]
        pair = Pair(item.name, first, last, "")
        try:
            if item.error:
                raise InputError(item.error)
            if len(item.inputs) == 1:
                pair.read()  # only a camera's file holds both images
        except InputError as error:
            unpaired.append(Miss(str(first), str(error), True))
        else:
            named = Path(item.name).with_name(first.name)
            pairs.append(pair._replace(person=person_of(named, person)))
    if not pairs:
        raise InputError(unpaired[0].reason if unpaired else f"{vis} names no pairs")
    return pairs, unpaired
