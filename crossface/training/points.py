"""What the training of the mesh network and of its refiner has in common."""

import torch
from torch import Tensor


def surprise(error: Tensor, log_error: Tensor) -> Tensor:
    """Laplace's negative log likelihood, which teaches a network the size of its own errors."""
    return error.detach() * torch.exp(-log_error) + log_error + 5


def dotted(images: Tensor, points: Tensor) -> Tensor:
    """Grey images with red dots on `points`, which are in sides from the centre."""
    side = images.shape[-1]
    x, y = ((points + 0.5) * side).long().clamp(0, side - 1).unbind(2)
    dots = torch.zeros_like(images).flatten(1).scatter(1, y * side + x, 1.0).view_as(images)
    drawn = images * (1 - dots)
    return torch.cat([drawn + dots, drawn, drawn], 1)
