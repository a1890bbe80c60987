"""What a near-infrared camera sees of a head. Bare skin comes out near 0.6, whatever its colour."""

import torch
from torch import Tensor

from crossface.faces.topology import IRISES
from crossface.training.simulation.fields import blur, mean, ramp, spread
from crossface.training.simulation.heads import Heads

SKIN = 0.6


def near_infrared(heads: Heads, strength: tuple[float, float] = (0.0, 1.0)) -> Tensor:
    """Each head's brightness. `strength` is the range of how far pigments fade, up to 1."""
    surface, light = surface_and_light(heads, strength)
    return surface * light


def surface_and_light(
    heads: Heads, strength: tuple[float, float] = (0.0, 1.0)
) -> tuple[Tensor, Tensor]:
    """The two factors of `near_infrared`: the head in the photograph's light, and the new light."""
    dice = heads.dice
    fade = dice(*strength)

    def some(none: float, most: float) -> Tensor:
        """A setting that follows `fade` loosely."""
        return none + (most - none) * fade * dice(0.55, 1.15)

    eyes, brows, lips, mouth, moustache, beard, lashes = heads.parts(
        "eyes", "brows", "lips", "mouth", "moustache", "beard", "lashes"
    )
    lips = (lips - mouth).clamp(min=0)
    bare = heads.bare_skin()
    # All that follows is in logarithms, against the person's own skin: complexion drops out.
    colour = heads.colour / (mean(heads.colour, bare) + 0.01)
    red, green, _ = (colour + dice(0.08, 0.25)).log().split(1, 1)
    # Blood and melanin absorb less at each step from green to red to infrared.
    log = torch.lerp(green, red, dice(0.6, 1)) + some(0, 0.6) * blur(red - green, 0.005)
    log = log - mean(log, bare)

    plain = heads.skin * (1 - (eyes + brows + lips + mouth).clamp(max=1))
    light = spread(log, plain, dice(0.025, 0.07))
    detail = log - light
    waxy = torch.lerp(detail, blur(detail, dice(0.003, 0.008)), some(0, 0.75))
    flesh = waxy * some(1.35, 0.75)
    hairy = (1.6 * blur(brows, 0.01) + (moustache + beard) * dice(0, 1) * (1 - lips)).clamp(max=1)
    # Hair does not scatter light as skin does, so most brows and beards keep their contrast.
    kept = torch.lerp(dice(0.85, 1.3), some(1, 0.3), dice.chance(0.2))
    flesh = torch.lerp(flesh, detail * kept, hairy * ramp(detail, 0.03, -0.08))
    flesh = flesh + blur(lips, 0.003) * (dice.normal(0.015, 0.035) - mean(flesh, lips)) * some(
        0.4, 1.1
    )
    flesh = torch.lerp(flesh, detail * some(1.1, 0.7), (lashes + mouth).clamp(max=1))
    flesh = flesh - mouth * dice(0, 0.8) * flesh.clamp(min=-0.1).add(0.1) * fade  # teeth are dull
    # However much of the skin's detail survives, an iris never keeps its colour.
    eye = _eyes(heads, detail, eyes, torch.maximum(fade, dice(0.6, 1)))
    flesh = torch.lerp(flesh, eye, blur(eyes, 0.002))

    rest = (heads.person - heads.skin).clamp(min=0) * (1 - blur(heads.cover, 0.01))
    low = ramp(dice.y, 0.45, 0.8)
    hair_level = mean(log, rest * (1 - low))
    lighter = torch.lerp(hair_level, dice(-0.9, -0.1), some(0.2, 0.9).clamp(max=1))
    hair = lighter + (log - hair_level) * some(0.9, 0.4)
    cloth = dice(-0.8, 0.3) + (log - mean(log, rest * low)) * dice(0.2, 0.7)
    skin = torch.lerp(flesh, detail * some(1.2, 0.75), 1 - blur(heads.cover, 0.015))
    other = ramp(blur(rest, 0.005) / (blur(heads.person, 0.005) + 0.01), 0.1, 0.9)
    light = light * (1 - 0.5 * other)
    log = torch.lerp(skin, torch.lerp(hair, cloth, low), other) + light
    return SKIN * log.exp(), (light * dice(-0.3, 0.3) + _lighting(heads)).exp()


def _eyes(heads: Heads, detail: Tensor, eyes: Tensor, fade: Tensor) -> Tensor:
    """A dull white, a light iris, a dark or glowing pupil, and the lamp's glint."""
    dice = heads.dice
    reaches = []
    for centre in IRISES:
        x, y, _ = heads.point(centre)
        reaches.append(torch.hypot(dice.x - x, dice.y - y))
    reach, pixel = torch.minimum(*reaches), 2 / dice.side
    radius = dice(0.033, 0.04)
    iris = ramp(reach, radius + pixel, radius - pixel)
    white_level, iris_level = mean(detail, eyes * (1 - iris)), mean(detail, eyes * iris)
    target = dice(-0.4, -0.03)
    white = torch.lerp(white_level, target, fade.sqrt()) + (detail - white_level) * (
        1 - 0.65 * fade
    )
    ring = torch.lerp(iris_level, target + dice(-0.35, 0.08), fade.sqrt())
    ring = ring + (detail - iris_level) * (1 - 0.85 * fade)
    eye = torch.lerp(white, ring, iris)
    size, edge = radius * dice(0.3, 0.72), pixel * dice(0.5, 1.2)
    pupil = torch.lerp(dice(-1.4, -0.5), dice(-0.4, 0.6), dice.chance(0.45))
    eye = torch.lerp(eye, pupil, ramp(reach, size + edge, size - edge) * dice.chance(0.85))
    glint = torch.exp(-((reach / dice(0.005, 0.012)) ** 2)) * dice.chance(0.7)
    return torch.lerp(eye, dice(0.1, 0.9), glint)


def _lighting(heads: Heads) -> Tensor:
    """A lamp at the camera that falls off fast, or daylight from one side."""
    dice = heads.dice
    facing = blur(heads.facing, 0.005) / (blur(heads.cover, 0.005) + 1e-3)
    inside = ramp(blur(heads.cover, 0.015), 0.4, 0.95)
    facing = torch.lerp(spread(heads.facing, heads.cover, 0.03) * 0.85, facing, inside)
    lamp = dice(0, 0.9) * dice.chance(0.8) * (facing - 0.8)
    rim = dice(0, 0.8) * (blur(heads.person, dice(0.01, 0.05)) - 1)
    falloff = -dice(0, 0.5) * ((dice.x - dice(-0.2, 0.2)) ** 2 + (dice.y - dice(-0.3, 0.3)) ** 2)
    side = dice.chance(0.3) * (dice.normal(0, 0.5) * dice.x + dice.normal(0, 0.25) * dice.y)
    return lamp + rim + falloff + side + dice(0, 0.05) * dice.clouds(6)
