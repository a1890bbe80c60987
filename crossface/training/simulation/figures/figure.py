"""A person built up in layers, and the shapes and grains that the layers share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from crossface.training.simulation.fields import Sampler, blur, mean, ramp, sample

OTHER, SKIN, HAIR = range(3)


class Rows:
    """A dataclass of batched tensors, which are indexed together."""

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(each[rows] for each in vars(self).values()))


@dataclass(frozen=True)
class Figure(Rows):
    x: Tensor
    y: Tensor
    log: Tensor
    parts: Tensor  # how much of each pixel is cloth, skin and hair; the rest is background
    cover: Tensor  # under the face's mesh

    @property
    def draw(self) -> Sampler:
        return Sampler.like(self.log)

    @property
    def person(self) -> Tensor:
        return self.parts.sum(1, True)

    def part(self, kind: int) -> Tensor:
        return self.parts[:, kind : kind + 1]

    def across(self, mask: Tensor) -> Tensor:
        """x, from the middle of `mask`."""
        return self.x - mean(self.x, mask)

    def where(self, chosen: Tensor, change: Callable[..., Self], *extras: Any) -> Self:
        """The `chosen` figures changed. Only they, and their rows of `extras`, are computed."""
        rows = chosen.flatten().nonzero()[:, 0]
        if not len(rows):
            return self
        new = change(self[rows], *(each[rows] for each in extras))
        log, parts = (
            self.log.index_copy(0, rows, new.log),
            self.parts.index_copy(0, rows, new.parts),
        )
        return replace(self, log=log, parts=parts)

    def sometimes(self, share: float, change: Callable[..., Self], *extras: Any) -> Self:
        return self.where(self.draw.chance(share), change, *extras)

    def under(self, kind: int, log: Tensor, mask: Tensor) -> Self:
        """This figure under one more layer, which casts a thin shadow and dims at its own edge."""
        draw = self.draw
        soft = blur(mask, 0.003 + 0.012 * draw(0, 1) ** 2)
        shaded = self.log - 1.2 * draw(0.35, 1) ** 2.5 * soft * (1 - self.cover)
        log = log - 0.7 * draw(0, 1) ** 2 * (1 - soft)
        empty = 1 - self.person
        log = torch.lerp(shaded, log, mask / (1 - empty * (1 - mask)).clamp(min=1e-3))
        return replace(self, log=log, parts=torch.lerp(self.parts, only(kind, mask), mask))


def only(kind: int, like: Tensor) -> Tensor:
    return torch.eye(3, device=like.device)[kind].view(1, 3, 1, 1)


def inside(distance: Tensor) -> Tensor:
    return ramp(distance, -0.012, 0.012)


def grain(across: Tensor, along: Tensor, cells: int, length: int) -> Tensor:
    """Noise in a curved grid, with `cells` streaks across and `length` bumps along each."""
    noise = torch.randn(len(across), 1, length, cells, device=across.device)
    return sample(noise, torch.cat(torch.broadcast_tensors(across, along), 1), "reflection")
