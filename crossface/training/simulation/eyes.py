"""Eyes as a near-infrared camera sees them, and eyes that are shut."""

import torch
from torch import Tensor

from crossface.faces.topology import IRISES
from crossface.training.simulation.fields import mean, ramp
from crossface.training.simulation.heads import Heads


def opening(heads: Heads, eyes: Tensor, detail: Tensor) -> Tensor:
    """The mesh's `eyes`, moved onto what is pale or dark in the photo: whites, iris and lashes.

    Drawn from the mesh alone, an eye would not tell a network where its true outline is.
    """
    red, green, _ = (heads.colour + 0.04).log().split(1, 1)
    redness, near = heads.blur(red - green, 0.002), heads.blur(eyes, 0.007)
    around = ramp(near, 0, 0.05) * ramp(near, 0.3, 0.1)
    pale = ramp(redness / mean(redness, around).clamp(min=0.08), 0.85, 0.5)
    dark = ramp(detail - mean(detail, around), -0.15, -0.6)
    return ramp(near + 0.35 * torch.maximum(pale, dark) * ramp(near, 0.08, 0.3), 0.35, 0.65)


def eyeballs(heads: Heads, eyes: Tensor, detail: Tensor) -> Tensor:
    """In logarithms: a white darker than skin, an iris hardly darker still, a pupil and a glint.

    Water absorbs near infrared, and melanin hardly does: the eye loses most of its contrast.
    """
    draw = heads.draw
    centres = (heads.point(centre) for centre in IRISES)
    reach = torch.minimum(*(torch.hypot(heads.x - x, heads.y - y) for x, y, _ in centres))
    pixel, radius = 2 * heads.reach / draw.side, draw(0.034, 0.044)
    iris = ramp(reach, radius + 2 * pixel, radius - pixel)
    white = draw(-0.85, -0.1)
    eye = white + iris * (0.06 - 0.36 * draw(0, 1) ** 2)
    eye = eye + 0.25 * draw(0, 1) ** 2 * (detail - mean(detail, eyes))
    # It is darkest under the upper lashes, and fades into the lower lid.
    down = heads.y - heads.spread(heads.y.expand_as(eyes), eyes, 0.03)
    eye = eye * (1 - draw(0, 14) * down).clamp(0.3, 1.4) + draw(0, 0.05) * draw.clouds(70)
    size, edge = radius * draw(0.3, 0.78), pixel * draw(0.5, 1.5)
    pupil = torch.lerp(white - 0.05 - draw(0, 1) ** 2, draw(-0.4, 0.6), draw.chance(0.45))
    eye = torch.lerp(eye, pupil, ramp(reach, size + edge, size - edge) * draw.chance(0.7))
    glint = torch.exp(-((reach / draw(0.004, 0.011)) ** 2)) * draw.chance(0.7)
    return torch.lerp(eye, draw(-0.2, 0.7), glint)


def blinking(heads: Heads, nir: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """The colour and the NIR, with lids drawn over a `share` of the pairs of eyes.

    The photos hold next to no shut eyes, and a mesh leaves them ajar.
    """
    draw, pictures = heads.draw, torch.cat([heads.colour, nir], 1)
    eyes, brows = heads.parts("eyes", "brows")
    near = heads.blur(eyes, 0.011)
    lid = ramp(near, 0.04, 0.16)
    skin = heads.spread(pictures, ramp(near, 0.002, 0.03) * (1 - lid) * (1 - brows), 0.02)
    skin = skin * (1 + draw(0, 0.25) * near + draw(0, 0.02) * draw.clouds(50))
    line = heads.blur((eyes - eyes.roll(-2, 2)).clamp(min=0), draw(0.002, 0.005))
    depth = draw(0.3, 1)
    line = line * torch.cat([(0.6 + depth).expand(-1, 3, -1, -1), depth * draw(0.15, 1.2)], 1)
    pictures = torch.lerp(pictures, skin * (-line).exp(), lid * draw.chance(share))
    return pictures[:, :3], pictures[:, 3:]
