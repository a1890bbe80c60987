"""Recognition from embeddings that were computed elsewhere."""

from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np

from crossface.errors import InputError, UsageError
from crossface.evaluation.recognition.folds import Features
from crossface.evaluation.recognition.protocols import Fold
from crossface.recognition.embedders.precomputed import read_embeddings
from crossface.recognition.samples import Sample, people_of


def from_table(folds: Sequence[Fold], file: Path) -> Features:
    """Look up the images of some folds in one file of embeddings."""
    paths = list(dict(sample for fold in folds for sample in fold.gallery + fold.probes))
    return _features(dict(zip(paths, read_embeddings(file).of(paths), strict=True)), file.name)


def from_files(
    sides: Sequence[tuple[Path, Path]], pattern: str | None = None
) -> tuple[list[Fold], Features]:
    """Folds from pairs of .npz files, a gallery and its probes, that name their own people."""
    vectors: dict[Path, np.ndarray] = {}
    samples: dict[Path, list[Sample]] = {}
    for file in dict.fromkeys(file for both in sides for file in both):
        if file.suffix.lower() != ".npz":
            raise UsageError(
                f"{file} is not .npz; gallery and probes are both embeddings or neither"
            )
        stored = read_embeddings(file)
        names = [name.replace("\\", "/") for name in stored.names or ()]
        people = stored.people
        if names and (pattern or people is None):
            people = people_of([PurePath(name) for name in names], pattern, file)
        if len(set(names)) < len(stored.vectors):
            names = [f"row {row}" for row in range(len(stored.vectors))]
        paths = [Path(f"{file}: {name}") for name in names]
        vectors.update(zip(paths, stored.vectors, strict=True))
        samples[file] = list(map(Sample, paths, people or (), strict=False))
    if len(widths := {len(vectors[some[0].path]): file for file, some in samples.items()}) > 1:
        sizes = " and ".join(f"{width} values in {file}" for width, file in widths.items())
        raise InputError(f"the embeddings come from different recognisers: {sizes}")
    folds = [Fold(str(i), samples[one], samples[other]) for i, (one, other) in enumerate(sides, 1)]
    return folds, _features(vectors, "precomputed")


def _features(vectors: dict[Path, np.ndarray], name: str) -> Features:
    def lookup(paths: Sequence[Path]) -> np.ndarray:
        return np.array([vectors[path] for path in paths])

    return Features(name, lookup, {"raw": lookup})
