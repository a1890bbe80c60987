"""From a file or an array to upright grey or RGB pixels at their own depth."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin  # noqa: F401  (the two quick to load)

from crossface.errors import InputError

Source = str | os.PathLike[str] | np.ndarray

MAX_PIXELS = 120_000_000  # above the 108 megapixels of the largest common phone sensors
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "WEBP", "GIF", "TIFF")
_ORIENTATION = 0x0112


class _Named(np.ndarray):
    name = "the image array"


def named(pixels: np.ndarray, source: Source) -> np.ndarray:
    """The same pixels, which messages will call by the name of `source`. Saves a second decode."""
    view = pixels.view(_Named)
    view.name = name_of(source)
    return view


def name_of(source: Source, unnamed: str = _Named.name) -> str:
    """What to call an image in a message."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.name if isinstance(source, _Named) else unnamed


def size_of(shape: tuple[int, ...]) -> str:
    """Width x height, for a message."""
    return f"{shape[1]} x {shape[0]}"


def read(source: Source) -> np.ndarray:
    """Upright H x W or H x W x 3 (RGB) pixels as uint8, uint16 or float32.

    A FLIR radiometric JPEG gives its temperatures in degrees Celsius, whatever picture it shows.
    """
    return _read(source, visible=False)


def read_visible(source: Source) -> np.ndarray:
    """As `read`, except that a FLIR radiometric JPEG gives its embedded photo."""
    return _read(source, visible=True)


def is_radiometric(source: Source) -> bool:
    """Whether `source` is a FLIR JPEG that holds temperatures."""
    if not isinstance(source, str | os.PathLike):
        return False
    with _explained(name_of(source)), Path(source).open("rb") as file:
        if file.read(2) != b"\xff\xd8":
            return False
        file.seek(0)
        return _thermogram(JpegImagePlugin.JpegImageFile(file), source) is not None


def _read(source: Source, visible: bool) -> np.ndarray:
    name = name_of(source)
    if not isinstance(source, str | os.PathLike):
        return _tidy(np.asarray(source), name)
    with _explained(name):
        return _tidy(_decode(Path(source), visible), name)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one line."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow's, on odd EXIF and large sizes
            yield
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"the file is truncated or damaged ({error})"
        raise InputError(f"cannot read {name}: {' '.join(cause.split())}") from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels; shrink it")


def _check_size(height: int, width: int, name: str) -> None:
    if height * width > MAX_PIXELS:
        raise _too_large(name)


def _decode(path: Path, visible: bool) -> np.ndarray:
    with path.open("rb") as file:
        start = file.peek(32)
        if not start:
            raise InputError(f"cannot read {path}: the file is empty")
        if start.startswith(b"\x93NUMPY"):
            mapped = np.load(path, mmap_mode="r", allow_pickle=False)
            return np.array(_tidy(mapped, str(path)))
        if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            pixels = _deep_tiff(path)
            if pixels is not None:
                return pixels
        picture = _open(file, path)
        _check_size(picture.height, picture.width, str(path))
        if thermogram := _thermogram(picture, path):
            pixels = thermogram.optical if visible else thermogram.celsius
            if pixels is None:
                raise InputError(f"{path} holds temperatures but no photo; pass a visible image")
        elif _is_deep(picture, start):
            picture.load()  # Pillow reports damage; OpenCV keeps the bits that Pillow drops
            pixels = _opencv(path)
        else:
            pixels = _pillow(picture)
        return _upright(pixels, picture.getexif().get(_ORIENTATION, 1))


def _open(file: io.BufferedReader, path: Path) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except Image.UnidentifiedImageError:
        raise InputError(
            f"cannot read {path}: not a whole PNG, JPEG, BMP, TIFF, PGM, WebP or .npy image"
        ) from None


def _is_deep(picture: Any, start: bytes) -> bool:
    if picture.format == "PNG":
        return start[24] == 16 and start[25] != 0
    if picture.format == "PPM":
        arguments = picture.tile[0][3]  # ends in the largest value, unless that is usual
        return isinstance(arguments, tuple) and arguments[-1] > 255
    return False


def _pillow(picture: Image.Image) -> np.ndarray:
    if picture.mode == "1":
        picture = picture.convert("L")
    elif picture.mode in ("P", "PA"):
        picture = picture.convert("RGBA")
    elif picture.mode in ("CMYK", "YCbCr", "LAB"):
        picture = picture.convert("RGB")
    return np.array(picture)


def _opencv(path: Path) -> np.ndarray:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels do not decode")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels


def _deep_tiff(path: Path) -> np.ndarray | None:
    """The first page of a TIFF with more than 8 bits a sample, which Pillow may flatten."""
    import tifffile

    tifffile.logger().disabled = True
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        _check_size(page.imagelength, page.imagewidth, str(path))
        if page.bitspersample <= 8:
            return None
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise InputError(f"{path} has too many bands; save one, or three as RGB")
        try:
            pixels = page.asarray()
        except (ValueError, ImportError, NotImplementedError):  # LZW and packed bits
            return _opencv(path)  # which turns a TIFF upright itself
        if page.axes == "SYX":
            pixels = np.moveaxis(pixels, 0, -1)
        return _upright(pixels, page.tags.valueof(_ORIENTATION, 1))


def _thermogram(picture: Image.Image, path: str | os.PathLike[str]) -> Any:
    """The radiometric part of a FLIR JPEG, or None for any other picture."""
    if not any(data.startswith(b"FLIR\0") for _, data in getattr(picture, "applist", ())):
        return None
    import flyr

    try:
        return flyr.unpack(os.fspath(path))
    except KeyError:  # FLIR's records, but none with temperatures
        return None


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def _tidy(pixels: np.ndarray, name: str) -> np.ndarray:
    """Bring any image array to one or three channels of uint8, uint16 or float32."""
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3) and pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, -1)  # channels first, as torch has them
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.ndim not in (2, 3) or channels > 4 or not pixels.size:
        raise InputError(f"{name} has shape {pixels.shape}; an image is H x W or H x W x 3")
    if pixels.dtype.kind not in "buif":
        raise InputError(f"{name} holds {pixels.dtype} values; an image holds real numbers")
    _check_size(pixels.shape[0], pixels.shape[1], name)
    if channels in (2, 4):  # what is wholly transparent was meant to be unseen
        pixels = np.where(pixels[..., -1:] > 0, pixels[..., :-1], pixels.dtype.type(0))
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype.kind == "b":
        return pixels * np.uint8(255)
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
    if pixels.dtype.kind != "f" and pixels.min() >= 0 and (top := pixels.max()) <= 65535:
        return np.ascontiguousarray(pixels, np.uint8 if top <= 255 else np.uint16)
    with np.errstate(over="ignore"):
        pixels = np.ascontiguousarray(pixels, np.float32)
    known = np.isfinite(pixels)
    if not known.any():
        raise InputError(f"{name} holds no finite values")
    return pixels if known.all() else np.where(known, pixels, pixels[known].min())
