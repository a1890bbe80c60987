"""Choose the texture prior: the colours of skin, hair and eyes, which NIR does not record."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from crossface.errors import InputError, UsageError
from crossface.faces import Face, find_faces
from crossface.faces.skin.cheek import PATCH, cheek_patches
from crossface.faces.topology import LEFT_EYE, MIRROR
from crossface.geometry.resampling import cut
from crossface.geometry.similarity import moved
from crossface.hallucination.guides import BUST_SIDE
from crossface.hallucination.synthesis.parsing import Parsing, bust_matrix, shrunk
from crossface.io.images import Source, find_images, load, to_swatch
from crossface.runtime.models import Models

# Cheeks of FairFace's training photographs, as sRGB medians at even steps of lightness. Snapshots
# exaggerate colour, so these keep 3/4 of the chroma, which matches NIST's spectra of skin.
SKIN_TONES = (
    (232, 196, 181),
    (216, 176, 161),
    (202, 159, 141),
    (183, 141, 125),
    (166, 124, 108),
    (148, 107, 92),
    (132, 92, 77),
    (113, 78, 66),
    (94, 63, 54),
)
DEFAULT_SKIN = SKIN_TONES[4]
EYES = LEFT_EYE, MIRROR[LEFT_EYE].tolist()
_SMALLEST_PORTRAIT = 32
_SMALLEST_FOR_EYES = 90  # face height in pixels, at which an iris is seven across
_LEAST_HAIR = 150  # pixels of the parser's grid; a bald head lends none


@dataclass(frozen=True)
class TexturePrior:
    """The paper's T, a 15 x 15 RGB patch, and the RGB that a portrait's hair and irises add."""

    patch: np.ndarray
    hair: np.ndarray | None = None
    iris: np.ndarray | None = None


DEFAULT_PRIOR = TexturePrior(np.full((PATCH, PATCH, 3), DEFAULT_SKIN, np.uint8))


def texture_prior(
    texture: Source | None, skin_tone: int | None, seed: int, models: Models
) -> TexturePrior:
    """What a patch, a portrait, a folder or a skin tone stands for."""
    if texture is None:
        if skin_tone is None:
            return DEFAULT_PRIOR
        if skin_tone not in range(1, len(SKIN_TONES) + 1):
            raise UsageError(
                f"the skin tone is a step from 1, light, to 9, dark, not {skin_tone!r}"
            )
        return TexturePrior(np.full((PATCH, PATCH, 3), SKIN_TONES[int(skin_tone) - 1], np.uint8))
    if skin_tone is not None:
        raise UsageError("a texture and a skin tone both choose the skin; give one")
    if not isinstance(texture, str | os.PathLike):
        return _prior_of(texture, models)
    path = Path(texture).absolute()
    if path.is_dir():
        choices = _listed(path, path.stat().st_mtime_ns)
        path = choices[np.random.default_rng(seed).integers(len(choices))]
    return _prior_of_file(path, path.stat().st_mtime_ns if path.exists() else 0, models)


def filled(mesh: np.ndarray, outlines: Sequence[Sequence[int]], side: int) -> np.ndarray:
    """In a square crop, from 0 to 1: the inside of some rings of mesh points."""
    rings = [np.round(16 * mesh[ring, :2]).astype(np.int32) for ring in outlines]
    mask = cv2.fillPoly(np.zeros((side, side), np.uint8), rings, [255], cv2.LINE_AA, 4)
    return mask / np.float32(255)


def iris_masks(eyes: np.ndarray, irises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the mask of the `eyes` leaves of both irises, and of the rings round the pupils."""
    opening = cv2.blur(cv2.erode(eyes, np.ones((3, 1))), (3, 3))
    rows, columns = opening.nonzero()
    points = irises[:, :2].reshape(2, 5, 2)
    radii = np.linalg.norm(points[:, 1:] - points[:, :1], axis=2).max(1) + 1e-6
    reach = np.hypot(columns - points[:, :1, 0], rows - points[:, :1, 1]) / radii[:, None]
    out = np.ones_like(opening)
    out[rows, columns] = reach.min(0)
    disc = opening * ((1 - out) / 0.2).clip(0, 1)
    return disc, disc * ((out - 0.2) / 0.25).clip(0, 1)


@lru_cache(maxsize=4)
def _listed(folder: Path, _changed: int) -> list[Path]:
    return find_images(folder)


@lru_cache(maxsize=1024)
def _prior_of_file(path: Path, _changed: int, models: Models) -> TexturePrior:
    return _prior_of(path, models)


def _prior_of(texture: Source, models: Models) -> TexturePrior:
    image = load(texture)
    colour = to_swatch(image.pixels)
    is_large = min(colour.shape[:2]) >= _SMALLEST_PORTRAIT
    if is_large and (faces := find_faces(colour, smallest=1, weights=models)):
        return _portrait(colour, faces[0], models)
    patch = cv2.resize(colour, (PATCH, PATCH), interpolation=cv2.INTER_AREA)
    if np.abs(patch - np.median(patch, (0, 1))).mean() > 28:
        raise InputError(
            f"the texture {image.name} is neither a portrait nor an even patch of skin; "
            "cut a patch from a cheek, or pass --skin-tone"
        )
    return TexturePrior(patch)


def _portrait(colour: np.ndarray, face: Face, models: Models) -> TexturePrior:
    patch = np.mean(cheek_patches(colour, face.mesh), 0).round().astype(np.uint8)
    matrix = bust_matrix(face)
    bust = cut(colour, matrix, BUST_SIDE)
    red = bust[..., 0] / np.float32(255)  # the channel nearest to NIR
    hair = shrunk(bust)[Parsing.of(red, face, (), models).hair > 0.8]
    eyes = filled(moved(face.mesh, matrix), EYES, BUST_SIDE)
    ring = iris_masks(eyes, moved(face.irises, matrix))[1]
    iris = bust[ring > 0.8]
    return TexturePrior(
        patch,
        np.median(hair, 0) if len(hair) >= _LEAST_HAIR else None,
        np.median(iris, 0) if len(iris) and face.size >= _SMALLEST_FOR_EYES else None,
    )
