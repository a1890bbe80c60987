"""The parts of a face as soft masks in UV space, so that a UV map finds them in any image."""

from functools import cache

import cv2
import numpy as np

from crossface.faces.topology import LEFT_BROW, LEFT_EYE, LIPS, MIRROR, MOUTH, NOSE, OVAL, UV

SIDE = 192

# name: (points, line width or 0 to fill, blur), in atlas pixels. Each is drawn on both sides.
# fmt: off
_PARTS: dict[str, tuple[list[int], int, float]] = {
    "face": (OVAL, 0, 0.5),
    "inner": ([151, 104, 156, 123, 207, 210, 199], 0, 6),
    "eyes": (LEFT_EYE, 0, 0.6),
    "brows": (LEFT_BROW, 0, 1.8),
    "thin_brows": ([156, 53, 52, 65, 55], 2, 1.5),
    "lips": (LIPS, 0, 0.9),
    "mouth": (MOUTH, 0, 0.5),
    "nose": (NOSE, 0, 2.5),
    "nose_wings": ([195, 236, 198, 49, 129, 98, 97, 2], 0, 1.5),
    "nose_tip": ([5, 45, 115, 64, 240, 2], 0, 3.5),
    "bridge": ([168, 6, 197, 195, 5], 9, 4),
    "nostrils": ([60, 79, 166, 75], 3, 1.0),
    "nose_crease": ([209, 49, 129, 98, 97, 2], 2, 1.2),
    "lashes": ([130, 246, 161, 160, 159, 158], 3, 1.0),
    "lower_lashes": ([33, 163, 144, 145, 153], 2, 1.0),
    "lid_crease": ([113, 30, 29, 27, 28, 56, 190], 2, 1.2),
    "canthi": ([133, 243, 244, 189], 8, 3.5),
    "orbits": ([226, 225, 223, 221, 245, 232, 230, 228], 0, 4),
    "cheeks": ([117, 101, 205, 207, 187, 123], 0, 8),
    "under_eyes": ([111, 118, 100, 126], 8, 4),
    "folds": ([129, 203, 206, 216, 212], 4, 2.5),
    "forehead": ([10, 67, 104, 105, 9], 0, 8),
    "temples": ([54, 21, 162, 127, 234], 16, 7),
    "chin": ([18, 194, 140, 152], 0, 6),
    "mouth_corners": ([61, 78, 57], 7, 3),
    "lip_line": (MOUTH + MOUTH[:1], 2, 0.8),
    "under_lip": ([182, 83, 18], 4, 2),
    "moustache": ([164, 167, 165, 92, 186, 185, 39, 37, 0], 0, 1.8),
    "beard": ([18, 182, 43, 57, 216, 207, 147, 93, 58, 136, 149, 152], 0, 3.5),
    "mask": ([197, 114, 101, 123, 93, 58, 136, 149, 152], 0, 0.7),
}
# fmt: on


@cache
def part(name: str) -> np.ndarray:
    """One part's mask, from 0 to 1, with rows along v and columns along u."""
    points, width, blur = _PARTS[name]
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for indices in (points, MIRROR[points]):
        outline = [np.round(UV[indices] * (SIDE - 1) * 16).astype(np.int32)]
        if width:
            cv2.polylines(mask, outline, False, [255], width, shift=4)
        else:
            cv2.fillPoly(mask, outline, [255], shift=4)
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), blur)
    return soft / soft.max()


@cache
def facial_hair() -> np.ndarray:
    """Where brows, a moustache and a beard may grow."""
    grows = 2 * (part("brows") + part("moustache") + part("beard"))
    return grows.clip(0, 1) * (1 - part("lips"))


@cache
def creases() -> np.ndarray:
    """The wings of the nose, with their surroundings."""
    return (2 * cv2.GaussianBlur(part("nose_wings"), (0, 0), 4)).clip(0, 1)


@cache
def lenses() -> np.ndarray:
    """What spectacles may cover."""
    return (4 * cv2.GaussianBlur(part("orbits"), (0, 0), 5)).clip(0, 1)


@cache
def bare_skin() -> np.ndarray:
    """Where a face is surely plain skin."""
    others = sum(map(part, ("orbits", "brows", "brows", "lips", "moustache", "beard")))
    return part("inner") * np.clip(1 - others, 0, 1)


def seen(mask: np.ndarray, uv_map: np.ndarray) -> np.ndarray:
    """A mask of the atlas, on the face whose u, v and cover are the planes of `uv_map`."""
    u, v = uv_map[:2] * np.float32(SIDE - 1)
    return cv2.remap(mask, u, v, cv2.INTER_LINEAR) * uv_map[2]
