"""PACH's losses, and the discriminator of its adversarial one."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from crossface.training.simulation.fields import blur


def total_variation(images: Tensor) -> Tensor:
    """Eq. 7: summed over each image, and averaged over the batch."""
    return (images.diff(dim=2).abs().sum() + images.diff(dim=3).abs().sum()) / len(images)


def structural_dissimilarity(fake: Tensor, real: Tensor, width: float) -> Tensor:
    """At each pixel, 1 less SSIM's contrast and structure terms (Wang et al. 2004).

    Where a detail is in doubt, the pixel loss alone would have it drawn faintly.
    """
    with torch.autocast(fake.device.type, enabled=False):  # variances are small differences
        level = real.mean((2, 3), True)  # and a GPU rounds what it blurs to 11 bits
        fake, real = fake - level, real - level
        moments = torch.cat([fake, real, fake * real, fake**2 + real**2], 1).float()
        a, b, product, squares = blur(moments, width / fake.shape[-1]).split(1, 1)
        return 1 - (2 * (product - a * b) + 0.03**2) / (squares - a**2 - b**2 + 0.03**2)


def discriminator_loss(real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 4, on logits."""
    return F.softplus(-real.float()).mean() + F.softplus(fake.float()).mean()


def generator_loss(fake: Tensor) -> Tensor:
    """The generator's side of Eq. 4, in the form that does not saturate."""
    return F.softplus(-fake.float()).mean()


def face_part(heads: Tensor) -> Tensor:
    """The middle of a batch of head crops, from the hairline to the chin."""
    unit = heads.shape[-1] // 32
    return heads[:, :, 7 * unit : 27 * unit, 6 * unit : 26 * unit]


class Discriminator(nn.Sequential):
    """A logit for each patch: is it a photograph?

    Its slope is bounded. Left free, it wins outright, and then draws blotches on the faces.
    """

    def __init__(self) -> None:
        widths = [3, 48, 96, 192, 192]
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            layers += [spectral_norm(nn.Conv2d(inputs, outputs, 4, 2, 1)), nn.LeakyReLU(0.2)]
        super().__init__(*layers, spectral_norm(nn.Conv2d(widths[-1], 1, 3)))

    def forward(self, images: Tensor) -> Tensor:
        return super().forward((2 * images - 1).contiguous(memory_format=torch.channels_last))
