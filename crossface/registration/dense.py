"""The dense step: bend the patch until the edges of the two images run together.

Each cell of a grid scores every small shift. Seen through a Gaussian that narrows step by step,
those scores give each cell a pull and a stiffness, strong across an edge and nil along it.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from crossface.jit import kernel
from crossface.registration.geometry import about, compose
from crossface.registration.orientation import orientation, resample
from crossface.registration.patch import RANK, REACH, Patch, cell_centres

CELLS = 16
KAPPA, TAU = 12.0, 1.0


@dataclass(frozen=True)
class Level:
    side: int  # pixels across the patch
    radius: int  # the largest shift tried, in those pixels
    blurs: tuple[float, ...]  # the Gaussian's width at each step


COARSE = Level(64, 4, (2.0, 1.5, 1.0, 0.7))
FINE = Level(160, 3, (1.5, 1.0, 0.7, 0.7))


@dataclass(frozen=True, eq=False)
class Scene:
    """Both images as brightness, and how much each cell of the patch counts."""

    visible: np.ndarray
    thermal: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Result:
    patch: Patch
    agreement: float  # the correlation of the two orientation fields
    sharpness: float  # how much of it is lost a few pixels away
    overlap: float


@kernel
def shift_scores(fixed: np.ndarray, moving: np.ndarray, scores: np.ndarray) -> None:
    """Add to scores[row, column, dy, dx] the cell's sum of fixed[y, x] . moving[y + dy, x + dx]."""
    side, cells, shifts = fixed.shape[1], len(scores), scores.shape[2]
    cell = side // cells
    line = np.empty(side, np.float32)
    for row in range(cells):
        for dy in range(shifts):
            for dx in range(shifts):
                for x in range(side):
                    line[x] = 0
                for y in range(row * cell, (row + 1) * cell):
                    a, b = fixed[0, y], fixed[1, y]
                    c, d = moving[0, y + dy, dx:], moving[1, y + dy, dx:]
                    for x in range(side):
                        line[x] += a[x] * c[x] + b[x] * d[x]
                for column in range(cells):
                    total = np.float32(0)
                    for x in range(cell):
                        total += line[np.uint64(column * cell + x)]
                    scores[row, column, dy, dx] += total


def refine(patch: Patch, scene: Scene, level: Level) -> Result:
    """Improve the coefficients at one resolution. The evidence of earlier stages stays as it is."""
    basis = patch.basis(cell_centres(CELLS))
    pixel = 2 * REACH / level.side
    origin = basis @ patch.coefficients / pixel
    fixed, moving = _fields(patch, scene, level, origin)
    shifts = np.arange(-level.radius, level.radius + 1)
    scores = np.zeros((CELLS, CELLS, len(shifts), len(shifts)), np.float32)
    shift_scores(fixed, np.pad(moving, ((0, 0), *[(level.radius,) * 2] * 2)), scores)
    scores = scores.reshape(-1, len(shifts), len(shifts)) / (level.side // CELLS) ** 2
    odds = np.expm1(KAPPA * scores, dtype=np.float64)

    used = scene.weights > 0.02
    rows, weights, odds, origin = basis[used] / pixel, scene.weights[used], odds[used], origin[used]
    known = np.kron(np.eye(2), patch.evidence[0] + np.eye(RANK))
    coefficients = patch.coefficients
    for blur in level.blurs:
        now = rows @ coefficients
        pull, stiffness = _forces(odds, shifts - (now - origin)[:, :, None], blur)
        pull, stiffness = pull * (TAU * weights)[:, None], stiffness * (TAU * weights)[:, None]
        xx, xy, yy = ((rows.T * part) @ rows for part in stiffness.T)
        wanted = pull + stiffness[:, :2] * now[:, :1] + stiffness[:, 1:] * now[:, 1:]
        right = patch.evidence[1] + rows.T @ wanted
        system = known + np.block([[xx, xy], [xy, yy]])
        coefficients = np.linalg.solve(system, right.T.ravel()).reshape(2, -1).T

    # Read the final agreement off the scores, which spares another warp.
    offsets = shifts - (rows @ coefficients - origin)[:, :, None]
    hats = np.maximum(1 - np.abs(offsets), 0)
    final = np.einsum("n,ny,nyx,nx->", weights, hats[:, 1], scores[used], hats[:, 0])
    around = weights @ scores[used].mean(axis=(1, 2))
    power = [_per_cell((f * f).sum(axis=0))[used] for f in (fixed, moving)]
    scale = weights @ np.sqrt(power[0] * power[1]) + 1e-9
    overlap = float(weights @ (np.minimum(*power) > 0) / weights.sum())
    return Result(
        replace(patch, coefficients=coefficients),
        float(final / scale),
        float((final - around) / scale),
        overlap,
    )


def measure(patch: Patch, scene: Scene) -> Result:
    """How well the images agree under the patch as it is."""
    return refine(patch, scene, replace(FINE, blurs=()))


def _fields(
    patch: Patch, scene: Scene, level: Level, displacement: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both orientation fields on the patch's grid, the visible one bent by the cells' displacement."""
    side, pixel = level.side, 2 * REACH / level.side
    to_position = about(pixel * np.eye(2), [(side - 1) / 2] * 2, (0, 0))
    thermal = resample(scene.thermal, compose(patch.frame, to_position), (side, side))
    visible = resample(scene.visible, compose(patch.start, to_position), (side, side))
    dx, dy = (
        cv2.resize(d.reshape(CELLS, CELLS).astype(np.float32), (side, side)) for d in displacement.T
    )
    steps = np.arange(side, dtype=np.float32)
    xs, ys = dx + steps, dy + steps[:, None]
    grey, inside = (cv2.remap(layer, xs, ys, cv2.INTER_LINEAR) for layer in visible)
    return orientation(*thermal), orientation(grey, inside)


def _forces(odds: np.ndarray, offsets: np.ndarray, blur: float) -> tuple[np.ndarray, np.ndarray]:
    """The slope (x, y) and the curvature (xx, xy, yy) of each cell's blurred log-likelihood."""
    z = offsets / blur
    bell = np.exp(-0.5 * z * z) / (blur * np.sqrt(2 * np.pi))
    hermite = np.stack([bell, bell * z, bell * (z * z - 1)], axis=-1)
    moments = hermite[:, 1].transpose(0, 2, 1) @ odds @ hermite[:, 0]  # cell, order in y, in x
    moments /= np.maximum(1 + moments[:, :1, :1], 0.05)
    x, y = moments[:, 0, 1], moments[:, 1, 0]
    xx, xy, yy = x * x - moments[:, 0, 2], x * y - moments[:, 1, 1], y * y - moments[:, 2, 0]
    # Keep the stiff directions only, and damp enough that no step outruns the Gaussian.
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy) + 1e-9
    high, low = np.maximum(mean + spread, 0), np.maximum(mean - spread, 0)
    even, uneven = (high + low) / 2 + 0.15 * np.hypot(x, y), (high - low) / (2 * spread)
    stiffness = np.column_stack(
        [even + uneven * (xx - mean), uneven * xy, even + uneven * (yy - mean)]
    )
    return np.column_stack([x, y]) / blur, stiffness / blur**2


def _per_cell(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (CELLS, CELLS), interpolation=cv2.INTER_AREA).ravel()
