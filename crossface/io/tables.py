"""Text tables as people and spreadsheets save them, as rows of cells."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from crossface.errors import InputError
from crossface.io.atomic import atomic
from crossface.io.folders import MATRIX_SUFFIXES, SUFFIXES

MAX_BYTES = 256 * 2**20
_NARROWEST_IMAGE = 16
_FORMULA = tuple("=+-@\t\r")
_NUMBER = re.compile(r"[-+]?((\d+\.?|\d*[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum)[.:]?", re.IGNORECASE)
_COMMENT = re.compile(r"^\s*#+( |$)")


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]  # stripped, without empty ones at the end
    text: str  # the whole line, for lists whose paths may hold spaces


def encoding_of(start: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, by the first four bytes of a text."""
    return json.detect_encoding(start)


def read_text(path: str | os.PathLike[str], characters: int = -1) -> str:
    """A Unicode file, or its start. Other bytes are kept as the file system keeps them in names."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a table")
        with Path(path).open("rb") as file:
            encoding = encoding_of(file.peek(4))
            text = io.TextIOWrapper(file, encoding, "surrogateescape").read(characters)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"cannot read {path}: it is not text; save it as CSV UTF-8")
    return text


def holds_matrix(path: Path) -> bool:
    """Whether a text table is an image, with a number per pixel, and not a list or points."""
    if path.suffix.lower() not in MATRIX_SUFFIXES:
        return False
    try:
        lines = read_text(path, 2**16).split("\n")
    except InputError:
        return False
    rows = [re.split(r'[\s;,|"]+', line.lower().strip(' \t;,|"')) for line in lines if line.strip()]
    if any({"x", "y"} <= set(cells) and len(cells) >= _NARROWEST_IMAGE for cells in rows[:3]):
        return False
    wide = sum(len(c) >= _NARROWEST_IMAGE and all(map(_NUMBER.fullmatch, c[-8:])) for c in rows)
    return wide > 1 and not any(Path(c).suffix in SUFFIXES for c in rows[len(rows) // 2])


@lru_cache(maxsize=1024)
def _text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA) and to_number(cell) is None else cell


def write_rows(path: str | os.PathLike[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV as the rows come. None is an empty cell, and no text becomes a formula."""
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with (
        atomic(path) as partial,
        partial.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerows([_text(c) if isinstance(c, str) else c for c in row] for row in rows)


def read_rows(path: str | os.PathLike[str], *, comments: bool = False) -> list[Row]:
    """The rows of a file split by tabs, semicolons, bars, commas or spaces.

    Empty rows are left out, and so are comments unless asked for. Titles and headers are the
    caller's to judge.
    """
    lines = [
        (number, line.rstrip())
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip() and not re.match("sep=.$|```", line)
    ]
    separator = _separator([line.strip() for _, line in lines[:200] if not _COMMENT.match(line)])
    rows = []
    for number, line in lines:
        if _COMMENT.match(line) and not comments:
            continue
        bare = _COMMENT.sub("", line)
        bare = bare.replace("\t", " ").strip() if separator == " " else bare
        try:
            cells = next(csv.reader([bare], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}") from error
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells, line.strip()))
    return rows


def _separator(lines: list[str]) -> str:
    """The first separator that most later lines hold; a title may hold any of them."""
    lines = [re.sub(r'"[^"]*"', "_", line) for line in lines]
    later = lines[len(lines) // 2 :]
    if any(" " in line and all(map(_NUMBER.fullmatch, line.split())) for line in later):
        return " "  # so any comma is a decimal one
    return next((s for s in "\t;|," if 2 * sum(s in line for line in later) >= len(later)), " ")


def is_total(cells: list[str]) -> bool:
    """Whether a row is labelled as a spreadsheet's total."""
    return any(map(_TOTAL.fullmatch, cells))


def to_number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma; None if it is not a number."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
