"""Embeddings that another program computed."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from crossface.errors import InputError
from crossface.tables import read_rows, to_number

SUFFIXES = (".npz", ".npy", ".csv", ".tsv", ".txt")
_LAYOUT = "save np.savez(file, embeddings=N x D numbers, paths=N strings, people=N labels)"


@dataclass(frozen=True)
class Embeddings:
    file: Path
    vectors: np.ndarray  # N x D; a row of NaN or of zeros marks an image with no face
    names: list[str] | None
    people: list[str] | None = None

    def of(self, paths: Sequence[Path]) -> np.ndarray:
        """Each path's row: the one whose name matches the most of the path's end."""
        if self.names is None:
            raise InputError(f"{self.file} does not say which image each row is; {_LAYOUT}")
        index: dict[tuple[str, ...], int] = {}
        for row, name in enumerate(self.names):
            if index.setdefault(_parts(name), row) != row:
                raise InputError(f"{self.file} names {name} twice")
        taken: dict[int, Path] = {}
        rows = []
        for path in paths:
            whole = _parts(path.absolute())
            forms = (whole, (*whole[:-1], path.stem))
            ends = (form[start:] for start in range(len(whole)) for form in forms)
            found = next((index[end] for end in ends if end in index), None)
            if found is None:
                raise InputError(f"{self.file} has no embedding for {path}")
            if taken.setdefault(found, path) != path:
                raise InputError(
                    f"{self.file}: {self.names[found]} could be {taken[found]} or {path}; "
                    "name more of each image's path"
                )
            rows.append(found)
        return self.vectors[rows]


def _parts(path: str | os.PathLike) -> tuple[str, ...]:
    return PurePosixPath(os.fspath(path).replace("\\", "/")).parts


def read_embeddings(path: str | os.PathLike) -> Embeddings:
    """Read an .npz file, or a table with a path and then the values on each line."""
    file = Path(path)
    return _from_arrays(file) if file.suffix.lower() in (".npz", ".npy") else _from_table(file)


def _from_arrays(file: Path) -> Embeddings:
    try:
        saved = np.load(file, allow_pickle=False)
        if isinstance(saved, np.ndarray):
            raise ValueError("a bare array names no images or people")
        with saved:
            arrays = dict(saved)
        vectors = _first(arrays, "embeddings", "features")
        if vectors is None:  # one array an image, under the image's path
            vectors = np.stack([vector.ravel() for vector in arrays.values()])
            arrays = {"paths": np.array(list(arrays))}
        vectors = vectors.astype(np.result_type(vectors, np.float32), copy=False)
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or str(error).split(".")[0]
        raise InputError(f"cannot read embeddings from {file}: {cause}; {_LAYOUT}") from error
    columns = _first(arrays, "paths", "names"), _first(arrays, "people", "labels")
    names, people = (None if c is None else c.ravel().astype(str).tolist() for c in columns)
    lengths = {len(column) for column in (names, people) if column is not None}
    if vectors.ndim != 2 or vectors.dtype.kind != "f" or lengths != {len(vectors)}:
        raise InputError(f"{file} does not have one path or person for each embedding; {_LAYOUT}")
    if not vectors.size:
        raise InputError(f"{file} holds no embeddings")
    return Embeddings(file, vectors, names, people)


def _first(arrays: dict[str, np.ndarray], *keys: str) -> np.ndarray | None:
    return next((arrays[key] for key in keys if key in arrays), None)


def _from_table(file: Path) -> Embeddings:
    names: list[str] = []
    vectors: list[np.ndarray] = []
    for line, (name, *cells), _ in read_rows(file):
        values = [to_number(cell) for cell in cells]
        numeric = len(values) > 1 and None not in values
        if not vectors and (not numeric or values == list(range(len(values)))):
            continue  # a title or a header
        if not numeric or (vectors and len(values) != len(vectors[0])):
            raise InputError(f"{file}, line {line}: expected a path and {len(vectors[0])} numbers")
        names.append(name)
        vectors.append(np.array(values))
    if not vectors:
        raise InputError(f"{file} holds no embeddings; each line is a path and then its values")
    return Embeddings(file, np.stack(vectors), names)
