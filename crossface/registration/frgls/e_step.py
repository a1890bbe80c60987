"""The E-step: the mixture (eq. 2 and 3), its posteriors (eq. 4) and its latent scales (eq. 6)."""

import math
from typing import NamedTuple

import numpy as np

from crossface.geometry.affine import cells
from crossface.registration.frgls import e_step_kernels as kernels

_TILE = 64  # neighbouring fixed points that share one list of the centroids within reach
_WORTH_TILING = 300_000  # pairs of points


class Mixture(NamedTuple):
    """The parameters psi of eq. 2."""

    centroids: np.ndarray  # T(Y), M x D
    variance: float  # sigma^2, which all components share
    mixing: np.ndarray  # w
    freedom: np.ndarray | None  # v, or None for Gaussians
    outlier_weight: float  # eta


class Observations(NamedTuple):
    """The fixed points X, laid out for the kernel with neighbours together."""

    table: np.ndarray  # N x 5: x, y, z, and the two factors of `weigh`
    match: np.ndarray  # Omega, in the same order
    run: int  # points to a tile
    volume: float  # over which the outliers are spread; the paper's is N

    @staticmethod
    def of(
        fixed: np.ndarray, centroids: int, match: np.ndarray | None, volume: float
    ) -> Observations:
        count, dimensions = fixed.shape
        order, starts = cells(fixed, count // _TILE if count * centroids > _WORTH_TILING else 1)
        table = np.zeros((count, 5), np.float32)
        table[:, :dimensions], table[:, 3:] = fixed[order], 1
        match = np.full(count, -1) if match is None else match[order]
        return Observations(table, match, -(-count // len(starts)), volume)

    def weigh(self, partner: np.ndarray, every: np.ndarray) -> None:
        """Give each point its own w_ij, by a factor on its partner's weight and one on all."""
        self.table[:, 3], self.table[:, 4] = partner, every


class Posterior(NamedTuple):
    """For each centroid, the sums over the fixed points that the M-step needs, with P = tau u."""

    mass: np.ndarray  # of tau
    weight: np.ndarray  # of P
    pull: np.ndarray  # of P (x - T(y)), M x D
    tail: np.ndarray  # of tau (ln u - u)
    spread: float  # of P |x - T(y)|^2, over the centroids too
    log_likelihood: float  # of ln f(x | psi)


def student_peak(freedom: np.ndarray, dimensions: int) -> np.ndarray:
    """Eq. 3 at its centre, over a Gaussian: Gamma((v + D) / 2) / Gamma(v / 2) / (v / 2)^(D/2)."""
    from scipy.special import poch

    return poch(freedom / 2, dimensions / 2) / (freedom / 2) ** (dimensions / 2)


def expectation(mixture: Mixture, data: Observations) -> Posterior:
    """Eq. 4 and 6, summed without storing an M x N matrix.

    tau_ij = w_ij f(x_j | y_i) / f(x_j | psi)
    u_ij = (v_i + D) / (v_i + |x_j - y_i|^2 / sigma^2)
    """
    count, dimensions = mixture.centroids.shape
    components = np.zeros((5, count), np.float32)
    components[:dimensions] = mixture.centroids.T
    components[3] = mixture.mixing * (1 - mixture.outlier_weight)
    if mixture.freedom is not None:
        components[3] *= student_peak(mixture.freedom, dimensions)
        components[4] = mixture.freedom
    heavy_tails = mixture.freedom is not None
    height = (2 * math.pi * mixture.variance) ** (-dimensions / 2)  # left out, for float32's sake
    clutter = max(mixture.outlier_weight / data.volume / height, 1e-25)
    sums, density = np.zeros((7, count)), np.empty(len(data.table))
    shape = dimensions, mixture.variance, heavy_tails, clutter
    kernels.expect(components, data.table, data.run, data.match, *shape, sums, density)
    return Posterior(
        mass=sums[kernels.MASS if heavy_tails else kernels.WEIGHT],
        weight=sums[kernels.WEIGHT],
        pull=sums[kernels.PULL][:dimensions].T,
        tail=sums[kernels.TAIL],
        spread=sums[kernels.SPREAD].sum(),
        log_likelihood=np.log(density).sum() + len(density) * math.log(height),
    )
