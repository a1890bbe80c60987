"""The brightness of cloth."""

import torch
from torch import Tensor

from crossface.training.simulation.fields import Sampler, blur, ramp
from crossface.training.simulation.figures.figure import grain


def fabric(draw: Sampler, across: Tensor, along: Tensor, prints: Tensor) -> Tensor:
    """Cloth whose folds run `along`: plain, ribbed, knitted or printed."""
    level = torch.lerp(draw.normal(0.06, 0.17), draw(-1.6, 0), draw.chance(0.25))
    across = across + draw(0, 0.06) * draw.clouds(7)
    folds = grain(across * draw(0.4, 1.3), along, 20, 4).abs().clamp(max=0.7) - 0.5
    ribs = torch.sin(torch.lerp(draw.x, across, draw(0, 1) ** 2) * draw(70, 200))
    weave = blur(torch.randn_like(folds), draw(0.003, 0.007)) * draw.chance(0.4)
    pattern = 0.09 * draw.chance(0.4) * ribs + 0.2 * weave + draw.chance(0.2) * 2 * (prints - 0.5)
    shading = (0.03 + 0.5 * draw(0, 1) ** 2.5) * folds + draw(0, 0.08) * draw.clouds(6)
    crumpled = _creases(draw, across, along) * 0.45 * draw(0, 1) ** 1.5 * draw.chance(0.5)
    return level + shading + crumpled + pattern * draw(0, 1)


def _creases(draw: Sampler, across: Tensor, along: Tensor) -> Tensor:
    """Folds that lie over one another: each brightens towards its edge, and shades the next."""
    phase = across * draw(4, 14) + draw.normal(0, 3) * along + draw(0.2, 0.7) * draw.clouds(9)
    return (blur((phase % 1).sqrt(), 0.004) - 0.67) * ramp(draw.clouds(8), -1, 0.8) * 2
