"""Text tables as people and spreadsheets save them: lists, manifests, landmarks and points."""

import csv
import io
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from crossface.errors import InputError
from crossface.files import atomic

if TYPE_CHECKING:
    import numpy as np

MAX_BYTES = 256 * 2**20
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_DECIMAL_COMMAS = re.compile(r"[-+]?\d+(,\d\S*)?( +[-+]?\d+(,\d\S*)?)+")
_POINT_KEYS = ("points", "landmarks", "mesh", "keypoints", "faces")


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]  # stripped, without empty ones at the end
    text: str  # the whole line, for lists whose paths may hold spaces


def read_text(path: str | os.PathLike[str]) -> str:
    """A UTF-8 file. Other bytes are kept as the file system keeps them in names."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a table")
        text = Path(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if "\0" in text:
        raise InputError(f"cannot read {path}: it is not UTF-8 text; save it as CSV UTF-8")
    return text


def read_rows(path: str | os.PathLike[str]) -> list[Row]:
    """The rows of a file split by tabs, semicolons, commas, bars or spaces.

    Empty rows and `#` comments are left out. Titles and headers are the caller's to judge.
    """
    lines = [
        (number, line.rstrip())
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip() and not re.match(r"\s*(#(\s|#|$)|sep=.$)", line)
    ]
    separator = _separator([line.strip() for _, line in lines[:200]])
    rows = []
    for number, line in lines:
        spaced = line.replace("\t", " ").strip() if separator == " " else line
        try:
            cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))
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
    if any("," in line and _DECIMAL_COMMAS.fullmatch(line) for line in lines):
        return " "
    for separator in "\t;|,":
        holding = sum(separator in line for line in lines[len(lines) // 2 :])
        if holding * 4 > len(lines):
            return separator
    return " "


def to_number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma; None if it is not a number."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def read_points(path: str | os.PathLike[str]) -> "np.ndarray":
    """N x 2 or N x 3 float64 from a CSV, text, .pts, JSON or .npy file."""
    import numpy as np

    suffix = Path(path).suffix.lower()
    try:
        if suffix == ".npy":
            values = np.load(path, mmap_mode="r", allow_pickle=False)
        elif suffix == ".json":
            values = json_points(json.loads(read_text(path)))
        else:
            values = _table_points(read_rows(path), str(path))
        points = np.array(values, dtype=np.float64)
    except (OSError, ValueError, TypeError, EOFError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read points from {path}: {cause}") from error
    if not points.size:
        raise InputError(f"{path} holds no points; give one x, y pair per line")
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(
            f"{path} holds an array of shape {points.shape}; give one point per row, "
            "as x, y or x, y, z, or name those columns in a header"
        )
    if not (finite := np.isfinite(points).all(1)).all():
        raise InputError(f"{path}: point {finite.argmin() + 1} is not finite; mend or remove it")
    return points


def json_points(value: Any) -> Any:
    """Coordinates from nested lists, {x, y} objects, named points or an `align` record."""
    if isinstance(value, dict):
        fields = {key.lower(): item for key, item in value.items()}
        if "x" in fields and "y" in fields:
            axes = [fields[axis] for axis in "xyz" if axis in fields]
            return list(zip(*axes, strict=True)) if isinstance(axes[0], list) else axes
        key = next((key for key in _POINT_KEYS if key in fields), None)
        if key is None:
            return json_points(list(value.values()))
        return json_points(fields[key][0] if key == "faces" and fields[key] else fields[key])
    return [json_points(item) for item in value] if isinstance(value, list) else value


def _table_points(rows: list[Row], name: str) -> list[list[float]]:
    rows = [row for row in rows if row.text not in ("{", "}")]  # as in .pts
    numeric = [[to_number(cell) is not None for cell in row.cells] for row in rows]
    rows_of_data = (i for i, row in enumerate(numeric) if sum(row) >= max(2, len(row) - 2))
    first = next(rows_of_data, None)
    if first is None:
        return []
    if rows[first].cells[:3] == ["", "0", "1"] and first + 1 < len(rows):  # a data frame's header
        first += 1
    header = rows[first - 1].cells if first else []
    columns = _columns(header, numeric[first])
    width = len(numeric[first])
    points = []
    for line, cells, text in rows[first:]:
        if cells == header or text.startswith("#"):
            continue
        point = [to_number(cell) for i, cell in enumerate(cells) if i in columns]
        surplus = any(to_number(cell) is not None for cell in cells[max(width, len(header)) :])
        if len(point) < len(columns) or None in point or surplus:
            raise InputError(
                f"{name}, line {line}: expected {len(columns)} coordinates, found {text[:60]!r}"
            )
        points.append([value for i in columns if (value := to_number(cells[i])) is not None])
    return points


def _columns(header: list[str], numeric: list[bool]) -> list[int]:
    """Where the coordinates are: under x, y and z if the header says, or else every number."""
    words = [re.findall(r"[a-z]+", cell.lower()) for cell in header]
    if len(header) >= len(numeric):
        x, y, z = ([i for i, cell in enumerate(words) if axis in cell] for axis in "xyz")
        if len(x) == len(y) == 1 and x != y and len(z) <= 1:
            return x + y + z
    counter = len(header) == len(numeric) and header[0].lower() in ("", "id", "index", "point")
    return [i for i, number in enumerate(numeric) if number and (i or not counter)]


def write_points(path: str | os.PathLike[str], points: "np.ndarray") -> None:
    """Write N x D points at full precision, in the format that the suffix names."""
    import numpy as np

    suffix = Path(path).suffix.lower()
    separator = {".csv": ",", ".tsv": "\t"}.get(suffix, " ")
    text = "".join(separator.join(map(repr, point)) + "\n" for point in points.tolist())
    if suffix == ".json":
        text = json.dumps(points.tolist()) + "\n"
    elif suffix == ".pts":
        text = f"version: 1\nn_points: {len(points)}\n{{\n{text}}}\n"
    buffer = io.BytesIO()
    if suffix == ".npy":
        np.save(buffer, points)
    with atomic(path) as partial:
        partial.write_bytes(buffer.getvalue() or text.encode())
