"""The mesh network."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crossface.faces.frame import MESH_SIDE
from crossface.faces.networks.layers import Block, conv, doubled, two_contrasts
from crossface.faces.topology import SHAPE


class Mesher(nn.Module):
    """Mesh, log uncertainty, person mask and face logit of a crop. Lengths are in crop sides.

    The trunk is most of ResNet-18. Each point attends to a 16 x 16 grid of features: its place is
    the attention's centre of mass, plus an offset read from the features it attended to.
    """

    grid: Tensor

    def __init__(self) -> None:
        super().__init__()
        points, cells = len(SHAPE), MESH_SIDE // 8
        self.conv1 = nn.Conv2d(2, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256, 2), Block(256, 256))
        self.context = nn.Sequential(conv(256, 192, 3, 2), Block(192, 192))
        self.summary = nn.Sequential(
            nn.Flatten(), nn.Linear(192 * 16, 128), nn.BatchNorm1d(128), nn.ReLU()
        )
        self.presence = nn.Linear(128, 1)
        self.lateral4, self.lateral3 = conv(192, 256, 1), conv(256, 128, 1)
        self.place = nn.Parameter(torch.randn(1, 128, cells, cells) * 0.1)
        self.merge = conv(128, 128)
        self.attention = nn.Conv2d(128, points, 1)
        self.readout = nn.Parameter(torch.zeros(points, 128, 4))
        self.bias = nn.Parameter(torch.zeros(points, 4))
        self.mask_coarse, self.mask_fine = conv(128, 16, 1), conv(64, 16, 1)
        self.mask = nn.Sequential(conv(16, 16), nn.Conv2d(16, 4, 3, 1, 1), nn.PixelShuffle(2))
        axis = (torch.arange(cells) + 0.5) / cells - 0.5
        self.register_buffer("grid", torch.cartesian_prod(axis, axis).flip(1))

    def example(self) -> tuple[Tensor]:
        return (torch.rand(1, 1, MESH_SIDE, MESH_SIDE),)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        x = self.bn1(self.conv1(two_contrasts(grey, 1e-3, 0.04)))
        # Pooling before the ReLU gives the same, and keeps ONNX Runtime from a slow 8-bit pool.
        first = self.layer1(F.relu(F.max_pool2d(x, 3, 2, 1)))  # 64 x 32 x 32
        second = self.layer2(first)  # 128 x 16 x 16
        third = self.layer3(second)  # 256 x 8 x 8
        context = self.context(third)  # 192 x 4 x 4
        summary = self.summary(context)
        above = self.lateral3(third + doubled(self.lateral4(context))) + summary[..., None, None]
        features = self.merge(second + doubled(above) + self.place.to(second.dtype))
        logits = self.attention(features)
        mask = self.mask(self.mask_fine(first) + doubled(self.mask_coarse(features)))  # 64 x 64
        presence = self.presence(summary)
        with torch.autocast(grey.device.type, enabled=False):  # half precision would round places
            attention = logits.flatten(2).float().softmax(2)  # points x cells
            attended = attention @ features.flatten(2).transpose(1, 2).float()  # points x 128
            read = (attended.transpose(0, 1) @ self.readout).transpose(0, 1) + self.bias
            flat = attention @ self.grid + 0.05 * read[..., :2]
            mesh = torch.cat([flat, 0.1 * read[..., 2:3]], 2)
        return mesh, read[..., 3] - 4, mask.float(), presence.float()
