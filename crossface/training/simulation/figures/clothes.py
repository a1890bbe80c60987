"""A neck and shoulders, and what is worn on them and on the head."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from crossface.training.simulation.fields import blur, mean, ramp, sample, spread
from crossface.training.simulation.figures.fabrics import fabric
from crossface.training.simulation.figures.figure import (
    HAIR,
    OTHER,
    SKIN,
    Figure,
    Rows,
    grain,
    inside,
    only,
)


@dataclass(frozen=True)
class Body(Rows):
    """Coordinates that lean with the shoulders, and the cut of the top."""

    x: Tensor
    y: Tensor
    shoulders: Tensor  # the y of their upper edge
    depth: Tensor  # the y of the neckline's lowest point
    width: Tensor
    rise: Tensor  # of the neckline, from the throat to the side of the neck
    behind: Tensor  # where clothes can show, since the head does not hide them

    @classmethod
    def of(cls, figure: Figure) -> Self:
        draw, lean = figure.draw, figure.draw.normal(0, 0.12)
        x = figure.across(figure.part(SKIN) * (figure.y > 0.6) * (figure.y < 0.85))
        y = figure.y + lean * x + draw(-0.1, 0.04) + draw(0, 0.02) * draw.clouds(9)
        x = x - draw(0, 1.2) * lean * (y - 0.6).clamp(min=0) + draw(0, 0.02) * draw.clouds(9)
        head = (figure.person - figure.part(OTHER)) * inside(draw(0.15, 0.35) - y)
        slope = draw(0.15, 0.5) * (x.abs() - 0.3) + ((x / draw(1.05, 1.6)) ** 2) ** 3
        is_high = draw.chance(0.22)
        depth = torch.lerp(0.72 + 0.85 * draw(0, 1) ** 1.6, draw(0.62, 0.95), is_high)
        width = draw(0.29, 0.38) + draw(0, 0.3) * (depth - 0.6)
        rise = torch.lerp(depth - 0.45, draw(0.04, 0.2), is_high)
        behind = 1 - torch.maximum(figure.cover, head)
        return cls(x, y, draw(0.45, 0.85) + slope, depth, width, rise, behind)

    @property
    def out(self) -> Tensor:
        return self.x.abs()

    @property
    def polar(self) -> tuple[Tensor, Tensor]:
        """Round the neck, and away from it."""
        return torch.atan2(self.x, self.y - 0.2) / 2, torch.hypot(self.x, self.y - 0.4)

    def above(self, depth: Tensor, width: Tensor, rise: Tensor, roundness: Tensor) -> Tensor:
        """How far above a neckline each pixel is. It is pointed, round or square."""
        side = self.out / width
        return depth - rise * torch.lerp(side, side**3, roundness) - self.y


def dressed(figure: Figure, prints: Tensor) -> Figure:
    """Shoulders in a top with any neckline; over it maybe a jacket, and a collar, hood or scarf."""
    draw, body, skin = figure.draw, Body.of(figure), figure.part(SKIN)
    roundness = torch.maximum(draw(0, 1).sqrt(), ramp(body.depth, 1.15, 0.85))  # a V is deep
    neckline = body.above(body.depth, body.width, body.rise, roundness)
    bare, torso = inside(neckline), inside(body.y - body.shoulders)
    below = (1 - figure.cover) * ramp(body.y, 0.15, 0.4)
    clad = torch.maximum(figure.part(OTHER), skin) * inside(body.y - 0.42)
    figure = _with_chest(figure, body, bare, below)
    clad = torch.maximum(clad, figure.part(SKIN) * inside(body.y - 0.5))
    clad = torch.maximum(clad, torso) * body.behind

    angle, radius = body.polar
    band = neckline + draw(0.04, 0.2)
    hem = inside(band) * (draw.normal(0, 0.05) + draw(0, 0.06) * torch.sin(angle * draw(80, 220)))
    hem = hem - draw(0, 0.15) * draw.chance(0.6) * ramp(band.abs(), 0.025, 0)
    shirt = fabric(draw, angle, radius, prints) + hem
    alike = mean(figure.log, bare * below * skin) - mean(shirt, torso) + draw.normal(0.05, 0.06)
    shirt = shirt + alike * draw.chance(0.4)
    figure = figure.under(OTHER, shirt, clad * (1 - bare))
    level, collared = mean(shirt, torso), draw.chance(0.5)
    figure = figure.sometimes(0.2, _with_shirt_collar, body, neckline, level, prints)
    figure = figure.sometimes(0.35, _with_jacket, body, clad, prints.flip(3))
    for share in (1.0, 0.5):  # two folds of a collar, a hood or a scarf
        figure = figure.where(collared * draw.chance(share), _with_fold, body, level, prints)
    return _in_chin_shadow(figure.sometimes(0.35, _with_trimmings, body, clad, neckline), below)


def _with_chest(figure: Figure, body: Body, bare: Tensor, below: Tensor) -> Figure:
    """The neck, carried on down. Under a lamp at the camera it darkens only next to the jaw."""
    draw, skin, (x, y, out) = figure.draw, figure.part(SKIN), (body.x, body.y, body.out)
    missing = torch.maximum(1 - skin, ramp(figure.y, 0.88, 1.0)) * (bare > 0) * body.behind
    thick = inside(draw(0.2, 0.36) - out) * (y > 0.3) * (1 - figure.part(HAIR))
    missing = missing * torch.maximum(inside(y - body.shoulders - 0.03), thick)

    chest = draw.normal(0.03, 0.13) + draw(-0.2, 0.3) * (y - 0.7) + draw(0, 0.03) * draw.clouds(12)
    chest = chest + grain(torch.hypot(x, y - 0.2), x, 30, 4) * 0.04 * draw(0, 1) ** 2  # creases
    chest = chest + grain(out + 0.3 * y, y, 16, 3) * 0.05 * draw(0, 1) ** 2  # tendons
    chest = chest + grain(y + draw(0.5, 2) * out, x, 18, 3) * 0.05 * draw(0, 1) ** 2
    chest = chest + 0.04 * draw(0, 1) ** 2 * draw.clouds(26) - draw(0, 1) * out.clamp(max=0.4) ** 2
    own = (figure.log - spread(figure.log, skin * below, 0.03)) * skin * (1 - missing)
    chest = chest + own * draw(0.2, 1.3)
    chest = chest - draw(0, 0.5) * ramp(out, 0.12, 0.36) ** 2 * ramp(y, 1.05, 0.7)  # it is round
    share = torch.maximum(missing, below * skin * draw(0.3, 1.3).clamp(max=1))

    near = blur(figure.cover, draw(0.006, 0.025))
    jaw = figure.cover * (1 - near) * ramp(y, 0.1, 0.35) * draw(0, 0.9)
    shadow = ramp(near, draw(0.02, 0.15), draw(0.2, 0.5)) * 0.6 * draw(0, 1) ** 1.5
    log = torch.lerp(figure.log, chest, share) - below * shadow - jaw
    return replace(figure, log=log, parts=torch.lerp(figure.parts, only(SKIN, y), missing))


def _with_shirt_collar(
    figure: Figure, body: Body, neckline: Tensor, level: Tensor, prints: Tensor
) -> Figure:
    """Two pointed flaps along the neckline, and maybe a tie between them."""
    draw = figure.draw
    drop = body.y - body.depth
    tie = inside(draw(0.05, 0.09) + 0.05 * drop - body.out) * inside(drop) * draw.chance(0.3)
    figure = figure.under(OTHER, fabric(draw, body.y, body.x, prints), tie * body.behind)
    flaps = inside(-neckline) * inside(neckline + draw(0.15, 0.4)) * inside(body.y - 0.42)
    flaps = flaps * inside(body.out - draw(0.5, 2) * drop - 0.02)
    flaps = flaps * inside(body.width + draw(0.05, 0.2) - body.out)
    log = level + draw.normal(0.02, 0.06) + draw(0, 0.04) * draw.clouds(14)
    return figure.under(OTHER, log, flaps * body.behind)


def _with_jacket(figure: Figure, body: Body, clad: Tensor, prints: Tensor) -> Figure:
    draw, x, y = figure.draw, body.x, body.y
    depth = body.depth + draw(0.1, 1.2)
    gap = inside(body.above(depth, body.width + draw(0.05, 0.2), depth - 0.45, draw(0, 1).sqrt()))
    seams = inside(0.012 - (body.out - draw(0, 0.35) * draw.chance(0.6)).abs()) * (y > body.depth)
    cloth = fabric(draw, x + draw(-0.4, 0.4) * y * x.sign(), y, prints) + draw(-0.8, 0.4) * seams
    return figure.under(OTHER, cloth, clad * (1 - gap))


def _with_fold(figure: Figure, body: Body, level: Tensor, prints: Tensor) -> Figure:
    draw, (angle, radius) = figure.draw, body.polar
    wide, high, centre = draw(0.38, 0.85), draw(0.25, 0.45), draw(0.58, 0.85)
    ring = torch.hypot(body.x / wide, (body.y - centre) / high) + draw(0, 0.12) * draw.clouds(10)
    closed = draw.chance(0.16)
    depth = torch.lerp(draw(0.85, 1.6), draw(0.56, 0.8), closed)
    rise = (depth - 0.45).clamp(min=0.12)
    throat = body.above(
        depth, draw(0.24, 0.4) + 0.08 * closed, rise, draw(0, 1) ** (0.5 - 0.4 * closed)
    )
    across = torch.lerp(radius, body.out + 0.6 * body.y, draw(0, 1))
    cloth = fabric(draw, across, angle, prints) + draw(0, 0.2) * grain(across, angle, 30, 3).abs()
    cloth = cloth - draw(0, 0.3) * draw.chance(0.5) * inside(throat + draw(0.04, 0.25))  # a lining
    mask = inside(high * (1 - ring)) * inside(-throat) * body.behind
    cloth = cloth + draw(0, 1).sqrt() * (level - mean(cloth, mask))
    return figure.under(OTHER, cloth, mask)


def _with_trimmings(figure: Figure, body: Body, clad: Tensor, neckline: Tensor) -> Figure:
    """A necklace, past which the skin goes on; cords, buttons and a seat belt."""
    draw, x, y = figure.draw, body.x, body.y
    depth = draw(0.75, 1.3)
    chain = ramp(body.above(depth, draw(0.28, 0.36), depth - 0.55, draw(0, 1)).abs(), 0.03, 0)
    chain = chain * (draw.normal(-0.15, 0.3) + 0.2 * draw.clouds(60)) * draw.chance(0.12)
    figure = replace(figure, log=figure.log + chain * inside(neckline) * body.behind * (y > 0.55))

    hanging = inside(y - body.depth - draw(0, 0.2)) * clad
    cords = inside(draw(0.012, 0.035) - (body.out - draw(0.12, 0.3)).abs()) * draw.chance(0.3)
    buttons = torch.hypot(x - draw.normal(0, 0.15), (y + draw(0, 1)) % draw(0.25, 0.45) - 0.1)
    buttons = inside(draw(0.025, 0.07) - buttons) * draw.chance(0.4)
    figure = figure.under(OTHER, draw.normal(-0.2, 0.4), torch.maximum(cords, buttons) * hanging)
    slant = draw(0.6, 1.3) * draw(-1, 1).sign()
    belt = inside(draw(0.12, 0.2) - (y - draw(1.2, 1.6) - slant * x).abs()) * (y > 0.4)
    return figure.under(OTHER, draw(-1.3, 0.2), belt * body.behind * draw.chance(0.35))


def _in_chin_shadow(figure: Figure, below: Tensor) -> Figure:
    """A lamp above the lens casts the chin's outline on neck and cloth: softly, if it is long."""
    draw = figure.draw
    length = draw(0, 1) ** 1.5
    across = draw.x * (draw(0.95, 1.2) + draw(0, 0.8) * length) + draw.normal(0, 0.015)
    places = torch.broadcast_tensors(across + 0.008 * draw.clouds(14), draw.y - 0.02 - 0.2 * length)
    cast = sample(figure.cover, torch.cat(places, 1))
    cast = blur(cast, 0.002 + length * draw(0.005, 0.014) + 0.006 * draw(0, 1) ** 2)
    depth = draw.chance(0.7) * (0.05 + 0.45 * draw(0, 1) ** 2)
    return replace(figure, log=figure.log - cast * below * depth)


def with_cap(figure: Figure, prints: Tensor) -> Figure:
    draw, x, y = figure.draw, figure.x, figure.y
    head = ramp(blur(figure.person, 0.015), draw(0.1, 0.3), 0.35)
    brim = draw(-0.5, -0.28) + draw(0, 0.6) * x**2 + draw.normal(0, 0.08) * x
    band = inside(y - brim + draw(0.08, 0.2)) * draw.normal(0, 0.2)
    return figure.under(OTHER, fabric(draw, x, y, prints) + band, head * inside(brim - y))


def with_headscarf(figure: Figure, prints: Tensor) -> Figure:
    """Or a hood that is up: cloth all round the face, in folds that follow it."""
    draw, x, y = figure.draw, figure.across(figure.cover), figure.y
    head = ramp(blur(figure.person, 0.025), 0.18, 0.28) * inside(draw(0.9, 1.5) - 0.4 * x**2 - y)
    face = ramp(blur(figure.cover, 0.012), 0.25, 0.45) * inside(y - draw(-0.5, -0.35) - x**2)
    cloth = fabric(draw, torch.hypot(x, 0.75 * y), torch.atan2(x, y) / 4, prints)
    return figure.under(OTHER, cloth, torch.maximum(head, figure.part(HAIR)) * (1 - face))
