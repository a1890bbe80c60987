"""Turn the NIR faces of an image into colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crossface.errors import InputError
from crossface.faces import Face, required_faces
from crossface.faces.cheek import cheek_patches
from crossface.faces.crops import crop_matrix
from crossface.faces.frame import HEAD_SIDE, HEAD_SPAN, cut, footprint, moved, scale_of
from crossface.faces.hints import Landmarks
from crossface.hallucination.textures import texture_patch
from crossface.images import Source, name_of, named, read, spectrum_of, to_grey, to_rgb8
from crossface.weights import Location, Network, load_network

_BATCH = 16
# Colour fades out towards the edge of the head crop, so that it leaves no seam.
_EDGE = np.minimum(np.arange(HEAD_SIDE), np.arange(HEAD_SIDE)[::-1]).astype(np.float32)
_LOW = np.linspace(13, 0, HEAD_SIDE, dtype=np.float32)
_FADE = np.outer(np.minimum(_EDGE / 8, _LOW).clip(0, 1), (_EDGE / 12).clip(0, 1))


@dataclass(frozen=True)
class _Head:
    """A painted head crop."""

    matrix: np.ndarray  # from the image to the crop
    nir: np.ndarray
    colour: np.ndarray
    matte: np.ndarray


def _generator() -> Any:
    from crossface.hallucination.generator import Generator

    return Generator()


def hallucinate(
    nir: Source,
    texture: Source | None = None,
    *,
    skin_tone: int | None = None,
    seed: int = 0,
    crop: str | None = None,
    faces: Sequence[Face] | None = None,
    box: ArrayLike | None = None,
    landmarks: Landmarks | None = None,
    weights: Location = None,
    device: str = "auto",
) -> np.ndarray:
    """The image as RGB, with every head in colour and everything else as it was.

    Args:
        texture: the paper's T. A patch of skin, a portrait, or a folder to draw one from by `seed`.
        skin_tone: without a texture, a step from 1 (light) to 9 (dark). The default is 5.
        crop: return the largest face alone, as "paper" (128 px), "144", "256" or "arcface".
        faces, box, landmarks: where the faces are, in place of a search.
        weights: a file or folder from `crossface train synthesis`.
    """
    name, pixels = name_of(nir), read(nir)
    if (spectrum := spectrum_of(pixels)) != "mono":
        kind = "a colour photo" if spectrum == "colour" else "a false-colour thermal image"
        raise InputError(f"{name} is {kind}, not NIR; if it is NIR after all, save it as grey")
    patch = texture_patch(texture, skin_tone, seed)
    generator = load_network("synthesis", "generator", _generator, weights, device)
    grey = to_grey(pixels)
    faces = faces or required_faces(named(grey, name), box=box, landmarks=landmarks, device=device)

    wanted, back, ground = faces, np.eye(3), grey
    if crop:
        wanted = [max(faces, key=lambda face: face.size)]
        matrix, side = crop_matrix(wanted[0].mesh, crop)
        back[:2], ground = cv2.invertAffineTransform(matrix), cut(grey, matrix, side).clip(0, 1)
    canvas = to_rgb8(ground)
    for start in range(0, len(wanted), _BATCH):
        some = wanted[start : start + _BATCH]
        for face, head in zip(some, _paint(generator, grey, some, patch), strict=True):
            matte = head.matte * _clear_of([f for f in faces if f is not face], head.matrix)
            _paste(canvas, ground, _Head(head.matrix @ back, head.nir, head.colour, matte))
    return canvas


def _paint(
    generator: Network, grey: np.ndarray, faces: Sequence[Face], patch: np.ndarray
) -> list[_Head]:
    from crossface.hallucination.guides import shape_guide

    matrices = [face.frame.matrix(HEAD_SIDE, HEAD_SPAN) for face in faces]
    meshes = [moved(face.mesh, matrix) for face, matrix in zip(faces, matrices, strict=True)]
    crops = np.stack([cut(grey, matrix, HEAD_SIDE) for matrix in matrices]).clip(0, 1)
    texture = patch.transpose(2, 0, 1).astype(np.float32) / 255
    guides, irises = map(np.stack, zip(*map(shape_guide, faces), strict=True))
    colours, mattes = generator(crops[:, None], guides, irises, np.stack([texture] * len(faces)))
    heads = []
    for i, matrix in enumerate(matrices):
        colour = cv2.merge(list(colours[i]))
        # The network comes close to the texture; this makes the cheeks meet it.
        cheeks = np.mean(cheek_patches(colour, meshes[i]), (0, 1, 2))
        gain = (texture.mean((1, 2)) / np.maximum(cheeks, 1e-3)).clip(0.75, 1.33)
        colour = cv2.transform(colour, np.diag(gain))
        heads.append(
            _Head(matrix, crops[i], colour, (1.3 * mattes[i, 0] - 0.15).clip(0, 1) * _FADE)
        )
    return heads


def _clear_of(others: Sequence[Face], matrix: np.ndarray) -> np.ndarray | float:
    """Zero on the other faces in a crop, which get their colour from crops of their own."""
    if not others:
        return 1.0
    clear = np.ones((HEAD_SIDE, HEAD_SIDE), np.float32)
    for other in others:
        hull = cv2.convexHull(moved(other.mesh[:, :2], matrix).astype(np.int32))
        cv2.fillConvexPoly(clear, hull, [0])
    return cv2.blur(clear, (9, 9))


def _paste(canvas: np.ndarray, grey: np.ndarray, head: _Head) -> None:
    """Blend a head into `canvas`, adding the detail of `grey` that was too fine for the crop."""
    rows, columns = footprint(head.matrix, HEAD_SIDE, grey.shape)
    part, scale = canvas[rows, columns], scale_of(head.matrix)
    matrix = head.matrix.copy()
    matrix[:, 2] += matrix[:, :2] @ (columns.start, rows.start)

    def placed(layer: np.ndarray) -> np.ndarray:
        if scale > 1.5:
            layer = cv2.GaussianBlur(layer, (0, 0), 0.3 * scale)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(layer, matrix, part.shape[1::-1], flags=flags)

    colour, matte = placed(head.colour), placed(head.matte)
    if scale < 1:
        soft = placed(head.nir)
        finer = (grey[rows, columns] - soft) / (soft + 0.1 * head.nir.max() + 1e-6)
        colour *= (1 + finer.clip(-0.3, 0.3))[..., None]
    painted = cv2.convertScaleAbs(cv2.max(colour, 0), alpha=255)
    part[:] = cv2.blendLinear(painted, part, matte, 1 - matte)
