"""The texture-prior generator, PACH's second stage."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces import atlas
from crossface.faces.cheek import PATCH
from crossface.faces.frame import HEAD_SIDE
from crossface.faces.networks import Block, conv, doubled

_HINTS = ("inner", "eyes", "brows", "lips", "mouth", "nose_wings")


class Rise(nn.Module):
    """One decoder level: upsample, add the encoder's features, and modulate by a condition."""

    def __init__(self, inputs: int, outputs: int, conditions: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(inputs, outputs, 1)
        self.modulation = nn.Linear(conditions, 2 * outputs)
        self.mix = conv(outputs, outputs)

    def forward(self, below: Tensor, beside: Tensor, condition: Tensor) -> Tensor:
        gain, shift = self.modulation(condition)[..., None, None].chunk(2, 1)
        return self.mix((doubled(self.narrow(below)) + beside) * (1 + gain) + shift)


class Generator(nn.Module):
    """NIR head crop, its UV map at half the size, and a cheek patch, to colour and a matte.

    All convolutions run at half size or less. The last one also predicts how much of the input's
    finest detail to carry over, which is what keeps the network small.
    """

    hints: Tensor

    def __init__(self) -> None:
        super().__init__()
        hints = np.stack([atlas.part(name)[::2, ::2] for name in _HINTS])
        self.register_buffer("hints", torch.from_numpy(hints)[None])
        self.stem = nn.Conv2d(1, 32, 6, 2, 2)
        self.guide = nn.Conv2d(len(_HINTS) + 1, 32, 1)
        self.down1 = nn.Sequential(nn.ReLU(), conv(32, 32))
        self.down2 = nn.Sequential(conv(32, 64, 3, 2), conv(64, 64))
        self.down3 = nn.Sequential(conv(64, 128, 3, 2), conv(128, 128))
        self.down4 = nn.Sequential(conv(128, 192, 3, 2), Block(192, 192))
        self.down5 = nn.Sequential(conv(192, 192, 3, 2), Block(192, 192))
        self.texture = nn.Sequential(nn.Linear(5, 64), nn.ReLU(), nn.Linear(64, 128))
        self.summary = nn.Linear(192, 128)
        widths = [192, 192, 128, 64, 32]
        self.rises = nn.ModuleList(Rise(a, b, 128) for a, b in pairwise(widths))
        self.paint = nn.Conv2d(32, 5 * 4, 3, 1, 1)
        nn.init.zeros_(self.paint.weight)

    def example(self) -> tuple[Tensor, Tensor, Tensor]:
        shapes = (1, HEAD_SIDE, HEAD_SIDE), (3, HEAD_SIDE // 2, HEAD_SIDE // 2), (3, PATCH, PATCH)
        nir, uv_map, patch = (torch.rand(1, *shape) for shape in shapes)
        return nir, uv_map, patch

    def forward(self, nir: Tensor, uv_map: Tensor, patch: Tensor) -> tuple[Tensor, Tensor]:
        places, cover = (2 * uv_map[:, :2] - 1).permute(0, 2, 3, 1), uv_map[:, 2:]
        hints = self.hints.expand(nir.shape[0], -1, -1, -1)
        hints = F.grid_sample(hints, places, align_corners=True) * cover
        # The exposure is unknown, so brightness counts only against the face's own.
        small = F.avg_pool2d(nir, 2)
        lit = hints[:, :1] * (small > 0)
        level = (small * lit).mean((2, 3), True) / (lit.mean((2, 3), True) + 1e-6)
        nir = torch.log(nir / (level + 1e-4) + 0.15)
        complexion = patch.mean((2, 3))
        red, green, blue = torch.log(complexion + 0.05).unbind(1)
        tone = torch.stack(
            [red + 0.5, green + 0.7, blue + 0.9, 5 * (red - green), 5 * (green - blue)], 1
        )

        guide = torch.cat([hints, cover], 1).contiguous(memory_format=torch.channels_last)
        levels = [self.down1(self.guide(guide) + self.stem(3 * nir))]  # 32 x 128 x 128
        for down in (self.down2, self.down3, self.down4, self.down5):
            levels.append(down(levels[-1]))
        x = levels.pop()  # 192 x 8 x 8
        condition = F.relu(self.texture(tone) + self.summary(x.mean((2, 3))))
        for rise in self.rises:
            x = rise(x, levels.pop(), condition)
        painted = F.pixel_shuffle(self.paint(x), 2).float()  # 5 x 256 x 256
        detail = nir - F.avg_pool2d(nir, 3, 1, 1, count_include_pad=False)
        change = 0.3 * painted[:, :3] + (0.5 + painted[:, 3:4]) * detail
        complexion = complexion[..., None, None]
        return complexion + (complexion + 0.2) * change, torch.sigmoid(2 * painted[:, 4:])
