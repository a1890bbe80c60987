"""Why a file cannot be read, in one line that gives the way out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import PIL.Image

from crossface.errors import InputError
from crossface.io.images.arrays import too_large

_TABLE = "export its temperatures as CSV from {}"
_PICTURE = "save it as PNG, JPEG or TIFF"
_ARRAY = "save the array as .npy or TIFF"
# suffixes: what such a file is, and the way out
_UNREAD = {
    ".is2 .is3": ("a Fluke camera file", _TABLE.format("SmartView")),
    ".irb": ("an InfraTec camera file", _TABLE.format("IRBIS")),
    ".bmt .vmt": ("a Testo camera file", _TABLE.format("IRSoft")),
    ".ravi": ("an Optris recording", _TABLE.format("PIX Connect")),
    ".hrv": ("a HIKMICRO recording", _TABLE.format("HIKMICRO Analyzer")),
    ".ats .sfmov .ptw .fpf .fcf .img .seq .csq .fff": (
        "in a format other than FLIR's FFF records, or damaged",
        "export its temperatures as CSV or a 32-bit TIFF from the camera's software",
    ),
    ".heic .heif .hif": ("a HEIC photo", _PICTURE),
    ".avif": ("an AVIF picture", _PICTURE),
    ".jxl": ("a JPEG XL picture", _PICTURE),
    ".jp2 .j2k": ("a JPEG 2000 picture", _PICTURE),
    ".exr .hdr": ("a high dynamic range picture", "save it as a 32-bit TIFF"),
    ".psd .svg .pdf .eps": ("a document", _PICTURE),
    ".cr2 .cr3 .nef .arw .raf .orf .rw2 .dng": ("a camera's raw photo", _PICTURE),
    ".dcm .dicom": ("a DICOM file", "save its pixels as a 16-bit PNG or TIFF"),
    ".raw .bin": ("a dump of pixels without a header", _ARRAY),
    ".mat": ("a MATLAB file", _ARRAY),
    ".h5 .hdf5 .nc": ("an HDF5 or NetCDF file", _ARRAY),
    ".npz": ("an archive of arrays", _ARRAY),
    ".fits .fit": ("a FITS file", _ARRAY),
    ".xls .xlsx .ods": ("a spreadsheet", "save the temperatures as CSV"),
    ".mp4 .m4v .mov .mkv .webm .avi .wmv .mpg": (
        "a video, and one image is wanted here",
        "save one frame, or take them in turn from crossface.frames",
    ),
}


def unread_format(name: str) -> InputError:
    """The error for a file that no decoder knows."""
    suffix = Path(name).suffix.lower()
    for suffixes, (kind, way_out) in _UNREAD.items():
        if suffix in suffixes.split():
            return InputError(f"cannot read {name}: it is {kind}; {way_out}")
    return InputError(
        f"cannot read {name}: not a whole PNG, JPEG, BMP, TIFF, PGM, WebP or .npy image, "
        "FLIR file or table of temperatures"
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one line."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except PIL.Image.DecompressionBombError as error:
        raise too_large(name) from error
    except PIL.UnidentifiedImageError:
        raise unread_format(name) from None
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"the file is truncated or damaged ({error})"
        raise InputError(f"cannot read {name}: {' '.join(cause.split())}") from error
