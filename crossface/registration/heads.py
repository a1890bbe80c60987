"""The default method where both images show a face: landmarks, FR-GLS, then the dense step."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from crossface.faces import Face
from crossface.registration import dense, landmarks, outline
from crossface.registration.edges import shape_of
from crossface.registration.pairing import Pairing, pairings
from crossface.registration.patch import REACH, Patch, cell_centres

STAGES = frozenset({"outline", "dense"})
_JUDGES = 3  # pairs of faces that decide between two pairings
_MIRROR_MARGIN = 0.03
EDGES = 60
OUT = 0.25


@dataclass(frozen=True, eq=False)
class View:
    """One image as brightness or heat, with its faces."""

    grey: np.ndarray
    faces: list[Face]


@dataclass(frozen=True, eq=False)
class Head:
    result: dense.Result
    disagreement: float  # of the two meshes, in face heights


def match_heads(visible: View, thermal: View, stages: frozenset[str] = STAGES) -> list[Head]:
    """Pair the faces and register each pair. `stages` lets the benchmark leave one out."""

    @cache
    def scene(t: int) -> dense.Scene:
        return dense.Scene(visible.grey, thermal.grey, head_weights(thermal.faces[t]))

    @cache
    def started(v: int, t: int, mirrored: bool) -> Patch:
        return landmarks.start(visible.faces[v], thermal.faces[t], mirrored)

    @cache
    def tried(v: int, t: int, mirrored: bool) -> dense.Result:
        return dense.refine(started(v, t, mirrored), scene(t), dense.COARSE)

    def merit(pairing: Pairing) -> float:
        judges = [tried(*pair, pairing.mirrored).agreement for pair in pairing.pairs[:_JUDGES]]
        return (np.mean(judges) - _MIRROR_MARGIN * pairing.mirrored) * len(pairing.pairs) ** 0.25

    best = max(pairings(visible.faces, thermal.faces), key=merit)
    heads = []
    for v, t in best.pairs:
        faces = visible.faces[v], thermal.faces[t]
        patch = started(v, t, best.mirrored)
        if "outline" in stages:
            shapes = (
                shape_of(visible.grey, faces[0], EDGES),
                shape_of(thermal.grey, faces[1], EDGES),
            )
            patch = outline.refine(patch, *shapes)
        if "dense" in stages:
            result = dense.refine(
                dense.refine(patch, scene(t), dense.COARSE).patch, scene(t), dense.FINE
            )
        else:
            result = dense.measure(patch, scene(t))
        heads.append(Head(result, landmarks.disagreement(result.patch, *faces)))
    return heads


def head_weights(face: Face) -> np.ndarray:
    """1 for the cells of the head, and less around it, where depth and so parallax differ."""
    centre = np.array([face.frame.x, face.frame.y])
    polygon = ((face.silhouette - centre) / face.size + REACH) * dense.CELLS / (2 * REACH) - 0.5
    mask = np.zeros((dense.CELLS, dense.CELLS), np.uint8)
    cv2.fillPoly(mask, [np.round(polygon).astype(np.int32)], [1])
    near = cv2.dilate(mask, np.ones((3, 3), np.uint8)).ravel()
    return np.maximum(near, OUT * (np.hypot(*cell_centres(dense.CELLS).T) < 1.15 * REACH))
