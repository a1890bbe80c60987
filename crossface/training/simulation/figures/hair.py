"""Hair of any length, beards, and bare scalps."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from crossface.training.simulation.fields import Sampler, blur, mean, ramp, sample
from crossface.training.simulation.figures.figure import HAIR, OTHER, SKIN, Figure, inside, only

_COMB_STEPS = 5


def with_long_hair(figure: Figure) -> Figure:
    """Straight, wavy or curly hair from a parting, down both sides and over or behind the body."""
    draw, y, cover = figure.draw, figure.y, figure.cover
    x = figure.across(figure.person * (y < 0)) + draw(0, 0.035) * draw.clouds(6)
    x = x + draw.normal(0, 0.12) * y.clamp(min=0)  # it hangs straight when the head leans
    crown, flare = draw(-0.88, -0.66), draw(-0.08, 0.35) + draw.normal(0, 0.06) * x.sign()
    wavy = draw(0.2, 1.2) * draw.chance(0.65) * ramp(y, draw(-2, -0.5), 0.5)
    wave = torch.sin(y * draw(7, 18) + draw(1, 3) * draw.clouds(12))
    curl = wavy * (draw(0.2, 0.8) * wave + draw(0.2, 1) * draw.clouds(20))
    curl = curl + draw(0, 0.15) * draw.clouds(10)
    parting = draw(-0.2, 0.2)
    fall = (x - parting) * ramp(y, 0, crown) * 3 + flare * x * 2
    strands, locks, tresses = _combed(draw, torch.atan(fall) + curl)

    # The half-width at each height: a dome, and then a fall that flares or closes in.
    half = draw(0.46, 0.66) * (1 - ramp(y, -0.1, crown) ** 2).sqrt() + flare * ramp(y, -0.2, 0.9)
    ragged = (0.008 + 0.035 * wavy) * (tresses + 0.6 * locks)
    outline = ramp(half - x.abs() + ragged, -0.01, draw(0.01, 0.05)) * (y > crown)
    end = 1.55 - 1.4 * draw(0, 1) ** 1.8 + draw.normal(0, 0.2) * x
    end = end + draw(0.02, 0.1) * (tresses + locks + 0.5 * strands)
    outline = outline * ramp(end - y, 0, draw(0.05, 0.25))

    face = figure.across(cover) + 0.01 * locks
    brow = torch.lerp(draw(-0.64, -0.42), draw(-0.36, -0.25), draw.chance(0.12))
    arch = 1 - ramp(y, -0.05, brow) ** 2
    arch = torch.lerp(arch, arch.sqrt(), draw(0, 1))
    framed = inside(draw(0.33, 0.47) * arch - 0.012 - (face - parting * ramp(y, -0.2, brow)).abs())
    framed = torch.maximum(framed, cover * ramp(y, -0.2, -0.1) * ramp(blur(cover, 0.01), 0.5, 0.8))
    ears = figure.part(SKIN) * ramp(y, -0.2, -0.1) * draw.chance(0.25)
    body = (figure.part(SKIN) + figure.part(OTHER)).clamp(max=1)
    # Below the jaw it lies on the shoulders, or shows only beside the neck.
    lies = inside(face.abs() + 1.5 * ragged - draw(0.22, 0.48) - draw(-0.2, 0.3) * (y - 0.5))
    lies = lies * torch.lerp(draw.chance(0.8), draw.chance(0.8), (face > 0).float())
    above, below = torch.maximum(framed * body, ears), torch.maximum(body * (1 - lies), cover)
    mask = outline * (1 - torch.lerp(above, below, ramp(y, 0.2, 0.45)))

    # Most keep their own crown and hairline, which no drawing matches.
    own, grows = figure.part(HAIR) * (y < 0), draw.chance(0.6)
    grows = grows * (own.mean((2, 3), True) > 0.02)
    mask = mask * (1 - grows * torch.maximum(own, figure.part(SKIN)) * ramp(y, 0, -0.35))
    level = torch.lerp(-0.03 - 1.1 * draw(0, 1) ** 3, mean(figure.log, own), grows)
    nape = ramp(face.abs(), 0.48, 0.25) * ramp(y, 0, 0.35)
    log = level - draw(0, 0.6) * nape + draw(-0.1, 0.25) * (y + 0.3).clamp(0, 1.2)
    log = log.clamp(max=draw(-0.15, 0))  # even white hair is no brighter than skin, as cloth is
    sheen = draw(0, 0.1) * torch.cos(2 * curl + draw(0, 6.3))
    log = log + _texture(draw, strands, locks, tresses) + sheen
    added = figure.under(HAIR, log, mask)
    return replace(added, log=torch.lerp(added.log, torch.lerp(figure.log, log, mask), own))


def with_beard(figure: Figure) -> Figure:
    """One that hangs below the chin, where the mesh ends."""
    draw, x, y = figure.draw, figure.across(figure.cover), figure.y
    strands, locks, tresses = _combed(draw, draw(0, 0.8) * draw.clouds(24) - x)
    length = draw(0.4, 0.75)
    reach = torch.hypot(x / draw(0.36, 0.44), (y - 0.1) / length) + 0.03 * (locks + strands)
    cheeks = ramp(y + 1.6 * x**2, 0.32, 0.42)
    level = 0.05 - draw(0, 1.2)
    mask = ramp(reach, 1.03, 0.95) * cheeks
    return figure.under(HAIR, level + _texture(draw, 1.5 * strands, locks, tresses), mask)


def shaved(figure: Figure) -> Figure:
    """A bare scalp, smooth and round, often with some hair left above the ears."""
    draw, y, skin = figure.draw, figure.y, figure.part(SKIN)
    x = figure.across(figure.person * (y < 0))
    radius = torch.hypot(x / draw(0.39, 0.44), (y + 0.2).clamp(max=0) / draw(0.46, 0.56))
    gone = ramp(y - draw(-0.45, -0.1), 0.05, -0.05)
    forehead = figure.cover * (y < -0.25) * skin
    log = mean(figure.log, forehead) - draw(0, 0.5) * radius.clamp(max=1) ** 4
    log = torch.lerp(figure.log, log, gone * (1 - ramp(blur(figure.cover, 0.02), 0.3, 0.9)))
    scalp = only(SKIN, y) * inside(0.4 * (1 - radius)).maximum(figure.cover)
    return replace(figure, log=log, parts=torch.lerp(figure.parts, scalp, gone))


def _texture(draw: Sampler, strands: Tensor, locks: Tensor, tresses: Tensor) -> Tensor:
    relief = draw(0.2, 1) * strands + draw(0.3, 1) * locks + draw(0.3, 1.2) * tresses
    gaps = ramp(locks + tresses, -1, -2.6) * ramp(draw.clouds(10), -0.5, 1)
    contrast = (0.022 + 0.11 * draw(0, 1) ** 1.6) * ramp(draw.clouds(9), -3, 0.5)
    return contrast * relief - draw(0, 0.4) * gaps + draw(0, 0.08) * draw.clouds(9)


def _combed(draw: Sampler, angle: Tensor) -> tuple[Tensor, ...]:
    """Fine, middling and broad noise, smeared along `angle` from the vertical.

    This is line integral convolution (Cabral and Leedom 1993).
    """
    noise = torch.cat([draw.clouds(cells) for cells in (draw.side, 72, 30)], 1)
    field = torch.cat([angle.sin(), angle.cos(), noise], 1)
    start = torch.cat([draw.x.expand_as(angle), draw.y.expand_as(angle)], 1)
    for step in (3.5 / draw.side, -3.5 / draw.side):
        places, found = start, field
        for _ in range(_COMB_STEPS):
            places = places + step * found[:, :2]
            found = sample(field, places)
            noise = noise + found[:, 2:]
    return F.instance_norm(noise).split(1, 1)
