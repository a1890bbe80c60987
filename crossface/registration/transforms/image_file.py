"""The JSON file of an image transform, which docs/formats/transforms.md describes."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from crossface.errors import InputError
from crossface.geometry.affine import lattice
from crossface.geometry.projective import tangent
from crossface.io import images
from crossface.registration.transforms import storage
from crossface.registration.transforms.bends import steepest

if TYPE_CHECKING:
    from crossface.registration.transforms.image import Registration

FORMAT = "crossface-image-transform"
_PROJECTIVE_VERSION = 2  # other maps are written as version 1, which every release reads


def save(match: Registration, path: str | os.PathLike[str]) -> None:
    content = {
        "method": match.method,
        "confidence": match.confidence,
        "notes": match.notes,
        "visible_size": match.vis_shape[::-1],
        "thermal_size": match.ir_shape[::-1],
        "affine": match.affine,
        "origin": match.origin,
        "spacing": match.spacing,
        "bend": match.bend.round(5),
    }
    if any(match.perspective):
        content |= {"version": _PROJECTIVE_VERSION, "perspective": match.perspective}
    storage.save(path, FORMAT, content)


def load(path: str | os.PathLike[str], cls: type[Registration]) -> Registration:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a transform is a Registration or its file, not a {type(path).__name__}")
    return storage.load(path, FORMAT, partial(_from_content, cls), newest=_PROJECTIVE_VERSION)


def _from_content(cls: type[Registration], content: dict[str, Any]) -> Registration:
    vis_width, vis_height = map(int, content["visible_size"])
    ir_width, ir_height = map(int, content["thermal_size"])
    affine, bend = (
        storage.array(content, "affine", 2, 3),
        storage.array(content, "bend", 0, 0, 2),
    )
    x, y = storage.array(content, "origin", 2).tolist()
    spacing = float(storage.array(content, "spacing"))
    sides = (vis_width, vis_height, ir_width, ir_height)
    if min(sides) < 1 or max(sides) >= 2**15 or ir_width * ir_height > images.MAX_PIXELS:
        raise ValueError("its image sizes are out of range")
    if min(bend.shape[:2]) < 2 or spacing <= 0:
        raise ValueError("its bend has no cells")
    projective = content["version"] >= _PROJECTIVE_VERSION
    across, down = storage.array(content, "perspective", 2).tolist() if projective else (0, 0)
    shapes = (vis_height, vis_width), (ir_height, ir_width)
    method, confidence, notes = storage.provenance(content)
    match = cls(*shapes, affine, bend, (x, y), spacing, method, confidence, notes, (across, down))
    horizon_in_view = (lattice(2, 2) @ (across * ir_width, down * ir_height)).min() <= -1
    flat = np.linalg.cond(tangent(match.matrix, np.zeros(2))[:, :2]) > 1e6
    if horizon_in_view or flat or steepest(bend, spacing) >= 0.85:
        raise ValueError("its map folds")
    return match
