"""Inputs that are listed: manifests, and paths or records on standard input."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from crossface.batch.items import Item, common_folder, stem_below, told_apart
from crossface.errors import UsageError
from crossface.io.folders import INPUT_SUFFIXES, MATRIX_SUFFIXES
from crossface.io.pairing import tag_of
from crossface.io.tables import holds_matrix, is_total, read_rows

_WHOLE_PATH = {"fullname", "fullpath", "path", "filepath"}


def from_manifest(manifest: Path, *, paired: bool, required: bool = True) -> list[Item]:
    """One item per row that names an image. A header may put the thermal column first."""
    items: list[Item] = []
    header: list[str] = []
    for line, cells, text in read_rows(manifest):
        listed = [(index, cell) for index, cell in enumerate(cells) if _is_listed(cell, manifest)]
        if len(listed) == 1 and _names_image(text) and _is_file(text, manifest):
            listed = [(0, text)]  # a lone path, whose spaces or commas separate nothing
        if not (listed or items or any(_is_file(cell, manifest) for cell in cells)):
            if _telling(cells) >= _telling(header):  # units may lie under the header
                header = cells
        elif cells != header and (listed or not is_total(cells)):
            listed = _by_header(listed, header, paired)
            paths = tuple(_locate(cell, manifest) for _, cell in listed[: 1 + paired])
            fault = _fault(paths)
            items.append(
                Item(paths or (manifest,), "", fault and f"{manifest}, line {line}: {fault}")
            )
    if required and not items:
        raise UsageError(f"{manifest} lists no images")
    return named(items)


def _telling(titles: list[str]) -> int:
    """How many cells of a row could be the titles of columns of paths."""
    return sum(bool(tag_of(title)) or title.lower() in _WHOLE_PATH for title in titles)


def _fault(paths: tuple[Path, ...]) -> str | None:
    if not paths:
        return "names no image of a known format"
    missing = next((str(path) for path in paths if not os.path.lexists(path)), None)
    if missing and re.search("[\udc80-\udcff]", missing):
        return (
            f"the encoding of {missing} is not Unicode, but perhaps Windows-1252; save as CSV UTF-8"
        )
    return missing and f"{missing} does not exist"


def _names_image(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in INPUT_SUFFIXES  # noqa: PTH122  (quick)


def _is_listed(cell: str, manifest: Path) -> bool:
    """Whether a cell names an image, a recording or a temperature table."""
    may_be_table = cell.lower().endswith(tuple(MATRIX_SUFFIXES))
    return _names_image(cell) or (may_be_table and holds_matrix(_locate(cell, manifest)))


def _is_file(cell: str, manifest: Path) -> bool:
    return os.path.isfile(_locate(cell, manifest))  # noqa: PTH113  (a long title must not raise)


def _by_header(
    listed: list[tuple[int, str]], header: list[str], paired: bool
) -> list[tuple[int, str]]:
    """The cells that hold an item's paths, with a pair's visible one first."""
    tags = {index: tag_of(cell) for index, cell in enumerate(header)}
    titles = {index: re.sub("[^a-z]", "", cell.lower()) for index, cell in enumerate(header)}
    whole = [cell for cell in listed if titles.get(cell[0]) in _WHOLE_PATH]
    # A listing of files, such as PowerShell's, has each one's bare name too.
    is_listing = len(whole) == 1 and (not paired or "name" in titles.values())
    if is_listing and not (paired and any(tags.values())):
        return whole
    if not paired:
        return listed
    if "vis" in tags.values() and "ir" in tags.values():
        listed = [cell for cell in listed if tags.get(cell[0])] or listed
    return sorted(listed, key=lambda cell: tags.get(cell[0]) == "ir")


def _locate(cell: str, manifest: Path) -> Path:
    """A listed path starts at the manifest's folder or, failing that, the working one."""
    path = Path(cell.replace("\\", "/"))
    beside = manifest.parent / path
    return path if not os.path.lexists(beside) and os.path.lexists(path) else beside


def named(items: list[Item]) -> list[Item]:
    """Name loose files by their path below the folder that they share, each one once."""
    root = common_folder([item.inputs[0] for item in items if not item.error] or [Path("_")])
    return told_apart(
        [Item(it.inputs, stem_below(it.inputs[0], root), it.error) for it in dict.fromkeys(items)]
    )


def from_lines(lines: Iterable[str], *, paired: bool) -> list[Item] | Iterator[Item]:
    """Records are taken as they come. Paths are read to the end, to find the folder they share."""
    lines = iter(lines)
    start = next((line for line in lines if line.strip()), "")
    if not start.lstrip("\ufeff ").startswith("{") or "\0" in start:
        start = "\n".join(line.removesuffix("\n") for line in chain([start], lines))
    # As `find -print0` ends them, which lets a name hold a line break.
    parts = start.split("\0" if "\0" in start else "\n")
    texts = (text for line in chain(parts, lines) if (text := line.strip("\r\n\ufeff")).strip())
    first = next(texts, None)
    if first is None:
        raise UsageError("no input: name files or folders, or pipe in paths or records")
    if first.lstrip().startswith("{") and not _names_image(first):
        return filter(None, (_from_record(text, paired) for text in chain([first], texts)))
    return named([Item(_paths(text, paired), "") for text in chain([first], texts)])


def _paths(text: str, paired: bool) -> tuple[Path, ...]:
    if paired:
        for separator in "\t;, ":
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            if len(cells) == 2 and (separator == "\t" or all(map(_names_image, cells))):
                return tuple(map(Path, cells))
    return (Path(text),)


def _from_record(text: str, paired: bool) -> Item | None:
    """A command on pairs takes a record's inputs and transform; any other takes its result."""
    try:
        record = json.loads(text)
        if "frame" in record and "outputs" not in record:  # the recording's own record follows
            return None
        inputs = tuple(map(Path, record["inputs"][: 1 + paired]))
        outputs = record.get("outputs", {})
        if not paired and "image" in outputs:
            inputs = (Path(outputs["image"]),)
        name = Path(record.get("name") or inputs[0].stem)
        if name.is_absolute() or ".." in name.parts:  # it must stay below the output folder
            name = Path(inputs[0].stem)
        files = {"transform": Path(outputs["transform"])} if "transform" in outputs else None
    except ValueError, TypeError, LookupError, AttributeError:
        return Item(
            (Path("-"),), "-", f"standard input holds a line that is no record: {text[:60]}"
        )
    failed = record.get("status") == "failed"
    error = str(record.get("error", f"{inputs[0]} failed earlier")) if failed else None
    return Item(inputs, str(name), error, files)
