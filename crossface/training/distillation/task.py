"""Teach the light detector what the full one answers, on a pool of simulated scenes.

A scene costs more to simulate than the light detector takes to learn from it, so each is used
several times.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.detector import STRIDE
from crossface.faces.networks import LightDetector
from crossface.runtime.batching import Network
from crossface.training.distillation.pruning import prune
from crossface.training.engine.task import Networks, Outcome, Task
from crossface.training.simulation.fields import Sampler
from crossface.training.tasks.detector import TILE, DetectorTask

_USES, _MOST_SCENES = 10, 36_000
_CHUNK = 48
_PRUNED_ON = 384  # scenes
_SUMS = {
    "middle": ("middle.0.0", "middle.1.conv2", "lateral.0"),
    "coarse": ("coarse.0.0", "coarse.1.conv2", "coarse.2.conv2"),
}


class Maps(NamedTuple):
    images: Tensor
    truth: Tensor  # whether a cell holds a head
    maps: Tensor  # the teacher's


class DistillationTask(Task):
    kind = "geometry"

    def __init__(self, scenes: DetectorTask, teacher: Network, draws: int) -> None:
        self.scenes, self.teacher, self.device = scenes, teacher, scenes.corpus.device
        count = min(draws // _USES + 1, _MOST_SCENES)
        self.pools = self._pool(count, held_out=False), self._pool(_CHUNK, held_out=True)

    def _pool(self, count: int, *, held_out: bool) -> Maps:
        parts = []
        for _ in range(math.ceil(count / _CHUNK)):
            tiles = self.scenes.batch(_CHUNK, held_out=held_out)
            (maps,) = self.teacher(tiles.images.contiguous().cpu().numpy())
            images = (tiles.images * 255).round().byte()
            parts.append((images, tiles.targets[:, :1], torch.from_numpy(maps).to(self.device)))
        return Maps(*(torch.cat(column) for column in zip(*parts, strict=True)))

    def pruned(self, detector: nn.Module) -> nn.Module:
        """A light detector with its first weights."""
        light, images = LightDetector().to(self.device), self.pools[0].images[:_PRUNED_ON] / 255
        prune(detector.to(self.device), light, images, _SUMS)
        return light

    def batch(self, count: int, *, held_out: bool = False) -> Maps:
        pool = self.pools[held_out]
        rows = torch.randint(len(pool.images), (count,), device=self.device)
        images, truth, maps = pool.images[rows] / 255, pool.truth[rows], pool.maps[rows]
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
        (maps,) = networks["light_detector"](batch.images)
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
        found = (
            maps[:, :1].sigmoid()
            for maps in (batch.maps, *networks["light_detector"](batch.images))
        )
        return [F.interpolate(each, TILE) for each in (batch.images, *found)]
