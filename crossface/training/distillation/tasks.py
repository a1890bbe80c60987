"""Teach each light network what its full one answers, on a pool of simulated scenes.

A scene costs more to simulate than a light network takes to learn from it, so each is used
several times, mirrored and moved.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.detector import STRIDE
from crossface.faces.frame import LIGHT_MESH_SIDE
from crossface.faces.topology import IBUG, MIRROR_WITH_IRISES
from crossface.runtime.batching import Network
from crossface.training.distillation.pruning import prune
from crossface.training.engine.task import Networks, Outcome, Task
from crossface.training.simulation.fields import Sampler, sample
from crossface.training.simulation.views import View
from crossface.training.tasks.detector import TILE, DetectorTask
from crossface.training.tasks.mesh import MeshTask
from crossface.training.tasks.points import PointTask, dotted, laplace_nll

_USES, _MOST_SCENES = 10, 36_000
_CLEAR_MIX = {"visible": 0.63, "nir": 0.25, "thermal": 0.12}
_CHUNK = 48
_PRUNED_ON = 384  # scenes


class Distillation(Task):
    kind = "geometry"
    name: str  # of the light network, which is "light_" and the full one's
    sums: ClassVar[Mapping[str, Sequence[str]]]  # as `prune` takes them

    def __init__(self, scenes: PointTask, teacher: Network, draws: int) -> None:
        count = min(draws // _USES + 1, _MOST_SCENES)
        self.scenes, self.teacher, self.device = scenes, teacher, scenes.corpus.device
        self.pools = self._pool(count, held_out=False), self._pool(_CHUNK, held_out=True)

    def _pool(self, count: int, *, held_out: bool) -> list[Tensor]:
        """Eight-bit pictures, and then their labels."""
        parts = []
        for _ in range(math.ceil(count / _CHUNK)):
            images, *truth = self._simulated(_CHUNK, held_out)
            answers = map(torch.from_numpy, self.teacher(images.contiguous().cpu().numpy()))
            labels = (label.to(self.device, torch.float16) for label in (*truth, *answers))
            parts.append([(images * 255).round().byte(), *labels])
        return [torch.cat(column) for column in zip(*parts, strict=True)]

    def _drawn(self, count: int, *, held_out: bool) -> tuple[Tensor, list[Tensor]]:
        images, *labels = self.pools[held_out]
        rows = torch.randint(len(images), (count,), device=self.device)
        return images[rows] / 255, [label[rows].float() for label in labels]

    def start(self, full: nn.Module, light: nn.Module) -> dict[str, Tensor]:
        """Give the light network its first weights, and return the channels that it kept."""
        images, _ = self._drawn(min(_PRUNED_ON, len(self.pools[0][0])), held_out=False)
        side = getattr(light, "side", images.shape[-1])
        small = F.interpolate(images, side, mode="bilinear")
        return prune(full.to(self.device), light.to(self.device), (images, small), self.sums)

    @abstractmethod
    def _simulated(self, count: int, held_out: bool) -> tuple[Tensor, ...]:
        """The pictures of new scenes, and what is true of them."""


class Taught(NamedTuple):
    images: Tensor
    true_mesh: Tensor
    present: Tensor
    mesh: Tensor  # this and the rest are the teacher's
    log_error: Tensor
    mask: Tensor
    presence: Tensor


class ClearScenes(MeshTask):
    """With only enough heat for the light network to learn that it is unsure there."""

    spectra = _CLEAR_MIX


class MeshDistillation(Distillation):
    name = "light_mesher"
    scenes: MeshTask
    sums: ClassVar = {
        "layer1": ("conv1", "layer1.0.conv2"),
        "layer2": (
            *("layer2.0.conv2", "layer2.0.downsample.0", "layer2.1.conv2"),
            *("lateral3.0", "summary.1"),
        ),
        "layer3": ("layer3.0.conv2", "layer3.0.downsample.0", "layer3.1.conv2", "lateral4.0"),
        "context": ("context.0.0", "context.1.conv2"),
    }

    def _simulated(self, count: int, held_out: bool) -> tuple[Tensor, ...]:
        crops = self.scenes.crops(*self.scenes.draw_heads(count, held_out=held_out))
        return crops.images, crops.mesh, crops.present

    def start(self, full: Any, light: Any) -> dict[str, Tensor]:
        light.place.data.zero_()
        kept = super().start(full, light)
        light.bias.data.copy_(full.bias)
        light.bias.data[:, 3] += 1  # unsure at first, so that a short run defers to its teacher
        light.readout.data.copy_(full.readout[:, kept["merge.0"]])
        return kept

    def batch(self, count: int, *, held_out: bool = False) -> Taught:
        images, (truth, present, mesh, log_error, mask, presence) = self._drawn(
            count, held_out=held_out
        )
        half, sign = count // 2, images.new_tensor([-1, 1, 1])
        images[:half], mask[:half] = images[:half].flip(3), mask[:half].flip(3)
        log_error[:half] = log_error[:half, MIRROR_WITH_IRISES]
        draw = Sampler(count, LIGHT_MESH_SIDE, self.device)
        zoom, aspect = draw.normal(0.01, 0.03).exp(), draw.normal(0, 0.025).exp()
        view = View.of(draw, zoom, draw.normal(0, 0.04), aspect, 0.04).bent(0.015)
        for points in (truth, mesh):
            points[:half] = points[:half, MIRROR_WITH_IRISES] * sign
            points[:] = view.shown(2 * points) / 2
        places = view.places()
        images = sample(images, places) ** draw.normal(0, 0.15).exp()
        mask = sample(mask, F.avg_pool2d(places, 2))
        return Taught(images, truth, present, mesh, log_error, mask, presence)

    def outcome(self, networks: Networks, batch: Taught) -> Outcome:
        mesh, log_error, mask, presence = networks[self.name](batch.images)
        share = batch.present[:, None] / batch.present.sum().clamp(min=1)
        # Hard faces are left to the full network, so the clear ones count most.
        focus = (0.0055 / batch.log_error.mean(1, keepdim=True).exp()).square().clamp(0.1, 2)
        apart = (mesh - torch.lerp(batch.mesh, batch.true_mesh, 0.3 * focus[..., None])).abs()
        distance = (apart[..., :2].mean(2) + 0.2 * apart[..., 2]) * self.scenes.point_weights
        error = (mesh - batch.true_mesh)[..., :2].abs().mean(2)
        entropy = F.binary_cross_entropy_with_logits
        return Outcome(
            {
                "mesh": 150 * (distance * focus * share).sum(0).mean(),
                "uncertainty": 0.1 * (laplace_nll(error, log_error) * share).sum(0).mean(),
                "mask": entropy(mask, batch.mask.sigmoid()),
                "presence": 0.3 * entropy(presence, batch.presence.sigmoid()),
            }
        )

    def pictures(self, networks: Networks, batch: Taught) -> list[Tensor]:
        meshes = batch.mesh, networks[self.name](batch.images)[0]
        return [dotted(batch.images, mesh[:, IBUG, :2]) for mesh in meshes]


class Maps(NamedTuple):
    images: Tensor
    truth: Tensor  # whether a cell holds a head
    maps: Tensor  # the teacher's


class DetectorDistillation(Distillation):
    name = "light_detector"
    scenes: DetectorTask
    sums: ClassVar = {
        "middle": ("middle.0.0", "middle.1.conv2", "lateral.0"),
        "coarse": ("coarse.0.0", "coarse.1.conv2", "coarse.2.conv2"),
    }

    def _simulated(self, count: int, held_out: bool) -> tuple[Tensor, ...]:
        tiles = self.scenes.batch(count, held_out=held_out)
        return tiles.images, tiles.targets[:, :1]

    def batch(self, count: int, *, held_out: bool = False) -> Maps:
        images, (truth, maps) = self._drawn(count, held_out=held_out)
        half = count // 2
        for each in (images, truth, maps):
            each[:half] = each[:half].flip(3)
        maps[:half, [1, 5]] *= -1  # the offset across, and the roll's sine
        draw = Sampler.like(images)
        images = images ** draw.normal(0, 0.2).exp()
        images = images + 0.015 * draw(0, 1) ** 2 * torch.randn_like(images)
        if torch.rand(()) < 0.5:  # one cell less on each side shifts the coarsest grid
            images = images[..., STRIDE:-STRIDE, STRIDE:-STRIDE]
            truth, maps = truth[..., 1:-1, 1:-1], maps[..., 1:-1, 1:-1]
        return Maps(images, truth, maps)

    def outcome(self, networks: Networks, batch: Maps) -> Outcome:
        (maps,) = networks[self.name](batch.images)
        # What the teacher finds must not be lost; a needless proposal only costs a closer look.
        wanted = batch.maps[:, :1].sigmoid()
        found = wanted * batch.truth
        miss = F.binary_cross_entropy_with_logits(maps[:, :1], wanted, reduction="none")
        placing = (maps - batch.maps)[:, 1:].abs() * found
        heads = found.sum().clamp(min=1)
        return Outcome(
            {"detection": (miss * (1 + found)).sum() / heads, "placing": placing.sum() / heads}
        )

    def pictures(self, networks: Networks, batch: Maps) -> list[Tensor]:
        found = (maps[:, :1].sigmoid() for maps in (batch.maps, *networks[self.name](batch.images)))
        return [F.interpolate(each, TILE) for each in (batch.images, *found)]
