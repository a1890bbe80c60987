"""Spectacles, drawn in a plane in front of the eyes."""

import torch
from torch import Tensor

from crossface.training.simulation.fields import distance, ramp
from crossface.training.simulation.heads import Heads


def spectacles(heads: Heads, share: float) -> tuple[Tensor, Tensor]:
    """Masks of the lenses and of the frame, empty for all but a `share` of the heads."""
    draw, x, y = heads.draw, heads.x, heads.y
    (xx, xy, xz), (yx, yy, yz), (zx, _, _) = heads.rotation[..., None, None, None].movedim(0, 2)
    xx = xx.clamp(min=0.15)  # in profile a lens is still a curved sliver
    eye_x, eye_y, _ = heads.point(33, 133, 362, 263)
    ahead, lower = draw(0.08, 0.17), draw.normal(0.015, 0.02)
    centre_x, centre_y = eye_x - ahead * xz + lower * xy, eye_y - ahead * yz + lower * yy
    dx, dy = x - centre_x, y - centre_y
    determinant = (xx * yy - xy * yx).clamp(min=0.1)
    across, down = (dx * yy - dy * xy) / determinant, (dy * xx - dx * yx) / determinant

    width, height, power = draw(0.135, 0.185), draw(0.07, 0.15), draw(2, 4.5)
    apart = width + draw(0.025, 0.055)
    out = across.abs() - apart
    taper = 1 - draw(0, 0.25) * ramp(down / height, -1, 1)
    radius = ((out / (width * taper)).abs() ** power + (down / height).abs() ** power) ** (
        1 / power
    )
    pixel, thick = 2 * heads.reach / draw.side, draw(0.003, 0.02)
    beyond = (radius - 1) * height
    lenses = ramp(beyond, pixel, 0)
    frame = ramp(beyond.abs() - thick / 2, pixel, 0)
    hinge = -height * draw(0.1, 0.7)
    bar = ramp((down - hinge).abs() - thick / 2, pixel, 0)
    frame = torch.maximum(frame, bar * (1 - lenses) * (out < width))
    for sign, ear in ((-1, 127), (1, 356)):
        x0 = centre_x + sign * (apart + width) * xx + hinge * xy
        y0 = centre_y + sign * (apart + width) * yx + hinge * yy
        x1, y1, _ = heads.point(ear)
        behind_ear = torch.lerp(x0, x1, 1.2), torch.lerp(y0, y1, 1.2)
        arm = ramp(distance(x, y, (x0, y0), behind_ear) - thick / 2, pixel, 0)
        frame = torch.maximum(frame, arm * (sign * zx < 0.15))
    worn = draw.chance(share)
    return lenses * worn, frame * worn
