"""A batch of head crops, with all that the simulators know about each pixel."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from crossface.faces.skin import atlas
from crossface.faces.skin.surface import render
from crossface.faces.topology import MIRROR_WITH_IRISES, POINTS, TRIANGLES, UV
from crossface.training.simulation.fields import Sampler, blur, luma, mean, ramp, sample, spread

LAYERS = 10


@cache
def atlas_part(name: str, device: torch.device) -> Tensor:
    return torch.from_numpy(atlas.part(name)).to(device)[None, None]


@cache
def _mirror(device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.tensor(MIRROR_WITH_IRISES, device=device), torch.tensor([-1, 1, 1], device=device)


@cache
def _uv_basis(device: torch.device, side: int = 64) -> Tensor:
    """Each mesh point's share of each texel of a small atlas."""
    flat = np.column_stack([UV * side - 0.5, np.zeros(POINTS)])
    return torch.from_numpy(render(flat, np.eye(POINTS), side)).to(device)


def _layer(start: int, stop: int) -> property:
    return property(lambda heads: heads.layers[:, start:stop])


@dataclass(frozen=True)
class Heads:
    layers: Tensor  # batch x LAYERS x side x side, from 0 to 1
    mesh: Tensor  # batch x 478 x 3, in face heights from the crop's centre
    rotation: Tensor  # batch x 3 x 3
    reach: float = 1.0  # face heights from the crop's centre to its edge

    colour = _layer(0, 3)
    person = _layer(3, 4)
    skin = _layer(4, 5)
    seen = _layer(5, 6)  # inside the photograph
    uv = _layer(6, 8)
    cover = _layer(8, 9)  # under the mesh
    uv_map = _layer(6, 9)
    facing = _layer(9, 10)  # the cosine between the surface's normal and the camera
    nir = _layer(10, 11)  # only where real NIR was paired with the colour
    observed = _layer(11, 12)  # likewise: the part of `nir` that stage 1 did not invent

    def __getitem__(self, rows: slice | Tensor) -> Self:
        return type(self)(self.layers[rows], self.mesh[rows], self.rotation[rows], self.reach)

    @property
    def draw(self) -> Sampler:
        return Sampler.like(self.layers)

    @property
    def x(self) -> Tensor:
        """Pixel centres, in face heights from the crop's centre."""
        return self.draw.x * self.reach

    @property
    def y(self) -> Tensor:
        return self.draw.y * self.reach

    def blur(self, images: Tensor, sigma: float | Tensor) -> Tensor:
        """Gaussian blur, with `sigma` as a share of a whole head crop."""
        return blur(images, sigma / self.reach)

    def spread(self, images: Tensor, mask: Tensor, sigma: float | Tensor) -> Tensor:
        return spread(images, mask, sigma / self.reach)

    def middle(self, side: int) -> Self:
        """The central `side` pixels, which cost far less to simulate."""
        whole = self.layers.shape[-1]
        kept = slice((whole - side) // 2, (whole + side) // 2)
        return replace(self, layers=self.layers[..., kept, kept], reach=self.reach * side / whole)

    def coloured(self, colour: Tensor) -> Self:
        return replace(self, layers=torch.cat([colour, self.layers[:, 3:]], 1))

    def resized(self, side: int) -> Self:
        if side == self.draw.side:
            return self
        return replace(self, layers=F.interpolate(self.layers, side, mode="bilinear"))

    def point(self, *indices: int) -> tuple[Tensor, ...]:
        """x, y and z of the mean of some mesh points, each shaped to broadcast."""
        middle = sum((self.mesh[:, i] for i in indices[1:]), self.mesh[:, indices[0]])
        return (middle / len(indices))[..., None, None, None].unbind(1)

    def paint(self, texture: Tensor, shift: Tensor | float = 0.0) -> Tensor:
        """A texture in the atlas's layout, laid on each face."""
        places = (2 * self.uv - 1) * (1 - 1 / atlas.SIDE) + shift
        return sample(texture.expand(len(self.layers), -1, -1, -1), places) * self.cover

    def parts(self, *names: str) -> tuple[Tensor, ...]:
        masks = torch.cat([atlas_part(name, self.layers.device) for name in names], 1)
        return self.paint(masks).split(1, 1)

    def normals(self) -> Tensor:
        """The surface's x, y and z towards the camera; beyond the mesh, those of its edge."""
        corners = torch.from_numpy(TRIANGLES.T).to(self.mesh.device)
        a, b, c = self.mesh[:, corners].unbind(1)
        facets = torch.linalg.cross(b - a, c - a).repeat(1, 3, 1)
        sums = torch.zeros_like(self.mesh[:, :POINTS]).index_add(1, corners.flatten(), facets)
        towards = F.normalize(sums, dim=2) * sums.new_tensor([-1, -1, 1])
        drawn = self.paint(torch.einsum("uvp,npc->ncuv", _uv_basis(sums.device), towards))
        inside = ramp(self.blur(self.cover, 0.012), 0.75, 0.98)
        return torch.lerp(self.spread(drawn, inside, 0.02), drawn, inside)

    def bare_skin(self) -> Tensor:
        """The part of the face that is surely plain skin."""
        inner, *others = self.parts("inner", "orbits", "brows", "lips", "moustache", "beard")
        return inner * (1 - torch.stack(others).sum(0)).clamp(0, 1) * self.seen

    def mirrored(self, which: Tensor) -> Self:
        """The batch, with the images flagged in `which` flipped."""
        order, signs = _mirror(self.layers.device)
        flipped = self.layers.flip(3)
        flipped[:, 6:7] = (1 - flipped[:, 6:7]) * flipped[:, 8:9]
        rows = which.view(-1, 1, 1)
        return type(self)(
            torch.where(rows[..., None], flipped, self.layers),
            torch.where(rows, self.mesh[:, order] * signs, self.mesh),
            torch.where(rows, self.rotation * signs * signs[:, None], self.rotation),
            self.reach,
        )


def find_skin(heads: Heads) -> Tensor:
    """Where the person has the colour and the smoothness of their own cheeks."""
    log = blur(heads.colour + 0.04, 0.004).log()
    red, green, blue = log.split(1, 1)
    bare = heads.bare_skin()
    features = torch.cat([red - green, green - blue, red], 1)
    offset = features - mean(features, bare)
    deviation = mean(offset**2, bare).sqrt()
    hue = (offset[:, :2] / (1.3 * deviation[:, :2] + 0.035)).square().sum(1, keepdim=True)
    dark = (offset[:, 2:].clamp(max=0) / (deviation[:, 2:] + 0.2)).square()
    rough = blur((green - blur(green, 0.008)).abs(), 0.012) / 0.02
    (inner,) = heads.parts("inner")
    scalp = ramp(heads.draw.y, -0.15, -0.45) * (1 - heads.cover)
    doubt = (
        hue + dark * (1 + scalp) + rough.square() * (1 - blur(heads.cover, 0.01)) * (0.3 + scalp)
    )
    allowed = 4.5 + 3 * blur(heads.cover, 0.02) + 14 * inner
    return torch.sigmoid(1.2 * (allowed - doubt)) * heads.person


def grafted(faces: Heads, bodies: Heads) -> Heads:
    """Tight crops, continued past their edges with other people's hair, necks and shoulders."""
    own = ramp(blur(faces.seen, 0.012), 0.55, 0.95)
    above = ramp(faces.draw.y, 0.3, 0.1)

    def hair(heads: Heads) -> Tensor:
        return (heads.person - heads.skin).clamp(min=0) * heads.seen * above

    skin_gain = mean(faces.colour, faces.skin * faces.seen) / (
        mean(bodies.colour, bodies.skin) + 0.02
    )
    hair_gain = (mean(faces.colour, hair(faces)) + 0.03) / (
        mean(bodies.colour, hair(bodies)) + 0.03
    )
    shirt = ramp(luma(bodies.colour), 0.5, 0.75) * (1 - above)
    other_gain = torch.lerp(hair_gain.clamp(0.3, 2.5), faces.draw(0.1, 1), shirt)
    gain = torch.lerp(other_gain, skin_gain, bodies.skin / (bodies.person + 1e-3))
    neck = ramp(faces.draw.y, 0.45, 0.55) * bodies.skin * (1 - faces.person)
    borrowed = (1 - own) * bodies.person + own * neck
    person = own * faces.person + borrowed
    colour = torch.lerp(
        faces.colour, (bodies.colour * gain).clamp(0, 1), borrowed / (person + 1e-3)
    )
    skin = torch.lerp(bodies.skin, faces.skin + neck, own)
    layers = torch.cat([colour, person, skin, own, faces.layers[:, 6:]], 1)
    return Heads(layers, faces.mesh, faces.rotation)
