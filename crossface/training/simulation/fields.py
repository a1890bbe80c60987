"""Random numbers and filters for square batches. Lengths are shares of the image's side."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

Point = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Sampler:
    """Draws one value for each image of a batch, shaped to broadcast over it."""

    count: int
    side: int
    device: torch.device

    @classmethod
    def like(cls, images: Tensor) -> Self:
        return cls(len(images), images.shape[-1], images.device)

    def __call__(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).uniform_(low, high)

    def normal(self, mean: float, deviation: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).normal_(mean, deviation)

    def chance(self, probability: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=self.device).bernoulli_(probability)

    def pick(self, pool: Tensor) -> Tensor:
        return pool[torch.randint(len(pool), (self.count,), device=self.device)]

    def clouds(self, cells: int, channels: int = 1) -> Tensor:
        """Smooth noise of unit variance, with about `cells` bumps across."""
        basis = _cloud_basis(self.side, cells, self.device)
        return basis @ torch.randn(self.count, channels, cells, cells, device=self.device) @ basis.T

    @property
    def x(self) -> Tensor:
        """Pixel centres from -1 to 1. In a head crop, that is in face heights."""
        return _axis(self.side, self.device).view(1, 1, 1, -1)

    @property
    def y(self) -> Tensor:
        return _axis(self.side, self.device).view(1, 1, -1, 1)


@cache
def _axis(side: int, device: torch.device) -> Tensor:
    return (torch.arange(side, device=device) + 0.5) * 2 / side - 1


@cache
def _cloud_basis(side: int, cells: int, device: torch.device) -> Tensor:
    apart = (_axis(side, device)[:, None] - _axis(cells, device)) * cells / 2
    return F.normalize(torch.exp(-(apart**2)), dim=1)


def _gaussian(side: int, sigma: float | Tensor, device: torch.device) -> Tensor:
    axis = _axis(side, device) / 2
    weights = (-0.5 * ((axis[:, None] - axis) / sigma) ** 2).softmax(-1)
    return F.threshold(weights, 1e-7, 0.0)  # denormal numbers are very slow on a CPU


_fixed_gaussian = cache(_gaussian)


def blur(images: Tensor, sigma: float | Tensor) -> Tensor:
    """Gaussian blur as two matrix products, so that each image may have its own width."""
    make = _gaussian if isinstance(sigma, Tensor) else _fixed_gaussian
    matrix = make(images.shape[-1], sigma, images.device)
    return matrix @ images @ matrix.mT


def spread(images: Tensor, mask: Tensor, sigma: float | Tensor) -> Tensor:
    """The local mean of what lies under `mask`, fading to its overall mean far away."""
    overall = mean(images, mask)
    return overall + blur((images - overall) * mask, sigma) / (blur(mask, sigma) + 0.02)


def mean(images: Tensor, mask: Tensor) -> Tensor:
    return (images * mask).sum((2, 3), keepdim=True) / (mask.sum((2, 3), keepdim=True) + 1e-3)


def ramp(values: Tensor, start: float | Tensor, end: float | Tensor) -> Tensor:
    """0 at `start`, 1 at `end`, and level beyond them."""
    return ((values - start) / (end - start)).clamp(0, 1)


def luma(colour: Tensor) -> Tensor:
    return 0.299 * colour[:, :1] + 0.587 * colour[:, 1:2] + 0.114 * colour[:, 2:]


def sample(
    images: Tensor, places: Tensor, padding: str = "border", mode: str = "bilinear"
) -> Tensor:
    """`images` at `places`, whose two channels are x and y from -1 to 1."""
    return F.grid_sample(images, places.permute(0, 2, 3, 1), mode, padding, align_corners=False)


def distance(x: Tensor, y: Tensor, start: Point, end: Point) -> Tensor:
    """From each place to a line segment."""
    x, y, right, down = x - start[0], y - start[1], *map(torch.sub, end, start, strict=True)
    along = ((x * right + y * down) / (right**2 + down**2 + 1e-6)).clamp(0, 1)
    return torch.hypot(x - along * right, y - along * down)
