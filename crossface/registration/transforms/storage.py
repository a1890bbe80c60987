"""The versioned JSON envelope that image and point transforms share."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from crossface.errors import InputError
from crossface.io.atomic import atomic

VERSION = 1


def save(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    """Write one key per line, so that the file's head can be read in a terminal."""
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=lambda numbers: numbers.tolist())}"
        for key, value in ({"format": kind, "version": VERSION} | content).items()
    )
    with atomic(path) as temporary:
        temporary.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def load[T](
    path: str | os.PathLike[str],
    kind: str,
    build: Callable[[dict[str, Any]], T],
    newest: int = VERSION,
) -> T:
    """Check the envelope and hand its content to `build`, which raises ValueError on damage.

    `newest` is the highest version of this kind of file that `build` understands.
    """
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError, RecursionError:
        content = None
    if not isinstance(content, dict) or content.get("format") != kind:
        raise InputError(f"{path} is not a {kind} file; pass the JSON that `register` wrote")
    try:
        if content["version"] > newest:
            raise InputError(f"{path} was written by a newer crossface; upgrade to read it")
        return build(content)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it has no {error}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def array(content: dict[str, Any], key: str, *shape: int) -> np.ndarray:
    """A finite array of the given shape, in which 0 stands for any length."""
    values = np.array(content[key], dtype=np.float64)
    fits = values.ndim == len(shape) and all(
        wanted in (0, found) for wanted, found in zip(shape, values.shape, strict=True)
    )
    if not fits or not np.isfinite(values).all():
        raise ValueError(f"{key!r} has the wrong shape or is not finite")
    return values


def provenance(content: dict[str, Any]) -> tuple[str, float, tuple[str, ...]]:
    """The method, confidence and notes."""
    confidence = float(array(content, "confidence"))
    return str(content["method"]), confidence, tuple(map(str, content["notes"]))
