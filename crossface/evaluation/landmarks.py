"""The true landmarks of each pair: in one file for both images, or in a file for each."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossface.errors import InputError
from crossface.evaluation.pairs import Pair, namesakes
from crossface.images import find_images
from crossface.images.folders import TABLE_SUFFIXES
from crossface.images.pairing import tag_of
from crossface.tables import json_points, read_points, read_rows, read_text, to_number

Files = tuple[Path | None, ...]  # one for both images, or one for each; None where it is missing

_LAYOUT = (
    "a pair needs vis/NAME and ir/NAME, or NAME_vis and NAME_ir, or one file with the columns "
    'vis_x, vis_y, ir_x, ir_y or the keys "vis" and "ir"'
)


def find_landmarks(pairs: Sequence[Pair], *sources: Path) -> list[Files]:
    """Each pair's landmark files, from one source for both spectra or from one for each."""
    listed = [find_images(s, TABLE_SUFFIXES | {".npy"}) if s.is_dir() else [s] for s in sources]
    if len(sources) == 1 and sources[0].is_dir():
        below = {file: file.relative_to(sources[0]) for file in listed[0]}
        thermal = {f for f, b in below.items() if (tag_of(str(b.parent)) or tag_of(b.stem)) == "ir"}
        if 0 < len(thermal) < len(below):
            listed, sources = [sorted(below.keys() - thermal), sorted(thermal)], sources * 2
    sides = [pair.vis for pair in pairs], [pair.ir for pair in pairs]
    found = [namesakes(*side) for side in zip(sides, listed, sources, strict=False)]
    if not all(found):
        raise InputError(f"{sources[-1]} holds no landmarks named like {pairs[0].ir}; {_LAYOUT}")
    return [
        tuple(side.get(image) for side, image in zip(found, (pair.vis, pair.ir), strict=False))
        for pair in pairs
    ]


def read_landmarks(pair: Pair, files: Files) -> tuple[np.ndarray, np.ndarray]:
    """N x 2 points in the visible image, and the same points in the thermal one."""
    for image, file in zip((pair.vis, pair.ir), files, strict=False):
        if file is None:
            raise InputError(f"no single landmark file is named like {image}")
    first, *second = filter(None, files)
    if second:
        vis, ir = read_points(first), read_points(second[0])
    else:
        vis, ir = _both_from_json(first) if first.suffix.lower() == ".json" else _both(first)
    if len(vis) != len(ir):
        raise InputError(
            f"{first} has {len(vis)} visible landmarks, but {files[-1]} has {len(ir)} thermal "
            "ones; they must be the same points in the same order"
        )
    return vis[:, :2], ir[:, :2]


def _both_from_json(file: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        sides = {tag_of(key): value for key, value in json.loads(read_text(file)).items()}
        vis, ir = (np.array(json_points(sides[tag]), float) for tag in ("vis", "ir"))
        if not all(
            p.shape[1] in (2, 3) and p.ndim == 2 and np.isfinite(p).all() for p in (vis, ir)
        ):
            raise ValueError
    except json.JSONDecodeError as error:
        raise InputError(f"{file} is not JSON: {error}") from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{file} does not hold finite points of both images; {_LAYOUT}") from error
    return vis, ir


def _both(file: Path) -> tuple[np.ndarray, np.ndarray]:
    header: list[str] = []
    points: list[list[float | None]] = []
    for line, cells, text in read_rows(file):
        values = [to_number(cell) for cell in cells]
        numbers: list[float | None] = [value for value in values if value is not None]
        if cells == header or (not points and (len(numbers) < 2 or 2 * len(numbers) < len(cells))):
            header = cells
            continue
        if columns := _named_columns(header):
            numbers = [values[i] if i < len(values) else None for i in columns]
        if len(numbers) != 4 or not np.isfinite(np.array(numbers, float)).all():
            raise InputError(f"{file}, line {line}: not 4 coordinates in {text[:60]!r}; {_LAYOUT}")
        points.append(numbers)
    if not points:
        raise InputError(f"{file} holds no landmarks; {_LAYOUT}")
    table = np.array(points, float)
    return table[:, :2], table[:, 2:]


def _named_columns(header: list[str]) -> list[int]:
    """Where visible x and y and thermal x and y are, if the header names all four."""
    places = {}
    for i, cell in enumerate(header):
        words = re.sub(r"[\W_]+", " ", re.sub(r"([xyXY])\b|\b([xyXY])", r" \1\2 ", cell)).lower()
        for axis in {"x", "y"} & set(words.split()):
            places[tag_of(words), axis] = i
    wanted = [(tag, axis) for tag in ("vis", "ir") for axis in "xy"]
    return [places[key] for key in wanted] if all(key in places for key in wanted) else []
