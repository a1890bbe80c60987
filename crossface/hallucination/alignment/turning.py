"""Carry a head into another pose through its mesh, in front of a background that stays still."""

from typing import NamedTuple

import cv2
import numpy as np

from crossface.faces.frame import HEAD_SPAN
from crossface.faces.skin.surface import normals, render
from crossface.faces.topology import MIRROR, POINTS
from crossface.geometry.affine import lattice
from crossface.geometry.similarity import similarity
from crossface.hallucination.alignment.filling import blurred, filled, ramp
from crossface.hallucination.alignment.skull import depth_of_head, pivot_of, skull_and_neck, yaw_of

_NODES = 64  # along each side of the sheet that carries hair, ears and neck
_CORNERS = np.arange(_NODES**2).reshape(_NODES, _NODES)[:-1, :-1].reshape(-1, 1, 1)
_SHEET = np.add(_CORNERS, [[0, 1, _NODES], [1, _NODES + 1, _NODES]]).reshape(-1, 3)
_CHIN, _BROW = 152, 10
_SLIGHT = 8  # degrees of yaw that bring nothing new into view
# The rest are in face heights.
_SKULL_REACH, _NECK_REACH = 0.07, 0.2  # from the face, where they no longer move as it does
_HALO = 0.09  # around a person, which may hold stray hair or an ear that the mask has missed


class Turned(NamedTuple):
    """Planes of side x side x channels, in the target's pose."""

    picture: np.ndarray
    person: np.ndarray
    face: np.ndarray  # 1 under the mesh
    sharp: np.ndarray  # 1 where one side of the face or the other was seen well enough
    observed: np.ndarray  # 1 where the camera saw this very place


def turned(picture: np.ndarray, person: np.ndarray, mesh: np.ndarray, target: np.ndarray) -> Turned:
    """A head crop and its person mask, with `mesh` moved onto `target`.

    What was turned away is taken from the mirror image. From the back: the background, with the
    person filled in; skull and neck; the mirror image's hair and ears; the head's own; the face.
    """
    mesh, target = mesh[:POINTS], target[:POINTS]
    side, turn = len(picture), np.degrees(abs(yaw_of(mesh) - yaw_of(target)))
    edge = 0.15 + 0.4 * float(ramp(turn, _SLIGHT, 30))  # a turn would show a rim of background
    both = np.dstack([picture, ramp(person, edge, edge + 0.35)])
    mirror = mesh[MIRROR] * (-1, 1, 1) + (side - 1, 0, 0)
    own = _View.of(both, mesh, target)
    other = _View.of(both[:, ::-1], mirror, target) if turn > _SLIGHT else own
    # The mirror image serves the half of the head that the turn brings into view.
    across, revealed = _revealed(mesh, target, side)
    mirrored = ramp(across, -0.06, 0.06) * revealed
    head, alpha = np.split(own.head + mirrored * (other.head - own.head), [-1], axis=2)
    alpha = ramp(blurred(alpha, side / 128), 0.3, 0.8)  # where the sheet folds, its edge is jagged

    result, observed = _background(own.still, turn)
    if turn > _SLIGHT:
        behind = skull_and_neck(mesh, target, side) * ramp(turn, _SLIGHT, 16)
        surely = ramp(blurred(alpha, side / 100), 0.9, 1) * (1 - 0.9 * own.cover)
        result += behind * (filled(head, surely) - result)
        observed *= 1 - behind
    result += alpha * (head - result)
    observed += alpha * ((1 - mirrored) * ramp(turn, 40, 15) - observed)  # as the skull is a guess

    borrowed = ramp(other.quality - own.quality, 0.1, 0.6)
    face = own.face + borrowed * (other.face - own.face)
    soft = own.cover * ramp(blurred(own.cover, side / 200), 0.4, 0.9)
    result += soft * (face[..., :-1] - result)
    observed += soft * (own.quality * (1 - borrowed) - observed)
    sharp = np.maximum(own.quality, other.quality) * ramp(turn, 100, 20)
    return Turned(result, np.maximum(alpha, soft), own.cover, sharp, observed)


class _View(NamedTuple):
    """What one picture, with its mask as the last channel, gives to the target's pose."""

    still: np.ndarray  # only shifted, so that the neck is under the target's head
    head: np.ndarray
    face: np.ndarray
    cover: np.ndarray
    quality: np.ndarray

    @classmethod
    def of(cls, planes: np.ndarray, mesh: np.ndarray, target: np.ndarray) -> _View:
        side, shift = len(planes), (pivot_of(target) - pivot_of(mesh)).round()
        matrix, size = np.column_stack([np.eye(2), shift[:2]]), (side, side)
        still = cv2.warpAffine(planes, matrix, size, borderValue=(1,) * 4)  # the gap is filled in
        planes = cv2.warpAffine(planes, matrix, size)
        mesh = mesh + shift
        nodes, moved = _sheet(mesh, target, side)
        sheet = render(moved, np.column_stack([nodes, np.ones(len(nodes))]), side, _SHEET)
        head = sampled(planes, sheet)
        head[..., -1] *= sheet[..., 2]
        values = np.column_stack([mesh[:, :2], np.ones(POINTS), 1 - _quality(mesh, target, side)])
        drawn = render(target, values, side)
        doubt = cv2.dilate(drawn[..., 3], np.ones((side // 64 + 1,) * 2))[..., None]
        return cls(
            still, head, sampled(planes, drawn), drawn[..., 2:3], 1 - blurred(doubt, side / 100)
        )


def _background(planes: np.ndarray, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """The picture with the person filled in, and where it is still as it was."""
    width = 1 + 2 * round(_HALO * len(planes) / HEAD_SPAN * float(ramp(turn, 3, 25)))
    hole = cv2.blur(cv2.dilate(planes[..., -1], np.ones((width, width))), (width // 2 + 1,) * 2)
    known = ramp(hole[..., None], 0.6, 0)
    return filled(planes[..., :-1], known), known


def sampled(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The planes at the x and y in the first two channels of `places`."""
    where = np.ascontiguousarray(places[..., :2])
    found = cv2.remap(planes, where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return found.reshape(*where.shape[:2], -1).clip(0, 1)


def _sheet(mesh: np.ndarray, target: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A grid over the source, and its place in three dimensions after the turn.

    Beside the face it moves as the face does. Further out it turns with the skull that it lies on,
    and the shoulders stay.
    """
    step, size = side / _NODES, side / HEAD_SPAN
    nodes = (lattice(_NODES, _NODES) + 0.5) * step - 0.5
    scale, rotation, shift = similarity(mesh, target)
    misfit = target - (scale * mesh @ rotation.T + shift)
    values = np.column_stack([np.ones(POINTS), mesh[:, 2], misfit])
    cover, drawn = np.split(render((mesh + 0.5) / step - 0.5, values, _NODES), [1], axis=2)
    near, misfit = np.split(filled(drawn, cover).reshape(-1, 4), [1], axis=1)
    outside = np.uint8(cover[..., 0] < 0.5)
    away = cv2.distanceTransform(outside, cv2.DIST_L2, 5).reshape(-1, 1) * step / size

    far = depth_of_head(nodes, mesh, size)
    depth = near + ramp(away, 0, _SKULL_REACH) * (far[:, None] - near)
    moved = scale * np.hstack([nodes, depth]) @ rotation.T + shift + misfit * ramp(away, 0.7, 0.1)
    low = ramp((nodes[:, 1:] - mesh[_CHIN, 1]) / size, -0.25, 0.2) * ramp(away, 0, _NECK_REACH)
    moved += low * (np.column_stack([nodes, np.full(len(nodes), size)]) - moved)
    return nodes, moved


def _quality(mesh: np.ndarray, target: np.ndarray, side: int) -> np.ndarray:
    """For each point, 0 if it was hidden or must be stretched to twice its size, up to 1."""
    nearest = render(mesh, mesh[:, 2:], side)[..., 0]
    columns, rows = mesh[:, :2].round().astype(int).clip(0, side - 1).T
    behind = (mesh[:, 2] - nearest[rows, columns]) * (nearest[rows, columns] != 0)
    before, after = (np.maximum(normals(points)[:, 2], 0.15) for points in (mesh, target))
    return ramp(before / after, 0.45, 0.9) * ramp(behind, 0.05 * side, 0.02 * side)


def _revealed(mesh: np.ndarray, target: np.ndarray, side: int) -> tuple[np.ndarray, float]:
    """How far each column lies on the side that was turned away, and how much of that comes out."""
    before, after = yaw_of(mesh), yaw_of(target)
    across = (np.arange(side, dtype=np.float32) - target[_BROW, 0]) * HEAD_SPAN / side
    gain = min(abs(before), abs(before) - np.sign(before) * after)
    return np.sign(before) * across[None, :, None], float(ramp(np.degrees(gain), _SLIGHT, 20))
