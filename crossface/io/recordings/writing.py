"""From frames to a video or a lossless stack."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from crossface.errors import OutputError
from crossface.io.atomic import atomic
from crossface.io.images import Image, load, size_of
from crossface.io.recordings import stacks
from crossface.io.recordings.recording import USUAL_RATE, Recording
from crossface.io.threads import in_order

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")


def write_frames(
    path: str | os.PathLike[str], frames: Iterable[Image | np.ndarray], *, rate: float | None = None
) -> None:
    """Write frames as they come, atomically, in the format that the suffix names.

    Args:
        path: .mp4, .mov or .mkv for video; .tiff or .npy for a lossless stack. A format too
            shallow for the pixels is refused.
        frames: Of one size and type. They keep their times, and the mark of synthesis.
        rate: Frames a second, for those that have no time. The default is the recording's, or 25.

    Example:
        >>> write_frames("copy.tiff", crossface.frames("run.seq"))
    """
    rate = rate or (frames.rate if isinstance(frames, Recording) else None) or USUAL_RATE
    suffix, images = Path(path).suffix.lower(), map(load, frames)
    if suffix not in (*VIDEO_SUFFIXES, *stacks.SUFFIXES):
        raise OutputError(f"cannot write a recording as {path}: name it .mp4, .mkv, .tiff or .npy")
    if (first := next(images, None)) is None:
        raise OutputError(f"cannot write {path}: there are no frames")
    with atomic(path) as partial:
        if suffix in VIDEO_SUFFIXES:
            from crossface.io.recordings.video import video_writer

            writer = video_writer(partial, first, rate)
        else:
            writer = (
                stacks.npy_writer(partial, first)
                if suffix == ".npy"
                else stacks.tiff_writer(partial)
            )
        with writer as add:
            for _ in in_order(add, _alike(chain([first], images), first, path)):
                pass


def _alike(images: Iterable[Image], first: Image, path: object) -> Iterator[Image]:
    def described(pixels: np.ndarray) -> str:
        return f"{size_of(pixels.shape)} {'RGB' if pixels.ndim == 3 else 'grey'} {pixels.dtype}"

    for index, image in enumerate(images):
        if (image.pixels.shape, image.pixels.dtype) != (first.pixels.shape, first.pixels.dtype):
            raise OutputError(
                f"cannot write {path}: frame {index} is {described(image.pixels)}, "
                f"and the first is {described(first.pixels)}"
            )
        yield image
