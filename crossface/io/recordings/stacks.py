"""Lossless stacks of frames: TIFF pages, and the first axis of a .npy array."""

import json
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from crossface.errors import CutOffError, InputError
from crossface.io.images import Image, from_array, is_stack, marks
from crossface.io.images.arrays import check_size
from crossface.io.images.formats.tiff import from_page, full_pages, open_tiff, write_page
from crossface.io.recordings.recording import Recording

SUFFIXES = (".tif", ".tiff", ".npy")
_TIME_TAG = 285  # PageName, which holds a page's time as JSON
_SECONDS = {"ms": 1e-3, "min": 60.0, "hr": 3600.0}  # ImageJ's units of time


def open_stack(path: Path) -> Recording | None:
    """The frames of a TIFF or .npy file; None if it is one image, or too damaged to tell."""
    with suppress(Exception):  # reading it as an image names the cause
        return _open_npy(path) if path.suffix.lower() == ".npy" else _open_tiff(path)
    return None


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)


def _open_npy(path: Path) -> Recording | None:
    with path.open("rb") as file:
        shape, _, dtype = _npy_header(file)
    if not is_stack(shape) or dtype.hasobject or not math.prod(shape):
        return None
    return Recording(str(path), partial(_npy_frames, path), shape[0])


def _npy_frames(path: Path) -> Iterator[Image]:
    with path.open("rb") as file:
        marked = marks.in_file(file)
        file.seek(0)
        shape, by_columns, dtype = _npy_header(file)
        check_size(shape[2], max(shape[1], shape[-1] if len(shape) == 4 else 0), str(path))
        size = math.prod(shape[1:])
        whole = min(shape[0], (path.stat().st_size - file.tell()) // (size * dtype.itemsize))
        if whole < (shape[0] if by_columns else 1):
            raise InputError(f"cannot read {path}: it is cut off before a whole frame")
        # Read in turn where possible, since a map's pages stay in memory.
        mapped = np.load(path, mmap_mode="r", allow_pickle=False) if by_columns else None
        for index in range(whole):
            pixels = np.fromfile(file, dtype, size) if mapped is None else np.array(mapped[index])
            yield from_array(pixels.reshape(shape[1:]), str(path), synthesised=marked)
    if whole < shape[0]:
        raise CutOffError(f"{path} is cut off after {whole} good frames")


def _open_tiff(path: Path) -> Recording | None:
    with open_tiff(path) as tiff:
        imagej = tiff.imagej_metadata or {}
        pages = list(islice(full_pages(tiff), 2))
        if len(pages) < 2 and _page_time(pages[0]) is None and imagej.get("images", 1) < 2:
            return None
        interval = imagej.get("finterval", 0) * _SECONDS.get(imagej.get("tunit", "s"), 1)
        rate = 1 / interval if interval > 0 else None
        times = [time for page in islice(full_pages(tiff), 50) if (time := _page_time(page))]
        own_rate = (len(times) - 1) / np.ptp(times) if len(set(times)) > 1 else None
        decode = partial(_tiff_frames, path, rate)
        return Recording(str(path), decode, imagej.get("images"), rate or own_rate)


def _page_time(page: Any) -> float | None:
    with suppress(ValueError, KeyError, TypeError):
        return float(json.loads(page.tags.valueof(_TIME_TAG, ""))["seconds"])
    return None


def _tiff_frames(path: Path, rate: float | None) -> Iterator[Image]:
    count = 0
    try:
        with open_tiff(path) as tiff:
            imagej = tiff.imagej_metadata or {}
            if 1 < imagej.get("channels", 1) < max(imagej.get("images", 0), 5):
                raise InputError(f"{path} has several channels; split them, or save it as RGB")
            is_one_block = imagej.get("images", 1) > 1 and tiff.pages.first.is_final
            for image in (_imagej_block if is_one_block else _pages)(tiff, str(path)):
                yield replace(image, time=count / rate) if rate else image
                count += 1
    except InputError, MemoryError:
        raise
    except Exception as error:  # each codec has errors of its own
        kind = CutOffError if count else InputError
        raise kind(f"{path} is cut off or damaged after {count} good frames") from error


def _pages(tiff: Any, name: str) -> Iterator[Image]:
    for page in full_pages(tiff):
        yield replace(from_page(page, name), time=_page_time(page))
    # tifffile stops in silence at a link to a page past the file's end.
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]:
        raise EOFError


def _imagej_block(tiff: Any, name: str) -> Iterator[Image]:
    """ImageJ puts all frames behind the first page, and past 4 GB writes no other page."""
    page = tiff.pages.first
    check_size(page.imagelength, page.imagewidth, name)
    for index in range(tiff.imagej_metadata["images"]):
        tiff.filehandle.seek(page.dataoffsets[0] + index * page.nbytes)
        values = np.frombuffer(tiff.filehandle.read(page.nbytes), tiff.byteorder + page.dtype.char)
        yield from_array(values.reshape(page.shape), name)


@contextmanager
def npy_writer(path: Path, first: Image) -> Iterator[Callable[[Image], None]]:
    """Yield a function that adds a frame. NumPy pads its header so that the count can grow."""
    count, channels = 0, first.pixels.shape[2:]

    def header(file: IO[bytes]) -> None:
        # An axis of channels keeps one or three grey frames from passing for a picture.
        shape = (count, *first.shape, *(channels or (1,) * (count in (1, 3))))
        fields = {"descr": first.pixels.dtype.str, "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(file, fields)

    def add(image: Image) -> None:
        nonlocal count
        file.write(image.stored().tobytes())
        count += 1

    with path.open("wb") as file:
        header(file)
        yield add
        file.write(marks.TRAILER * first.synthesised)
        file.seek(0)
        header(file)


@contextmanager
def tiff_writer(path: Path) -> Iterator[Callable[[Image], None]]:
    """Yield a function that adds a page. BigTIFF, since the length is not known beforehand."""
    import tifffile

    def add(image: Image) -> None:
        time = (_TIME_TAG, "s", 0, json.dumps({"seconds": image.time}), True)
        write_page(tiff, image, [] if image.time is None else [time])

    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        yield add
