"""Clothes, collars, caps and long hair, drawn onto heads as a NIR camera sees them.

Dyes are clear in near infrared, so cloth is often as bright as skin. Only edges, folds and weave
tell them apart. Brightness is a logarithm, with skin at 0, and lengths are in face heights.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from crossface.training.simulation.fields import Sampler, blur, mean, ramp, sample, spread

OTHER, SKIN, HAIR = range(3)


@dataclass(frozen=True)
class Figure:
    """A person, built up layer by layer."""

    x: Tensor
    y: Tensor
    log: Tensor
    parts: Tensor  # how much of each pixel is cloth, skin and hair; the rest is background
    cover: Tensor  # under the face's mesh

    @property
    def draw(self) -> Sampler:
        return Sampler.like(self.log)

    def part(self, kind: int) -> Tensor:
        return self.parts[:, kind : kind + 1]

    def under(self, kind: int, log: Tensor, mask: Tensor) -> Self:
        """This figure under one more layer, which casts a thin shadow and dims at its own edge."""
        draw = self.draw
        soft = blur(mask, 0.004 * int(torch.randint(1, 4, ())))
        shaded = self.log - 1.2 * draw(0.25, 1) ** 2 * soft * (1 - self.cover)
        log = log - 0.7 * draw(0, 1) ** 2 * (1 - soft)
        empty = 1 - self.parts.sum(1, True)
        log = torch.lerp(shaded, log, mask / (1 - empty * (1 - mask)).clamp(min=1e-3))
        return replace(self, log=log, parts=torch.lerp(self.parts, _only(kind, mask), mask))


def _only(kind: int, like: Tensor) -> Tensor:
    return torch.eye(3, device=like.device)[kind].view(1, 3, 1, 1)


def _inside(distance: Tensor) -> Tensor:
    return ramp(distance, -0.012, 0.012)


def _grain(across: Tensor, along: Tensor, cells: int, length: int) -> Tensor:
    """Noise in a curved grid, with `cells` streaks across and `length` bumps along each."""
    noise = torch.randn(len(across), 1, length, cells, device=across.device)
    return sample(noise, torch.cat(torch.broadcast_tensors(across, along), 1), "reflection")


def _cloth(draw: Sampler, across: Tensor, along: Tensor, prints: Tensor) -> Tensor:
    """A fabric whose folds run `along`: plain, ribbed, knitted or printed."""
    level = torch.lerp(draw.normal(0.1, 0.2), draw(-1.6, 0), draw.chance(0.25))
    across = across + draw(0, 0.06) * draw.clouds(7)
    folds = _grain(across * draw(0.4, 1.3), along, 20, 4).abs().clamp(max=0.7) - 0.5
    ribs = torch.sin(torch.lerp(draw.x, across, draw(0, 1) ** 2) * draw(70, 200))
    weave = blur(torch.randn_like(folds), 0.004) * draw.chance(0.4)
    pattern = 0.09 * draw.chance(0.4) * ribs + 0.2 * weave + draw.chance(0.2) * 2 * (prints - 0.5)
    shading = (0.04 + 0.5 * draw(0, 1) ** 2) * folds + draw(0, 0.1) * draw.clouds(6)
    crumpled = _creases(draw, across, along) * draw(0, 0.45) * draw.chance(0.4)
    return level + shading + crumpled + pattern * draw(0, 1)


def _creases(draw: Sampler, across: Tensor, along: Tensor) -> Tensor:
    """Folds that lie over one another: each brightens towards its edge, and shades the next."""
    phase = across * draw(4, 14) + draw.normal(0, 3) * along + draw(0.2, 0.7) * draw.clouds(9)
    return (blur((phase % 1).sqrt(), 0.004) - 0.67) * ramp(draw.clouds(8), -1, 0.8) * 2


def dressed(figure: Figure, prints: Tensor, worn: Tensor) -> Figure:
    """Shoulders in a top with any neckline; over it maybe a jacket, and a collar, hood or scarf."""
    draw, y = figure.draw, figure.y
    skin, head = figure.part(SKIN), (figure.parts.sum(1, True) - figure.part(OTHER))
    neck = mean(figure.x.expand_as(skin), skin * (y > 0.6) * (y < 0.85))
    y = y + draw.normal(0, 0.08) * figure.x + draw(0, 0.025) * draw.clouds(9)
    x = figure.x - neck + draw.normal(0, 0.08) * (y - 0.6) + draw(0, 0.025) * draw.clouds(9)
    out = x.abs()
    behind = worn * (1 - torch.maximum(figure.cover, head * _inside(draw(0.15, 0.35) - y)))

    def opening(depth: Tensor, width: Tensor) -> Tensor:
        """Round, square or pointed, and never narrower at the top than the neck."""
        side = out / width
        shape = torch.lerp(side, side**3, draw(0, 1).sqrt())
        return _inside(depth - (depth - 0.45).clamp(min=0.12) * shape - y)

    top = draw(0.45, 0.8) + draw(0.15, 0.5) * (out - 0.3) + ((out / draw(1.05, 1.5)) ** 2) ** 3
    torso = _inside(y - top)
    collared = draw.chance(0.5)
    depth, width = 0.7 + (0.85 - 0.3 * collared) * draw(0, 1) ** 1.3, draw(0.29, 0.38)
    width = width + draw(0, 0.3) * (depth - 0.6)
    chest = draw.normal(0.06, 0.15) + draw(-0.2, 0.3) * (y - 0.7) + draw(0, 0.03) * draw.clouds(12)
    creases = _grain(torch.hypot(x, y - 0.2), x, 30, 4) * 0.04 * draw(0, 1) ** 2
    creases = creases + _grain(out + 0.3 * y, y, 16, 3) * 0.05 * draw(0, 1) ** 2  # tendons
    chest = chest + creases - draw(0, 1.5) * out.clamp(max=0.4) ** 2
    bare = opening(depth, width)
    missing = torch.maximum(1 - skin, ramp(figure.y, 0.88, 1.0)) * (bare > 0) * behind
    thick = _inside(draw(0.2, 0.36) - out) * (y > 0.3) * (1 - figure.part(HAIR))
    missing = missing * torch.maximum(_inside(y - top - 0.03), thick)
    # Under a lamp at the camera the neck is smooth, and darkens only next to the jaw.
    below = (1 - figure.cover) * ramp(y, 0.15, 0.4) * worn
    near = blur(figure.cover, draw(0.006, 0.025))
    jaw = figure.cover * (1 - near) * ramp(y, 0.1, 0.35) * draw(0, 0.9) * worn
    shadow = ramp(near, draw(0.02, 0.15), draw(0.2, 0.5)) * draw(0, 0.6)
    own = (figure.log - spread(figure.log, skin * below, 0.02)) * skin * (1 - missing)
    chest = chest + own * draw(0.2, 1.3) + 0.05 * draw(0, 1) * draw.clouds(26)
    chest = chest - draw(0, 0.5) * ramp(out, 0.12, 0.36) ** 2 * ramp(y, 1.05, 0.7)  # it is round
    log = torch.lerp(
        figure.log, chest, torch.maximum(missing, below * skin * draw(0.3, 1.3).clamp(max=1))
    )
    log = log - below * shadow - jaw
    figure = replace(figure, log=log, parts=torch.lerp(figure.parts, _only(SKIN, y), missing))

    radius, angle = torch.hypot(x, y - 0.4), torch.atan2(x, y - 0.2) / 2
    body = torch.maximum(torso, torch.maximum(figure.part(OTHER), skin * ramp(out, 0.3, 0.36)))
    body = torch.maximum(body * _inside(y - 0.5), torso)
    hem = (opening(depth + draw(0.04, 0.16), width + 0.07) - bare).abs()
    hem = hem * (draw.normal(0, 0.08) + draw(0, 0.08) * torch.sin(angle * draw(80, 200)))
    shirt = _cloth(draw, angle, radius, prints) + hem
    alike = mean(log, bare * below * skin) - mean(shirt, torso) + draw.normal(0.03, 0.05)
    shirt = shirt + alike * draw.chance(0.3)
    figure = figure.under(OTHER, shirt, body * (1 - bare) * behind)

    gap = opening(depth + draw(0.1, 1.2), width + draw(0.05, 0.2))
    seams = _inside(0.012 - (out - draw(0, 0.35) * draw.chance(0.6)).abs()) * (y > depth)
    jacket = _cloth(draw, x + draw(-0.4, 0.4) * y * x.sign(), y, prints.roll(1, 0))
    jacket = jacket + draw(-0.8, 0.4) * seams
    figure = figure.under(OTHER, jacket, body * (1 - gap) * behind * draw.chance(0.35))

    for share in (1.0, 0.5):  # two folds of a collar, a hood or a scarf
        wide, high, centre = draw(0.38, 0.8), draw(0.25, 0.45), draw(0.58, 0.85)
        ring = torch.hypot(x / wide, (y - centre) / high) + draw(0, 0.12) * draw.clouds(10)
        closed = draw.chance(0.18)
        throat = opening(
            torch.lerp(draw(0.85, 1.5), draw(0.6, 0.8), closed), draw(0.24, 0.4) + 0.08 * closed
        )
        across = torch.lerp(radius, out + 0.6 * y, draw(0, 1))
        collar = _cloth(draw, across, angle, prints) + 0.15 * _grain(across, angle, 30, 3).abs()
        collar = collar + draw(0, 1).sqrt() * (mean(shirt, torso) - mean(collar, torso))
        mask = _inside(high * (1 - ring)) * (1 - throat) * behind * collared * draw.chance(share)
        figure = figure.under(OTHER, collar, mask)
    # A lamp above the lens casts the chin's outline, crisply, on neck and cloth alike.
    across = draw.x * draw(0.95, 1.25) + draw.normal(0, 0.015) + 0.008 * draw.clouds(14)
    places = torch.broadcast_tensors(across, draw.y - draw(0.02, 0.15))
    cast = blur(sample(figure.cover, torch.cat(places, 1)), 0.001 + 0.01 * draw(0, 1) ** 2)
    return replace(figure, log=figure.log - cast * below * draw.chance(0.75) * draw(0.08, 0.55))


def with_long_hair(figure: Figure, worn: Tensor) -> Figure:
    """Straight, wavy or curly hair from a parting, down both sides and over or behind the body."""
    draw, y, cover = figure.draw, figure.y, figure.cover
    scalp = figure.parts.sum(1, True) * (y < 0)
    centre = mean(figure.x.expand_as(scalp), scalp)
    x = figure.x - centre
    # The half-width at each height: a dome, and then a fall that flares or closes in.
    crown, width = draw(-0.85, -0.66), draw(0.47, 0.64)
    dome = (1 - ramp(y, -0.1, crown) ** 2).sqrt()
    half = width * dome + draw(-0.08, 0.25) * ramp(y, -0.1, 0.9) + 1e-3
    waves = 0.06 * draw(0, 1) ** 1.5 * draw.clouds(22) * ramp(y, -0.8, 0.3)
    tousled = draw(0, 1) * draw.chance(0.6) * ramp(y, -0.6, 0.6)
    x = x + waves + draw(0, 0.035) * draw.clouds(6) + 0.1 * tousled * draw.clouds(11)
    across = (x - draw(-0.2, 0.2) * ramp(y, 0, crown)) / (half + 0.12) / 1.2
    along = (y + 0.2 * tousled * draw.clouds(12)) / 2
    locks = torch.lerp(_grain(across, along, 22, 5), _grain(across, along, 26, 14), tousled)
    strands = _grain(across + 0.03 * draw(0, 1) * draw.clouds(14), along, 70, 9)

    end = draw(0.5, 1.4) + draw.normal(0, 0.2) * x + draw(0.03, 0.14) * (locks + strands)
    outline = ramp(half - x.abs() + 0.012 * locks, -0.01, draw(0.01, 0.04)) * (y > crown)
    outline = outline * ramp(end - y, 0, draw(0.06, 0.3))
    face = figure.x - mean(figure.x.expand_as(cover), cover) + waves + 0.012 * locks
    brow = draw(-0.64, -0.42)
    parting = (face - draw(-0.15, 0.15) * ramp(y, -0.2, brow)).abs()
    arch = 1 - ramp(y, -0.05, brow) ** 2
    arch = torch.lerp(arch, arch.sqrt(), draw(0, 1))
    framed = _inside(draw(0.33, 0.45) * arch - 0.012 - parting)
    framed = torch.maximum(framed, cover * ramp(y, -0.2, -0.1) * ramp(blur(cover, 0.01), 0.5, 0.8))
    body = (figure.part(SKIN) + figure.part(OTHER)).clamp(max=1)
    # Below the jaw it lies on the shoulders, or shows only beside the neck.
    ragged = 0.06 * tousled * draw.clouds(13) + draw(0, 0.03) * (locks + strands)
    lies = _inside(face.abs() + ragged - draw(0.2, 0.45) - draw(-0.2, 0.25) * (y - 0.5))
    lies = lies * torch.lerp(draw.chance(0.8), draw.chance(0.8), (face > 0).float())
    hidden = torch.lerp(framed * body, torch.maximum(body * (1 - lies), cover), ramp(y, 0.2, 0.45))
    mask = outline * (1 - hidden) * worn

    texture = (0.015 + 0.14 * draw(0, 1) ** 2) * locks + draw(0.015, 0.1) * strands
    gaps = ramp(locks + 0.4 * strands, -0.5, -1.6) * ramp(draw.clouds(10), -0.5, 1)
    texture = texture * ramp(draw.clouds(9), -2, 0.5) - draw(0, 0.5) * gaps
    texture = texture + 0.14 * tousled * draw.clouds(24)
    nape = ramp(face.abs(), 0.45, 0.25) * ramp(y, 0.1, 0.4)
    log = 0.1 - 1.2 * draw(0, 1) ** 3 + texture + draw(0, 0.1) * draw.clouds(9)
    log = log - draw(0, 0.6) * nape + draw(-0.1, 0.4) * y.clamp(max=1)
    return figure.under(HAIR, log, mask)


def shaved(figure: Figure, worn: Tensor) -> Figure:
    """A bare scalp, smooth and round, often with some hair left above the ears."""
    draw, y, skin = figure.draw, figure.y, figure.part(SKIN)
    scalp = figure.parts.sum(1, True) * (y < 0)
    x = figure.x - mean(figure.x.expand_as(scalp), scalp)
    radius = torch.hypot(x / draw(0.39, 0.44), (y + 0.2).clamp(max=0) / draw(0.46, 0.56))
    gone = ramp(y - draw(-0.45, -0.15), 0.05, -0.05) * worn
    forehead = figure.cover * (y < -0.25) * skin
    log = mean(figure.log, forehead) - draw(0, 0.5) * radius.clamp(max=1) ** 4
    log = torch.lerp(figure.log, log, gone * (1 - ramp(blur(figure.cover, 0.02), 0.3, 0.9)))
    parts = torch.lerp(
        figure.parts, _only(SKIN, y) * _inside(0.4 * (1 - radius)).maximum(figure.cover), gone
    )
    return replace(figure, log=log, parts=parts)


def with_cap(figure: Figure, prints: Tensor, worn: Tensor) -> Figure:
    draw, x, y = figure.draw, figure.x, figure.y
    head = ramp(blur(figure.parts.sum(1, True), 0.015), draw(0.1, 0.3), 0.35)
    brim = draw(-0.5, -0.28) + draw(0, 0.6) * x**2 + draw.normal(0, 0.08) * x
    band = _inside(y - brim + draw(0.08, 0.2)) * draw.normal(0, 0.2)
    return figure.under(OTHER, _cloth(draw, x, y, prints) + band, head * _inside(brim - y) * worn)
