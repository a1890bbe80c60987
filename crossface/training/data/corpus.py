"""Subjects held on the training device, and random batches of them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from crossface.faces.frame import HEAD_SIDE, head_rotation
from crossface.faces.skin.surface import normals, render
from crossface.faces.topology import POINTS, UV
from crossface.training.data.subjects import Subject, in_threads
from crossface.training.simulation.fields import luma, mean, ramp
from crossface.training.simulation.heads import LAYERS, Heads, find_skin, grafted

_CHUNK = 32


class Corpus:
    def __init__(self, subjects: Sequence[Subject], side: int, device: torch.device) -> None:
        def tensor(values: object) -> Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32, device=device)

        self.device, self.paired = device, subjects[0].nir is not None
        self.mesh = (tensor([s.mesh for s in subjects]) + tensor([0.5, 0.5, 0])) / (HEAD_SIDE / 2)
        self.mesh[..., :2] -= 1
        self.rotation = tensor([head_rotation(s.mesh) for s in subjects])
        self.weights = tensor([s.weight for s in subjects])
        numbers = {name: i for i, name in enumerate(sorted({s.identity for s in subjects}))}
        self.people = tensor([numbers[s.identity] if s.identity else -1 for s in subjects])
        self.layers = torch.empty(
            len(subjects), LAYERS + 2 * self.paired, side, side, dtype=torch.uint8, device=device
        )
        for start in range(0, len(subjects), _CHUNK):
            rows = slice(start, start + _CHUNK)
            drawn = np.stack(list(in_threads(lambda s: _layers(s, side), subjects[rows])))
            self.layers[rows] = torch.from_numpy(drawn).to(device).permute(0, 3, 1, 2)
            self.layers[rows, 4:5] = (find_skin(self[rows]) * 255).round().byte()
        self.whole = self.layers[:, 5, 4::8, 4::8].float().mean((1, 2)) > 0.85 * 255
        self._bodies = self.whole.nonzero()[:, 0]

    def __len__(self) -> int:
        return len(self.layers)

    def __getitem__(self, rows: slice | Tensor) -> Heads:
        return Heads(self.layers[rows] / 255, self.mesh[rows], self.rotation[rows])

    def favour_dark_faces(self) -> None:
        """Draw them up to three times as often, since their low contrast is the hardest."""
        colour = self.layers[:, :3, ::16, ::16].float() / 255
        level = mean(luma(colour), self.layers[:, 8:9, ::16, ::16] / 255).flatten()
        self.weights = self.weights * (1 + 2 * ramp(level, 0.42, 0.25))

    def draw(self, count: int) -> Heads:
        """Random subjects, half of them mirrored, each with a whole head."""
        heads = self.completed(self[torch.multinomial(self.weights, count, replacement=True)])
        return heads.mirrored(torch.rand(count, device=self.device) < 0.5)

    def completed(self, heads: Heads) -> Heads:
        """The heads, grafted onto bodies that face about the same way."""
        if self.paired or not len(self._bodies):
            return heads
        apart = (heads.rotation[:, None, 2, 0] - self.rotation[self._bodies, 2, 0]).abs()
        nearest = (apart + 0.3 * torch.rand_like(apart)).argmin(1)
        return grafted(heads, self[self._bodies[nearest]].resized(heads.draw.side))


def _layers(subject: Subject, side: int) -> np.ndarray:
    mesh = (subject.mesh + np.array([0.5, 0.5, 0])) * side / HEAD_SIDE - (0.5, 0.5, 0)
    values = np.column_stack([UV, np.ones(POINTS), normals(mesh)[:, 2].clip(0, 1)])
    planes = [subject.colour, subject.person, subject.person, subject.seen]  # skin comes later
    planes = [cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA) for plane in planes]
    planes.append(cv2.convertScaleAbs(render(mesh, values, side), alpha=255))
    if subject.nir is not None:
        everywhere = np.full_like(subject.nir, 255)
        planes += [subject.nir, everywhere if subject.observed is None else subject.observed]
    return np.dstack(planes)
