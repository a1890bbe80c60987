"""Train the detector and the mesh network together, on the same simulated heads."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.detector import UNIT_SIZE
from crossface.faces.frame import HEAD_SPAN, MESH_SIDE, MESH_SPAN
from crossface.faces.topology import CORNERS, IBUG, OVAL, SHAPE
from crossface.training.data.corpus import Corpus
from crossface.training.engine.task import Networks, Outcome
from crossface.training.simulation.fields import Sampler, sample
from crossface.training.simulation.scenes import MIX, SceneRenderer
from crossface.training.simulation.views import View, pixel_aspect
from crossface.training.tasks.backbones import RESNET, hub_tensors
from crossface.training.tasks.detector import TILE, Tiles, detection_losses, labelled_tiles
from crossface.training.tasks.points import PointTask, dotted, laplace_nll

CORPUS_SIDE = round(MESH_SIDE * HEAD_SPAN / MESH_SPAN)


@dataclass(frozen=True)
class Batch:
    crops: Tensor
    mesh: Tensor  # in crop sides from the centre
    person: Tensor
    trust: Tensor
    present: Tensor
    tiles: Tiles


class MeshTask(PointTask):
    spectra, repeats = MIX, 2

    def __init__(
        self, corpus: Corpus, held_out: Corpus, renderer: SceneRenderer, *, simulate: bool
    ) -> None:
        super().__init__(corpus, held_out, renderer, simulate=simulate)
        weights = torch.ones(len(SHAPE))
        weights[IBUG], weights[OVAL], weights[CORNERS] = 3, 1, 10
        self.point_weights = (weights / weights.mean()).to(corpus.device)

    def batch(self, count: int, *, held_out: bool = False) -> Batch:
        subjects, meshes = self.draw_heads(count, held_out=held_out)
        draw = Sampler(len(subjects.layers), MESH_SIDE, self.corpus.device)
        loose = 1 + 1.5 * draw.chance(0.15)  # a poor first crop, or a user's box
        zoom = HEAD_SPAN / MESH_SPAN * (draw.normal(0, 0.075) * loose).exp()
        view = View.of(draw, zoom, draw.normal(0, 0.11) * loose, pixel_aspect(draw), 0.1).bent(0.02)
        # Ears, hair and collars are the likeliest false faces, so some crops look right past it.
        astray, angle = draw.chance(0.04), draw(0, 2 * math.pi)
        closer, away = (1 + astray * draw(0, 2)).view(-1, 1), astray * draw(0.9, 1.3)
        away = (away * torch.cat([angle.cos(), angle.sin()], 1)).flatten(1)
        view = View(
            draw,
            view.linear * closer[..., None],
            (view.centre + away) * closer,
            view.zoom * closer[:, 0],
            view.bend,
        )
        present = draw.chance(0.98)
        crops, person, trust = self.renderer.render(subjects, view, present, softest=2.5)
        present = present * (1 - astray)
        person, trust = F.avg_pool2d(person, 2), F.avg_pool2d(trust, 2)
        mesh = view.shown(meshes) / 2
        tiles = labelled_tiles(self.renderer, subjects)
        return Batch(crops, mesh, person, trust, present.flatten(), tiles)

    def outcome(self, networks: Networks, batch: Batch) -> Outcome:
        (maps,) = networks["detector"](batch.tiles.images)
        proposals, true = _proposals(maps.detach(), batch.tiles)
        *fitted, presence = networks["mesher"](torch.cat([batch.crops, proposals]))
        mesh, log_error, mask = (result[: len(batch.crops)] for result in fitted)
        error = (mesh - batch.mesh).abs()
        flat = error[..., :2].mean(2)
        present = batch.present[:, None] / batch.present.sum().clamp(min=1)
        # Hopeless pictures would otherwise drown out the precision that clear ones allow.
        focus = (0.006 / log_error.detach().mean(1, keepdim=True).exp()).clamp(0.3, 1.5).sqrt()
        distance = (flat + 0.2 * error[..., 2]) * self.point_weights * focus

        losses = {
            "mesh": 150 * (distance * present).sum(0).mean(),
            "uncertainty": 0.1 * (laplace_nll(flat, log_error) * present).sum(0).mean(),
            "mask": 2 * F.binary_cross_entropy_with_logits(mask, batch.person, batch.trust),
            "presence": 0.5
            * F.binary_cross_entropy_with_logits(presence[:, 0], torch.cat([batch.present, true])),
        }
        return Outcome(losses | detection_losses(maps, batch.tiles))

    def pictures(self, networks: Networks, batch: Batch) -> list[Tensor]:
        mesh, _, mask, _ = networks["mesher"](batch.crops)
        person = F.interpolate(mask, MESH_SIDE, mode="bilinear").sigmoid()
        return [batch.crops, dotted(batch.crops, mesh[:, IBUG, :2]), person]


def start_from_imagenet(mesher: nn.Module) -> None:
    tensors = hub_tensors(RESNET, "", "fine-tune the bundled weights instead")
    tensors["conv1.weight"] = tensors["conv1.weight"].sum(1, True).expand(-1, 2, -1, -1) / 2
    mesher.load_state_dict(tensors, strict=False)


def _proposals(maps: Tensor, batch: Tiles) -> tuple[Tensor, Tensor]:
    """Crops of the detector's worst mistakes and of some true finds, and which are which."""
    logit, positive, count = maps[:, :1], batch.targets[:, :1], max(len(maps) // 16, 1)
    near = F.max_pool2d(positive, 3, 1, 1) + 1 - batch.counted
    wrong, wrong_cells = (logit - 99 * near).flatten(1).max(1)
    right, right_cells = (torch.rand_like(logit) * positive).flatten(1).max(1)
    wrong_tiles, right_tiles = wrong.topk(2 * count).indices, right.topk(count).indices
    tiles = torch.cat([wrong_tiles, right_tiles])
    cells = torch.cat([wrong_cells[wrong_tiles], right_cells[right_tiles]])
    _, dx, dy, log_size, cos, sin = maps.flatten(2)[tiles, :, cells][..., None, None, None].unbind(
        1
    )
    side, at = maps.shape[-1], cells.view(-1, 1, 1, 1)
    x, y = (at % side + 0.5 + dx) * 2 / side - 1, (at // side + 0.5 + dy) * 2 / side - 1
    reach = UNIT_SIZE * log_size.clamp(-0.5, 2).exp() * MESH_SPAN / TILE / (cos.hypot(sin) + 1e-6)
    crop = Sampler(len(tiles), MESH_SIDE, maps.device)
    across, down = crop.x * reach, crop.y * reach
    places = torch.cat([x + cos * across - sin * down, y + sin * across + cos * down], 1)
    crops = sample(batch.images[tiles], places, "zeros", "bicubic").clamp(0, 1)
    return crops, positive.flatten(1)[tiles, cells]
