"""The detector, which is fully convolutional."""

import torch
from torch import Tensor, nn

from crossface.faces.networks.layers import Block, conv, doubled, local_contrast


class Detector(nn.Module):
    """Per 8 x 8 cell: a logit, the offset to a head's centre, log size, and roll's cos, sin."""

    any_size = True

    def __init__(self, widths: tuple[int, int, int, int] = (16, 32, 48, 96)) -> None:
        super().__init__()
        stem, fine, middle, coarse = widths
        self.fine = nn.Sequential(conv(2, stem, 4, 2), conv(stem, fine, 3, 2), conv(fine, fine))
        self.middle = nn.Sequential(conv(fine, middle, 3, 2), Block(middle, middle))
        self.coarse = nn.Sequential(
            conv(middle, coarse, 3, 2), Block(coarse, coarse), Block(coarse, coarse)
        )
        self.lateral = conv(coarse, middle, 1)
        maps = nn.Conv2d(middle, 6, 1)
        maps.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0.8, 1, 0]))  # faces are rare
        self.head = nn.Sequential(conv(middle, middle), maps)

    def example(self) -> tuple[Tensor]:
        return (torch.rand(1, 1, 64, 64),)

    def forward(self, grey: Tensor) -> tuple[Tensor]:
        x = torch.cat([local_contrast(grey, 4, 0.01), local_contrast(grey, 16, 0.01)], 1)
        middle = self.middle(self.fine(x.contiguous(memory_format=torch.channels_last)))  # 1/8
        return (self.head(middle + doubled(self.lateral(self.coarse(middle)))).float(),)


class LightDetector(Detector):
    """A quarter of the work. It only proposes heads, which the detector then judges."""

    def __init__(self) -> None:
        super().__init__((8, 16, 24, 48))
