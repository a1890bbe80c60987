"""A hand raised to the face, with its forearm."""

from functools import partial

import torch
from torch import Tensor

from crossface.training.simulation.fields import Point, blur, distance, ramp
from crossface.training.simulation.figures.fabrics import fabric
from crossface.training.simulation.figures.figure import OTHER, SKIN, Figure, inside

_FINGERS = ((-0.115, 0.36), (-0.04, 0.42), (0.04, 0.39), (0.115, 0.3))  # offset and length


def with_hand(figure: Figure, prints: Tensor) -> Figure:
    """On a cheek, over the mouth or under the chin: open or closed, flat or edge on."""
    draw, away = figure.draw, partial(distance, figure.x, figure.y)
    palm = draw(-0.55, 0.55), draw(0.25, 0.8)
    angle = draw.normal(0, 0.5) + 0.3 * palm[0]
    size, breadth, bend = draw(0.95, 1.25), draw(0.5, 1), draw(0.35, 1.5).clamp(max=1)
    breadth = breadth * draw(-1, 1).sign()  # the left hand or the right

    def at(side: Tensor | float, up: Tensor | float) -> Point:
        side, up = size * breadth * side, size * up
        right, down = side * angle.cos() + up * angle.sin(), side * angle.sin() - up * angle.cos()
        return palm[0] + right, palm[1] + down

    wrist = at(0, -0.25)
    elbow = wrist[0] + 1.2 * palm[0] + draw.normal(0, 0.4), wrist[1] + 1.5
    forearm = size * 0.125 - away(wrist, elbow)
    back = size * (0.07 + 0.1 * breadth.abs()) - away(at(0, -0.12), at(0, 0.08))
    thumb = size * 0.05 - away(at(-0.1, -0.1), at(-draw(0.18, 0.4), draw(0.05, 0.2)))
    depth, spread = torch.stack([forearm, back, thumb]).amax(0), draw(0.8, 1.8)
    gaps = torch.zeros_like(depth)
    for side, length in _FINGERS:
        tip = at(side * spread + draw.normal(0, 0.015), 0.2 + length * bend)
        finger = size * 0.043 - away(at(side, 0.12), tip)
        gaps = torch.maximum(gaps, ramp(finger.abs(), 0.02, 0) * ramp(back, 0.02, -0.03))
        depth = torch.maximum(depth, finger)
    hand = inside(depth)
    log = draw.normal(0.03, 0.12) + draw(0.01, 0.05) * draw.clouds(18) - draw(0.05, 0.35) * gaps
    figure = figure.under(SKIN, log + draw(0, 0.5) * (blur(hand, 0.015) - 1), hand)

    along = torch.hypot(figure.x - wrist[0], figure.y - wrist[1])
    sleeve = inside(forearm + draw(0.01, 0.06) + 0.06 * along) * inside(figure.y - wrist[1])
    sleeve = sleeve * inside(along - draw(0.15, 0.45)) * draw.chance(0.8)
    return figure.under(OTHER, fabric(draw, figure.x, figure.y, prints), sleeve)
