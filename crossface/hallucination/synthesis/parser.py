"""The face parser, which tells skin and hair from clothes and background."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.networks.layers import Block, conv, local_contrast
from crossface.hallucination.guides import BUST_SHAPE


class Parser(nn.Module):
    """A NIR bust crop and the mask of its face's mesh, to logits of other, skin and hair.

    A U-Net whose encoder is the first block of each of ResNet-18's first three stages.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(2, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.guide = nn.Conv2d(4, 64, 1)
        self.layer1 = nn.Sequential(Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2))
        self.layer3 = nn.Sequential(Block(128, 256, 2))
        self.context = nn.Sequential(conv(256, 128, 3, 2), Block(128, 128))
        widths = [128, 128, 64, 32, 16]
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(widths))
        beside = zip((256, 128, 64, 64), widths[1:], strict=True)
        self.lateral = nn.ModuleList(conv(a, b, 1) for a, b in beside)
        self.mix = nn.ModuleList(conv(width, width) for width in widths[1:])
        self.classify = nn.Sequential(nn.Conv2d(16, 3 * 4, 3, 1, 1), nn.PixelShuffle(2))

    def example(self) -> tuple[Tensor, Tensor]:
        return torch.rand(1, 1, *BUST_SHAPE), torch.rand(1, 1, *BUST_SHAPE)

    def forward(self, nir: Tensor, cover: Tensor) -> tuple[Tensor]:
        level = (nir * cover).mean((2, 3), True) / (cover.mean((2, 3), True) + 1e-6)
        log = torch.log(nir / (level + 1e-4) + 0.15)
        x = torch.cat([2 * log, local_contrast(log, 8, 0.03)], 1)
        levels = [F.relu(self.bn1(self.conv1(x.contiguous(memory_format=torch.channels_last))))]
        cover = F.avg_pool2d(cover, 4)
        rows, columns = (torch.linspace(-2, 2, n // 4, device=nir.device) for n in BUST_SHAPE)
        places = [each.expand_as(cover) for each in (rows[:, None], columns, columns.abs())]
        x = F.max_pool2d(levels[0], 3, 2, 1) + self.guide(torch.cat([3 * cover, *places], 1))
        for stage in (self.layer1, self.layer2, self.layer3):
            levels.append(x := stage(x))
        x = self.context(x)  # 128 x 5 x 4
        for narrow, lateral, mix in zip(self.narrow, self.lateral, self.mix, strict=True):
            beside = lateral(levels.pop())
            size = [int(n) for n in beside.shape[2:]]
            x = mix(F.interpolate(narrow(x), size, mode="bilinear") + beside)
        return (self.classify(x).float(),)
