"""Train the texture-prior generator, on simulated NIR or on real NIR that stage 1 has aligned."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.frame import HEAD_SIDE
from crossface.faces.topology import CHEEKS, IRISES
from crossface.hallucination.generator import PATCH, Generator
from crossface.hallucination.guides import FACE_SIDE
from crossface.training.data.corpus import Corpus
from crossface.training.engine.options import Options
from crossface.training.engine.task import Networks, Outcome, Task
from crossface.training.simulation.eyes import blinking
from crossface.training.simulation.fields import Sampler, blur, luma, mean, ramp, sample
from crossface.training.simulation.heads import Heads
from crossface.training.simulation.nir import surface_and_light
from crossface.training.simulation.scenes import cameras
from crossface.training.simulation.spectacles import spectacles
from crossface.training.simulation.views import View, photo_edges
from crossface.training.tasks.losses import structural_dissimilarity
from crossface.training.tasks.parsing import ParsingTask
from crossface.training.tasks.pictures import PictureTask

_SIMULATED_SIDE = FACE_SIDE + 16  # with room for the view to move
_BLINKING, _SPECTACLED = 0.06, 0.2  # shares of the faces
_STRUCTURE, _WINDOWS = 0.1, (2, 5)  # the structural loss: its weight, and its widths in pixels


@dataclass(frozen=True)
class Batch:
    """The middles of head crops."""

    nir: Tensor
    guide: Tensor
    irises: Tensor
    patch: Tensor
    colour: Tensor
    matte: Tensor  # head, hair and neck: the colour of clothes cannot be guessed
    weight: Tensor
    observed: Tensor  # 0 where stage 1 invented the NIR


class SynthesisTask(PictureTask):
    kind = "synthesis"

    def __init__(
        self, corpus: Corpus, held_out: Corpus, identity: nn.Module, options: Options
    ) -> None:
        super().__init__(corpus, held_out, identity, options)
        self.networks = {"generator": Generator(options.texture_prior)}
        chunks = (corpus[i : i + 64].middle(FACE_SIDE) for i in range(0, len(corpus), 64))
        corpus.weights = corpus.weights.sqrt() * torch.cat([_quality(c) for c in chunks])

    def batch(self, count: int, *, held_out: bool = False) -> Batch:
        corpus = self.held_out if held_out else self.corpus
        heads = corpus.draw(count).middle(_SIMULATED_SIDE)
        draw = heads.draw
        if corpus.paired:
            nir, observed = heads.nir, heads.observed
        else:
            surface, light = surface_and_light(heads, (0.3, 1.0))
            colour, surface = blinking(heads, surface, _BLINKING)
            nir = cameras.nir_scene(surface * light, heads.person, self.stage.background(draw))
            heads, nir = _in_spectacles(_relit(heads.coloured(colour), light), nir)
            observed = torch.ones_like(nir)
        matte = torch.lerp(heads.person, heads.skin, ramp(heads.y, 0.35, 0.7))
        eyes, mouth, lips, brows = heads.parts("eyes", "mouth", "lips", "brows")
        features = heads.blur(30 * eyes + 12 * mouth, 0.01) + 2 * (lips + brows)
        weight = 0.3 + 0.5 * heads.seen + 3 * heads.cover + 1.3 * features

        shown = replace(draw, side=FACE_SIDE)
        zoom = draw(0.95, 1.07) * _SIMULATED_SIDE / FACE_SIDE
        view = View.of(shown, zoom, draw.normal(0, 0.04), draw(0.95, 1.05), 0.04).bent(0.025)
        places = view.places()
        nir, colour = sample(torch.cat([nir, heads.colour], 1), places, mode="bicubic").split(
            [1, 3], 1
        )
        matte, weight, observed = sample(torch.cat([matte, weight, observed], 1), places).split(
            1, 1
        )
        if not corpus.paired:
            nir = cameras.sensor(nir, 1.6, 0.05 * mean(nir, matte).sqrt())
        inside = photo_edges(places * heads.reach, 0.25)
        # The geometry found at run time is a little off, so the guides are too.
        half = replace(draw, side=FACE_SIDE // 2)
        off = (
            F.avg_pool2d(places, 2)
            + half(0.003, 0.012) * half.clouds(14, 2) * 0.6
            + half(0, 0.01) * half.clouds(4, 2)
        )
        person = sample(heads.person, off + half(0, 0.03) * half.clouds(5, 2))
        guide = [sample(heads.uv_map, off, mode="nearest"), blur(person, half(0.006, 0.024))]
        irises = view.shown(heads.mesh[:, IRISES] / heads.reach)[..., :2] * FACE_SIDE / HEAD_SIDE
        return Batch(
            nir.clamp(0, 1) * inside,
            torch.cat(guide, 1),
            irises + 0.006 * torch.randn_like(irises),
            _cheeks(heads),
            colour.clamp(0, 1),
            matte * inside,
            weight * inside * observed,
            observed,
        )

    def _pair(self, networks: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        (colour,) = networks["generator"](batch.nir, batch.guide, batch.irises, batch.patch)
        real = torch.lerp(batch.nir, batch.colour, batch.matte)
        return torch.lerp(batch.nir, colour, batch.matte), real

    def outcome(self, networks: Networks, batch: Batch) -> Outcome:
        fake, real = self._pair(networks, batch)
        fake = torch.lerp(real, fake, batch.observed)
        losses = {}
        if not self.corpus.paired:  # stage 1's pairs do not line up finely enough for it
            unlike = sum(structural_dissimilarity(luma(fake), luma(real), w) for w in _WINDOWS)
            losses["structure"] = _STRUCTURE * (batch.weight * unlike).mean()
        margin = [(HEAD_SIDE - FACE_SIDE) // 2] * 4  # the other losses expect whole head crops
        outcome = self.compare(*(F.pad(each, margin) for each in (fake, real, batch.weight)))
        return replace(outcome, losses=outcome.losses | losses)

    def pictures(self, networks: Networks, batch: Batch) -> list[Tensor]:
        return [batch.nir, *self._pair(networks, batch)]


def synthesis_task(corpus: Corpus, held_out: Corpus, identity: nn.Module, options: Options) -> Task:
    """The generator's task, or with `options.only` the parser's."""
    if options.only == "parser":
        return ParsingTask(corpus, held_out)
    return SynthesisTask(corpus, held_out, identity, options)


def _cheeks(heads: Heads) -> Tensor:
    """The mean of the cheek patches that face the camera."""
    draw = Sampler(len(heads.layers), PATCH, heads.layers.device)
    patches = []
    for points in CHEEKS:
        x, y, _ = heads.point(*points)
        places = torch.broadcast_tensors(x + 0.065 * draw.x, y + 0.065 * draw.y)
        patches.append(sample(heads.colour, torch.cat(places, 1) / heads.reach))
    turn = heads.rotation[:, 2, 0].view(-1, 1, 1, 1)
    return torch.lerp(patches[0], patches[1], 0.5 - 0.5 * turn.sign() * (turn.abs() > 0.3))


def _relit(heads: Heads, light: Tensor) -> Heads:
    """The NIR image's light, with an exposure and white balance for the cheek patch to explain.

    A generator that must also undo the light draws every face's shading towards the average's.
    """
    draw = heads.draw
    gain = (draw.normal(0, 0.08) + torch.cat([draw.normal(0, 0.025) for _ in range(3)], 1)).exp()
    return heads.coloured((heads.colour * gain * light / mean(light, heads.cover)).clamp(max=1))


def _in_spectacles(heads: Heads, nir: Tensor) -> tuple[Heads, Tensor]:
    """Frames in both pictures, and in the NIR alone the lamp's glare on their lenses."""
    draw, (lenses, frame) = heads.draw, spectacles(heads, _SPECTACLED)
    glare, shift_x, shift_y = torch.zeros_like(nir), draw.normal(0, 0.05), draw.normal(0, 0.035)
    for iris in IRISES:
        x, y, _ = heads.point(iris)
        across = (heads.x - x - shift_x + draw.normal(0, 0.025)) / draw(0.015, 0.06)
        down = (heads.y - y - shift_y + draw.normal(0, 0.01)) / draw(0.012, 0.04)
        glare += draw(0.3, 2) * torch.exp(-(across**2 + down**2) * (0.5 * draw.clouds(40)).exp())
    level, shade = mean(nir, heads.cover), draw(0.2, 1.1)
    colour = torch.lerp(heads.colour, shade * mean(luma(heads.colour), heads.cover), frame)
    nir = torch.lerp(nir, shade * level, frame) + glare * lenses * level
    return heads.coloured(colour), nir


def _quality(heads: Heads) -> Tensor:
    """How good a portrait each is: sharp, well and evenly lit, of natural colour, and frontal."""
    bare, grey = heads.bare_skin(), luma(heads.colour)
    skin, level = mean(heads.colour, bare) + 0.02, mean(grey, bare) + 0.02
    fine, coarse = (mean((grey - heads.blur(grey, s)).abs(), heads.cover) for s in (0.003, 0.012))
    uneven = mean((heads.blur(grey, 0.02) - level).abs(), bare) / level
    red, green, blue = skin.log().split(1, 1)
    natural = ramp(red - green, 0.03, 0.12) * ramp(red - green, 0.7, 0.5)
    natural *= ramp(green - blue, -0.12, 0.0) * ramp(green - blue, 0.55, 0.35)
    sharp = ramp(fine / (coarse + 1e-4), 0.14, 0.26)
    # Most dark cheeks in snapshots are underexposed ones. The whites of the eyes tell which.
    (eyes,) = heads.parts("eyes")
    whites = (grey * (eyes > 0.6)).flatten(1).topk(12).values.mean(1)
    good = (natural * sharp * ramp(uneven, 0.32, 0.14)).flatten() * ramp(whites, 0.25, 0.48)
    return (0.03 + good) * (0.1 + 0.9 * heads.rotation[:, 2, 2] ** 4)
