"""What a near-infrared camera sees of a head. Bare skin comes out near 0.6, whatever its colour."""

from functools import partial

import torch
from torch import Tensor

from crossface.training.simulation.eyes import eyeballs, opening
from crossface.training.simulation.fields import mean, ramp
from crossface.training.simulation.heads import Heads

SKIN = 0.6
_PARTS = (
    *("eyes", "orbits", "canthi", "lashes", "brows", "nose", "nose_wings"),
    *("lips", "mouth", "moustache", "beard"),
)
Parts = dict[str, Tensor]


def near_infrared(heads: Heads, strength: tuple[float, float] = (0.0, 1.0)) -> Tensor:
    """Each head's brightness. `strength` is the range of how far pigments fade, up to 1."""
    surface, light = surface_and_light(heads, strength)
    return surface * light


def surface_and_light(
    heads: Heads, strength: tuple[float, float] = (0.0, 1.0)
) -> tuple[Tensor, Tensor]:
    """The two factors of `near_infrared`: the head in the photograph's light, and the new light."""
    draw, blur, bare = heads.draw, heads.blur, heads.bare_skin()
    fade = draw(*strength)
    # All that follows is in logarithms, against the person's own skin: complexion drops out.
    colour = heads.colour / (mean(heads.colour, bare) + 0.01)
    red, green, _ = (colour + draw(0.08, 0.25)).log().split(1, 1)
    # Blood and melanin absorb less at each step from green to red to infrared.
    log = torch.lerp(green, red, draw(0.6, 1)) + _some(fade, 0, 0.6) * blur(red - green, 0.005)
    log = log - mean(log, bare)

    parts = dict(zip(_PARTS, heads.parts(*_PARTS), strict=True))
    parts["wide_brows"] = (1.6 * blur(parts["brows"], 0.01)).clamp(max=1)
    features = parts["eyes"] + parts["brows"] + parts["lips"] + parts["mouth"]
    plain = heads.skin * (1 - features.clamp(max=1))
    light = heads.spread(log, plain, draw(0.025, 0.07))
    detail = log - light
    flesh = _with_eyes(heads, parts, _flesh(heads, parts, detail, plain, fade), detail, fade)

    rest = (heads.person - heads.skin).clamp(min=0) * (1 - blur(heads.cover, 0.01))
    low = ramp(heads.y, 0.45, 0.8)
    hair_level = mean(log, rest * (1 - low))
    lighter = torch.lerp(hair_level, draw(-0.9, -0.1), _some(fade, 0.2, 0.9).clamp(max=1))
    hair = lighter + (log - hair_level) * _some(fade, 0.9, 0.4)
    cloth = draw(-0.8, 0.3) + (log - mean(log, rest * low)) * draw(0.2, 0.7)
    skin = torch.lerp(flesh, detail * _some(fade, 1.2, 0.75), 1 - blur(heads.cover, 0.015))
    other = ramp(blur(rest, 0.005) / (blur(heads.person, 0.005) + 0.01), 0.1, 0.9)
    light = light * (1 - 0.5 * other)
    log = torch.lerp(skin, torch.lerp(hair, cloth, low), other) + light
    # No room light reaches the sides of the face, as it does in any photo.
    log = log - 0.6 * draw(0, 1) ** 1.5 * (heads.x**2 + (heads.y - draw(0, 0.25)) ** 2).clamp(
        max=0.5
    )
    return SKIN * log.exp(), (light * draw(-0.3, 0.3) + _lighting(heads)).exp()


def _some(fade: Tensor, none: float, most: float) -> Tensor:
    """A setting that follows `fade` loosely."""
    return none + (most - none) * fade * torch.empty_like(fade).uniform_(0.55, 1.15)


def _flesh(heads: Heads, parts: Parts, detail: Tensor, plain: Tensor, fade: Tensor) -> Tensor:
    """The detail of skin, brows, beard and mouth."""
    draw, blur, some = heads.draw, heads.blur, partial(_some, fade)
    mouth, nose = parts["mouth"], parts["nose"]
    lips = (parts["lips"] - mouth).clamp(min=0)
    waxy = torch.lerp(detail, blur(detail, draw(0.003, 0.008)), some(0, 0.25))
    flesh = waxy * some(1.15, 0.7)
    flesh = flesh - some(0, 0.5) * (flesh - 0.04).clamp(min=0)  # the sheen is lost in the glow
    # Light that spreads under the skin fills its shade, and deep shade the most.
    shade = heads.spread(flesh, plain, 0.008).clamp(-0.3, 0.3)
    flesh = flesh + plain * (some(0, 1.2) * shade**2 - some(0, 0.3) * shade * (1 - nose))
    # Much of it passes right through the nose, which darkens, and lights the nostrils.
    flesh = flesh - nose * (draw(0, 0.8) * shade.clamp(min=0) + draw(-0.02, 0.06)) * fade
    flesh = flesh - parts["nose_wings"] * some(0, 0.4) * flesh.clamp(max=0)
    flesh = flesh - draw(-0.01, 0.08) * blur(parts["moustache"], 0.008)  # roots show
    flesh = flesh - lips * draw(0, 0.8) * (heads.spread(flesh, lips, 0.01) - mean(flesh, lips))
    whiskers = (parts["moustache"] + parts["beard"]) * draw(0, 1) * (1 - lips)
    hairy = (parts["wide_brows"] + whiskers).clamp(max=1)
    # Hair does not scatter light as skin does, so most brows and beards keep their contrast.
    kept = torch.lerp(draw(0.85, 1.15), some(1, 0.4), draw.chance(0.15))
    flesh = torch.lerp(flesh, detail * kept, hairy * ramp(detail, 0.03, -0.08))
    pale = draw.normal(-0.01, 0.04) - mean(flesh, lips)
    flesh = flesh + blur(lips, 0.003) * pale * some(0.4, 1.1)
    flesh = torch.lerp(flesh, detail * some(1.1, 0.7), mouth)
    return flesh - mouth * draw(0, 0.8) * flesh.clamp(min=-0.1).add(0.1) * fade  # teeth are dull


def _with_eyes(heads: Heads, parts: Parts, flesh: Tensor, detail: Tensor, fade: Tensor) -> Tensor:
    """Dark eyes in bright sockets: the lids' pigment vanishes, and the lamp shines straight in."""
    draw, blur = heads.draw, heads.blur
    eyes, orbits = (
        opening(heads, parts["eyes"], detail),
        parts["orbits"] * (1 - parts["wide_brows"]),
    )
    flesh = flesh - orbits * _some(fade, 0, 0.5) * flesh.clamp(max=0)
    flesh = torch.lerp(flesh, blur(flesh, 0.005), orbits * _some(fade, 0, 0.6))
    bright = draw(-0.04, 0.09) * blur(orbits, 0.008) + draw(-0.03, 0.06) * parts["canthi"]
    flesh = (flesh + fade * bright) * (1 - ramp(blur(eyes, 0.007), 0.02, 0.22) * draw(0, 0.5))
    # The eyeball also absorbs light that enters the thin lids around it.
    flesh = flesh - 0.5 * draw(0, 1) ** 2 * blur(eyes.roll(-1, 2), draw(0.006, 0.014))
    flesh = torch.lerp(flesh, eyeballs(heads, eyes, detail), blur(eyes, draw(0.0015, 0.005)))
    return flesh - draw(0, 0.2) * parts["lashes"]


def _lighting(heads: Heads) -> Tensor:
    """A lamp near the camera, above or below it, that falls off fast; or daylight from one side."""
    draw, x, y = heads.draw, heads.x, heads.y
    _, down, facing = heads.normals().split(1, 1)
    lamp = draw.chance(0.8) * (0.7 * draw(0, 1) ** 1.5 * (facing - 0.8) + draw(-0.12, 0.18) * down)
    rim = draw(0, 0.8) * (heads.blur(heads.person, draw(0.01, 0.05)) - 1)
    falloff = -1.6 * draw(0, 1) ** 2 * ((x - draw(-0.1, 0.1)) ** 2 + (y - draw(-0.2, 0.3)) ** 2)
    side = draw.chance(0.3) * (draw.normal(0, 0.5) * x + draw.normal(0, 0.25) * y)
    return lamp + rim + falloff.clamp(min=-0.9) + side + draw(0, 0.05) * draw.clouds(6)
