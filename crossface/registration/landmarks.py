"""The first stage: the two face meshes give the pose, and as much bend as they are sure of."""

import numpy as np

from crossface.faces import Face, topology
from crossface.registration.geometry import about, fit_affine, gaussian
from crossface.registration.patch import Patch

# The 68 usual landmarks and three on the forehead. The other mesh points only repeat their errors.
_USED = np.array([*topology.IBUG, 10, 67, 297])
_RELIEF = np.arange(0, topology.POINTS, 6)
# How a mesh's error variance splits: common to a whole part of the face, or a point's own.
_SHARED, _OWN, _PART = 0.7, 0.3, 0.25
INFL = 1.0


def start(visible: Face, thermal: Face, mirrored: bool) -> Patch:
    """The patch that the meshes suggest. In a mirror image, left and right points trade names."""
    partners = topology.MIRROR[_USED] if mirrored else _USED
    size, centre = thermal.size, np.array([thermal.frame.x, thermal.frame.y])
    positions = (thermal.mesh[_USED, :2] - centre) / size
    targets = visible.mesh[partners, :2]
    sigma = INFL * np.hypot(
        thermal.uncertainty[_USED] / size, visible.uncertainty[partners] / visible.size
    )
    affine = fit_affine(positions, targets, sigma**-2)
    relief = (thermal.mesh[_RELIEF] - (*centre, np.quantile(thermal.mesh[:, 2], 0.8))) / size
    outline = (thermal.silhouette - centre) / size
    unit = np.linalg.inv(np.linalg.cholesky(2 * np.cov(outline.T) + 1e-4 * np.eye(2)))
    patch = Patch(centre, size, affine, relief, about(unit, outline.mean(axis=0), (0, 0)))

    offsets = patch.of_visible(targets) - positions
    # A point that contradicts the rest, such as a hidden eye, is trusted less (Student's t).
    sigma = np.sqrt((4 * sigma**2 + (offsets**2).sum(axis=1)) / 6).clip(sigma)
    correlation = _SHARED * gaussian(positions, positions, _PART) + _OWN * np.eye(len(sigma))
    rows = patch.basis(positions)
    whitened = np.linalg.solve(correlation * np.outer(sigma, sigma), rows)
    return patch.knowing(rows.T @ whitened, whitened.T @ offsets)


def disagreement(patch: Patch, visible: Face, thermal: Face) -> float:
    """The median distance between the meshes under the patch's map, in face heights."""
    partners = topology.MIRROR[_USED] if patch.mirrored else _USED
    gaps = patch.to_visible(thermal.mesh[_USED, :2]) - visible.mesh[partners, :2]
    return float(np.median(np.linalg.norm(gaps, axis=1)) / visible.size)
