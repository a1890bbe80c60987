"""From images of known people to a gallery."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from crossface.errors import InputError, UsageError
from crossface.io.images import Source, load
from crossface.recognition.calibration import Portrait, mean_shift, own_shifts
from crossface.recognition.encoder import Encoder, is_nir
from crossface.recognition.gallery import Gallery, is_saved
from crossface.recognition.samples import read_pairs, read_samples
from crossface.runtime.models import ModelSource

People = str | os.PathLike[str] | Gallery | Mapping[str, Source | Sequence[Source]]
GallerySource = People | Sequence[People]
Runner = Callable[[Callable[[Any], Any], list], Iterable[Any]]  # `map`, perhaps over workers

_RIVAL_SIZE = 0.7  # of the largest face; a second one this large could as well be the person
_SPECTRUM_TAG = re.compile(r"(?<=.)[_-](vis|nir|ir|rgb)$", re.IGNORECASE)

log = logging.getLogger(__name__)


def enrol(
    people: GallerySource,
    *,
    calibrate: GallerySource | None = None,
    person: str | None = None,
    recogniser: str | os.PathLike[str] | None = None,
    preprocess: str = "auto",
    weights: ModelSource = None,
    device: str = "auto",
) -> Gallery:
    """Make a gallery, open a saved one, or add to one.

    An image that cannot be used is left out, with a warning in the log.

    Args:
        people: A folder with a subfolder or a named image for each person, a list file, a saved
            gallery, a `Gallery`, or a dictionary from names to images. Or a list of these.
        calibrate: NIR images of three or more people, in any of those forms, from which to learn
            the spectrum's mean shift. Their colour photos are among these, or in the gallery.
        person: A regular expression that finds the person in an image's path.
        recogniser: An ONNX face embedder or a LightCNN-29 checkpoint. The default is that of a
            `Gallery` given, or else the file in CROSSFACE_RECOGNISER, or SFace from the hub.
        preprocess: What an ONNX file expects: "sface" (0 to 255), "arcface" (-1 to 1), "unit"
            (0 to 1) or "lightcnn", with ",bgr" for that order. "auto" reads the graph.
        weights: Your own face model or generator, from `crossface train`.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Returns:
        A `Gallery`, for `crossface.match`.

    Example:
        >>> crossface.enrol(["people.npz", {"ann": "ann.png"}]).save("people.npz")
    """
    sources = _listed(people)
    if own := next((source.encoder for source in sources if isinstance(source, Gallery)), None):
        if recogniser is None:
            recogniser = own.recogniser
            preprocess = own.preprocess if preprocess == "auto" else preprocess
        weights = weights or own.models
    encoder = Encoder.of(recogniser, preprocess, weights, device)
    return assemble(sources, _listed(calibrate or []), encoder, person)


def assemble(
    people: Sequence[People],
    calibration: Sequence[People],
    encoder: Encoder,
    pattern: str | None = None,
    run: Runner = map,
) -> Gallery:
    """As `enrol`, with `run` to spread the images over workers."""
    if not people:
        raise UsageError("a gallery needs people: give a folder, a list file or a saved gallery")
    encoder.embedder()  # a bad recogniser stops the call before any image is read

    def gathered(sources: Sequence[People], read: Callable[..., list]) -> Gallery:
        return Gallery.joined([_part(source, encoder, pattern, read, run) for source in sources])

    gallery = gathered(people, read_samples)
    if not calibration:
        return gallery
    both = gathered(calibration, read_pairs), gallery
    shifts = own_shifts(
        *(map(Portrait, g.people.tolist(), g.embeddings, g.nir, strict=True) for g in both)
    )
    shift = mean_shift(shifts.values())
    log.info("calibrated on %d people; the shift is %.2f long", len(shifts), np.linalg.norm(shift))
    return replace(gallery, shift=shift)


def _listed(source: GallerySource) -> list[People]:
    return list(source) if isinstance(source, list | tuple) else [source]  # type: ignore[list-item]


def _part(
    source: People, encoder: Encoder, pattern: str | None, read: Callable[..., list], run: Runner
) -> Gallery:
    if isinstance(source, Gallery):
        return source.using(encoder)
    if isinstance(source, Mapping):
        jobs = [
            (image, str(name))
            for name, given in source.items()
            for image in (given if isinstance(given, list | tuple) else [given])
        ]
    elif not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"a gallery is a path or a dictionary from names to images, not {type(source).__name__}"
        )
    elif is_saved(path := Path(source)):
        return Gallery.open(path, encoder, pattern)
    else:
        jobs = read(path, person=pattern, named=_as_typed)
    results = list(run(partial(_portrait, encoder), jobs))
    found = [result for result in results if isinstance(result, Portrait)]
    faults = [result for result in results if isinstance(result, str)]
    if not found:
        where = "the dictionary" if isinstance(source, Mapping) else source
        raise InputError(f"nobody in {where} can be enrolled: {next(iter(faults), 'it is empty')}")
    for fault in faults:
        log.warning("left out: %s", fault)
    people, embeddings, nir = map(np.array, zip(*found, strict=True))
    return Gallery(people, embeddings, nir, encoder)


def _as_typed(file: PurePath) -> str:
    return _SPECTRUM_TAG.sub("", file.stem)


def _portrait(encoder: Encoder, job: tuple[Source, str]) -> Portrait | str:
    """An image's one main face, or why there is none."""
    try:
        image = load(job[0], f"the image of {job[1]}")
        faces = encoder.faces(image, smallest=_RIVAL_SIZE)
        if len(faces) > 1:
            raise InputError(f"{image.name} shows {len(faces)} faces; crop it to {job[1]}'s")
        return Portrait(job[1], encoder.embed(image, faces)[0], is_nir(image))
    except InputError as error:
        return str(error)
