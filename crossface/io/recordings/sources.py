"""`frames`: tell what kind of recording a source is, and open it."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crossface.errors import InputError, UsageError
from crossface.io.folders import RECORDING_SUFFIXES, find_images
from crossface.io.images import Image, Source, flir_frames, flir_length, is_stack, load
from crossface.io.recordings import stacks
from crossface.io.recordings.recording import Recording
from crossface.io.threads import ahead

FrameSource = Source | Iterable[Source]

_FLIR_SUFFIXES = (".seq", ".csq", ".fff")


def is_recording(source: object) -> bool:
    """Whether a source holds frames: a video, a camera sequence, a stack, or `frames`' result."""
    if isinstance(source, np.ndarray):
        return is_stack(source.shape)
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Recording | Iterator)
    suffix = Path(source).suffix.lower()
    if suffix == ".fff":
        with suppress(InputError):  # reading it as an image names the cause
            return flir_length(Path(source))[0] > 1
    return suffix in RECORDING_SUFFIXES or (
        suffix in stacks.SUFFIXES and bool(stacks.open_stack(Path(source)))
    )


def frames(source: FrameSource, *, rate: float | None = None) -> Recording:
    """The frames of a recording, in order and upright, as images that know their time.

    Args:
        source: A video, a FLIR SEQ or CSQ file, a TIFF or .npy stack, a folder of frames, or any
            iterable of arrays, such as a live camera. A single picture gives one frame.
        rate: Frames a second, for frames that hold no times of their own.

    Returns:
        A `Recording` to iterate over. A cut-off file raises `CutOffError` after its good frames.

    Example:
        >>> for frame in crossface.frames("run.seq"):
        ...     print(frame.time, frame.pixels.max())
    """
    if rate is not None and not 0 < rate < math.inf:
        raise UsageError(f"a rate is a number of frames a second above 0, not {rate}")
    if isinstance(source, Recording):
        found = source
    elif isinstance(source, str | os.PathLike):
        stored = _open(Path(source))
        found = replace(stored, decode=lambda: ahead(_in_one_unit(stored)))
    else:
        found = _given(source)
    if rate is None:
        return found
    return replace(found, decode=partial(_timed, found, rate), rate=found.rate or rate)


def _open(path: Path) -> Recording:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _folder(path)
    if suffix in _FLIR_SUFFIXES:
        return Recording(str(path), partial(flir_frames, path), *flir_length(path))
    if suffix in RECORDING_SUFFIXES:
        from crossface.io.recordings.video import open_video

        return open_video(path)
    stack = stacks.open_stack(path) if suffix in stacks.SUFFIXES else None
    return stack or Recording(str(path), lambda: map(load, [path]), 1)


def _folder(folder: Path) -> Recording:
    def natural(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", path.stem.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    files = sorted(find_images(folder), key=natural)
    if deeper := next((file for file in files if file.parent != folder), None):
        raise InputError(
            f"{folder} holds images in {deeper.parent}; give each sequence's own folder"
        )
    return Recording(str(folder), lambda: map(load, files), len(files))


def _given(source: FrameSource) -> Recording:
    """Not read ahead: a live camera would lag, and may reuse its buffer."""
    is_array = hasattr(source, "shape") and is_stack(tuple(source.shape))
    is_one = (hasattr(source, "shape") and not is_array) or not isinstance(source, Iterable)
    given: Iterable[Source] = [source] if is_one else source  # type: ignore[assignment, list-item]
    count = len(given) if hasattr(given, "__len__") else None  # type: ignore[arg-type]
    name = "the frames given"
    return Recording(
        name,
        lambda: _in_one_unit(load(frame, name) for frame in given),
        count,
        live=isinstance(given, Iterator),
    )


def _in_one_unit(images: Iterable[Image]) -> Iterator[Image]:
    """Values show a unit best where there is skin, which later frames may lack."""
    known = None
    for image in images:
        if known and image.unit == "level" and image.pixels.dtype == known[1]:
            image = replace(image, unit=known[0])
        elif image.unit != "level":
            known = image.unit, image.pixels.dtype
        yield image


def _timed(recording: Recording, rate: float) -> Iterator[Image]:
    for index, frame in enumerate(recording):
        yield frame if frame.time is not None else replace(frame, time=index / rate)
