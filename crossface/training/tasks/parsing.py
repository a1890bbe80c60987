"""Train the face parser, on colour photos that are dressed and shown as NIR."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.frame import HEAD_SIDE
from crossface.hallucination.guides import BUST_DROP, BUST_SHAPE, BUST_SPAN
from crossface.hallucination.synthesis.parser import Parser
from crossface.training.data.corpus import Corpus
from crossface.training.engine.task import Networks, Outcome, Task
from crossface.training.simulation.fields import Sampler, blur, luma, mean, ramp, sample
from crossface.training.simulation.figures.clothes import dressed, with_cap, with_headscarf
from crossface.training.simulation.figures.figure import OTHER, Figure
from crossface.training.simulation.figures.hair import shaved, with_beard, with_long_hair
from crossface.training.simulation.figures.hands import with_hand
from crossface.training.simulation.heads import Heads
from crossface.training.simulation.scenes import SceneRenderer, cameras
from crossface.training.simulation.spectacles import spectacles
from crossface.training.simulation.views import View, photo_edges
from crossface.training.tasks.backbones import RESNET, hub_tensors

_TIGHT_SHARE = 0.35  # of the draws: crops with no body, whose labels are rougher
_GRAFTED_SHARE = 0.8  # of those: they get another person's
_UNDRESSED_SHARE = 0.08  # of the whole heads: they keep their own, real neckline


@dataclass(frozen=True)
class Batch:
    nir: Tensor
    cover: Tensor
    classes: Tensor  # the shares of other, skin and hair
    weight: Tensor


class ParsingTask(Task):
    kind = "synthesis"

    def __init__(self, corpus: Corpus, held_out: Corpus) -> None:
        self.corpus, self.held_out = corpus, held_out
        self.stage = SceneRenderer(corpus.device, 1000)
        self.networks = {"parser": Parser()}

    def batch(self, count: int, *, held_out: bool = False) -> Batch:
        heads, whole, worn = _drawn(self.held_out if held_out else self.corpus, count)
        draw = Sampler(count, BUST_SHAPE[0], whole.device)
        view = View.of(draw, draw(0.92, 1.08), draw.normal(0, 0.05), draw(0.9, 1.15), 0.03)
        places = view.bent(0.035).places() * BUST_SPAN / 2
        places[:, 1] += BUST_DROP
        places = places + draw(0, 0.012) * draw.clouds(18, 2)  # or each outline would be learnt
        log, parts, cover, seen, sure = sample(_labelled(heads), places).split([1, 3, 1, 1, 1], 1)
        x, y = places.split(1, 1)
        within = ramp(x.abs(), 1.02, 0.96) * ramp(y, -1.02, -0.96)
        bare = Figure(x, y, log, parts * within, cover)
        figure = bare.where(worn, _outfitted, self.stage.background(draw))

        inside = torch.lerp(seen * (within > 0.5) * (y < 1), photo_edges(places, 0.2), worn)
        inside = inside * torch.maximum((y < draw(0.8, 2.4)).float(), 1 - whole)
        nir = _photographed(figure, self.stage.background(draw), whole) * inside
        off = torch.cat([draw.x.expand_as(x), draw.y.expand_as(x)], 1)
        cover = sample(cover, off + draw(0, 0.012) * draw.clouds(6, 2))
        skin_and_hair = figure.parts[:, 1:] * inside
        classes = torch.cat([1 - skin_and_hair.sum(1, True), skin_and_hair], 1)
        near = 1 + blur(1 - classes[:, :1], 0.03)
        low = ramp(y, 0.1, 0.4) * near * (1 + 0.5 * figure.part(OTHER))  # where mistakes are made
        weight = torch.lerp(0.5 * sure, 1 + low, whole) * (0.1 + 0.9 * inside)
        margin = (BUST_SHAPE[0] - BUST_SHAPE[1]) // 2
        return Batch(*(each[..., margin:-margin] for each in (nir, cover, classes, weight)))

    def outcome(self, networks: Networks, batch: Batch) -> Outcome:
        (logits,) = networks["parser"](batch.nir, batch.cover)
        entropy = -(batch.classes * logits.log_softmax(1)).sum(1, keepdim=True)
        return Outcome({"parsing": 3 * (entropy * batch.weight).mean()})

    def pictures(self, networks: Networks, batch: Batch) -> list[Tensor]:
        return [batch.nir, networks["parser"](batch.nir, batch.cover)[0].softmax(1), batch.classes]


def start_parser_from_imagenet(parser: nn.Module) -> None:
    tensors = hub_tensors(RESNET, "", "fine-tune the bundled weights instead")
    grey = tensors["conv1.weight"].sum(1, True)
    tensors["conv1.weight"] = torch.cat([grey, 0.25 * grey], 1)
    parser.load_state_dict(tensors, strict=False)


def _drawn(corpus: Corpus, count: int) -> tuple[Heads, Tensor, Tensor]:
    """Random heads at half size, which of them are whole, and which of those to dress."""
    frontal = 0.06 + corpus.rotation[:, 2, 2] ** 10
    bodies, crops = (F.normalize(frontal * k, 1, 0) for k in (corpus.whole, ~corpus.whole))
    rows = torch.multinomial(torch.lerp(bodies, crops, _TIGHT_SHARE), count, replacement=True)
    heads, whole = corpus[rows].resized(HEAD_SIDE // 2), corpus.whole[rows].view(-1, 1, 1, 1)
    grafted = heads.draw.chance(_GRAFTED_SHARE) * ~whole * corpus.whole.any()
    if (chosen := grafted.flatten() > 0).any():
        heads.layers[chosen] = corpus.completed(heads[chosen]).layers
    worn = grafted + whole * heads.draw.chance(1 - _UNDRESSED_SHARE)
    return heads.mirrored(torch.rand(count, device=corpus.device) < 0.5), grafted + whole, worn


def _outfitted(figure: Figure, prints: Tensor) -> Figure:
    draw, style = figure.draw, figure.draw(0, 1)
    figure = dressed(figure, prints).sometimes(0.06, with_beard)
    figure = figure.where(style < 0.5, with_long_hair).where(style > 0.92, shaved)
    figure = figure.sometimes(0.03, with_headscarf, prints).sometimes(0.05, with_cap, prints)
    raised = draw.chance(0.12)
    for share in (1.0, 0.4):
        figure = figure.where(raised * draw.chance(share), with_hand, prints)
    return figure


def _labelled(heads: Heads) -> Tensor:
    """Log brightness; cloth, skin and hair; cover; what is in the photo; where labels are sure."""
    draw, x, y = heads.draw, heads.x, heads.y
    face = heads.cover * ramp(y, -0.2, -0.1)
    person = torch.maximum(heads.person, face)
    mostly = blur(heads.skin, 0.014) / (blur(person, 0.014) + 0.01)
    hollows = ramp(mostly, 0.38, 0.52) * ramp(y, -0.2, -0.1)  # and rims, of ears and neck
    skin = torch.maximum(
        heads.skin, torch.maximum(face, torch.maximum(hollows, _ears(heads)) * person)
    )
    grey, rest = luma(heads.colour), person - skin
    # Below the jaw, what is not skin is hair where it is nearer the hair's shade than the shirt's.
    apart = [(grey - mean(grey, rest * where)).abs() for where in (y > 0.85, y < 0)]
    hairlike = ramp(blur(rest * (apart[0] > apart[1]), 0.012), 0.3, 0.5)
    throat = (x - mean(x.expand_as(skin), skin * (y > 0.6))).abs() < 0.2
    low = ramp(y, 0.3, 0.45)
    skin = skin + rest * low * throat * (y < 0.75)
    hair = (person - skin) * torch.lerp(torch.ones_like(hairlike), hairlike, low)

    red = heads.colour[:, :1]
    log = (red / (mean(red, heads.cover) + 0.01) + draw(0.05, 0.4)).log()
    log = log - mean(log, heads.cover)
    log = log - draw(0, 0.8) * heads.spread(log, skin, 0.04) * skin  # the lamp is at the camera
    log = log * draw(0.6, 1.3)
    level = mean(log, hair)
    lighter = 0.1 - draw(0, 1) ** 1.5 + (log - level) * draw(0.3, 1)
    log = torch.lerp(
        log, lighter, blur(hair, 0.008) / (blur(person, 0.008) + 0.01) * draw.chance(0.8)
    )
    cloth = person - skin - hair
    log = log + cloth * (draw.normal(0.05, 0.12) - mean(log, cloth))
    lenses, frame = spectacles(heads, 0.25)
    log = torch.lerp(log + lenses * ramp(draw.clouds(16), 0.8, 2), draw(-2, 0.2), frame)
    sure = 1 - blur(rest, 0.01) * ramp(y, 0.1, 0.3)
    return torch.cat([log, cloth, skin, hair, heads.cover, heads.seen, sure], 1)


def _ears(heads: Heads) -> Tensor:
    """They are redder than the cheeks, and so fail the test for skin. Hair is yellower."""
    red, green, blue = blur(heads.colour + 0.04, 0.004).log().split(1, 1)
    features = torch.cat([red, red - green, green - blue], 1)
    light, redness, yellowness = (features - mean(features, heads.bare_skin())).split(1, 1)
    beside = ramp(blur(heads.cover, 0.05), 0.01, 0.03) * ramp((heads.y - 0.02).abs(), 0.3, 0.22)
    pink = ramp(light, -0.95, -0.7) * ramp(redness - yellowness.clamp(min=0), -0.05, 0)
    return ramp(blur(beside * pink, 0.008), 0.35, 0.6)


def _photographed(figure: Figure, scene: Tensor, whole: Tensor) -> Tensor:
    """The figure in a dark or a bright room, under a lamp, through a camera's tone curve."""
    draw, person = figure.draw, figure.person
    wall = torch.lerp(draw(-2.5, -0.3), draw(-0.5, 0.35), draw.chance(0.55))
    clutter = (scene - 0.5) * 3 * draw(0, 1) * draw.chance(0.65) + draw(0, 0.2) * draw.clouds(4)
    across, down = (figure.x - draw.normal(0, 0.35)) / draw(0.5, 0.8), figure.y - draw(-0.3, 0.4)
    rest = (across**4 + (down / draw(0.4, 0.7)) ** 4).clamp(max=2)  # of a chair or a car's seat
    seat = draw(-1.2, 0.3) - draw(0, 0.5) * rest + draw(0, 0.08) * draw.clouds(9) - wall
    clutter = torch.lerp(clutter, seat, ramp(rest, 1.1, 0.95) * draw.chance(0.2))
    shifted = (axis + draw.normal(0, 0.04) for axis in (draw.x, draw.y))
    shift = torch.cat(torch.broadcast_tensors(*shifted), 1)
    shadow = sample(blur(person, draw(0.003, 0.02)), shift) * draw(0, 0.7) * draw.chance(0.4)
    rim = 0.9 * draw(0, 1) ** 2 * (blur(person, draw(0.005, 0.03)) - 1)
    falloff = 0.9 * draw(0, 1) ** 3 * (figure.x**2 + figure.y**2).clamp(max=1.5)
    log = torch.lerp(wall + clutter - shadow, figure.log + rim - falloff, person)
    log = torch.lerp(figure.log, log, whole) + draw(0, 0.1) * draw.clouds(5)
    log = log + draw(0, 1) * draw.chance(0.4) * (log - blur(log, 0.008))  # cameras sharpen
    image = draw(0.3, 0.8) * (log * draw.normal(-0.15, 0.3).exp()).exp()
    return cameras.sensor(image, 0.7, 0.012)
