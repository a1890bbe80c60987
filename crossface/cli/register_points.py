"""`crossface register` for files of points."""

from functools import partial
from pathlib import Path
from typing import Any

from crossface.batch.items import Item, Result, Writers
from crossface.cli.common import pairs
from crossface.errors import InputError


def holds_points(path: Path) -> bool:
    import numpy as np

    from crossface.io.folders import POINT_SUFFIXES
    from crossface.io.tables import holds_matrix

    if path.suffix.lower() != ".npy":
        return path.suffix.lower() in POINT_SUFFIXES and not holds_matrix(path)
    try:
        shape = np.load(path, mmap_mode="r", allow_pickle=False).shape
    except OSError, ValueError, EOFError, AttributeError:
        return False  # reading it as an image will say what is wrong
    return len(shape) == 2 and shape[1] <= 3


def register_point_files(item: Item, method: str, inverse: bool) -> Result:
    from crossface import registration
    from crossface.io import point_files, tables

    files = [point_files.open_points(path) for path in item.inputs]
    match: Any
    if saved := item.file("transform"):
        is_of_images = '"thermal_size"' in tables.read_text(saved)
        kind = registration.Registration if is_of_images else registration.PointRegistration
        match = kind.load(saved)
    elif len(files) == 2:
        from crossface.registration.points.pipeline import register_named

        moving, fixed = ((f.points, name) for f, name in zip(files, item.labels, strict=True))
        match = register_named(moving, fixed, method)
    else:
        raise InputError(f"{item.inputs[0]} needs a second point set, or --transform")
    move = match.inverse if inverse else match.transform
    writers: Writers = {
        "points": partial(point_files.write_moved, source=item.inputs[0], file=files[0], move=move),
        "transform": match.save,
    }
    facts = {"method": match.method} | pairs.facts_of(match)
    facts["notes"] += [note for file in files for note in file.notes]
    return Result(writers, facts)
