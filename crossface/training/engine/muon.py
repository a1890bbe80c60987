"""The Muon optimiser (Jordan et al. 2024).

Torch's own takes no convolutions, and works in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

_NARROWEST = 16  # a layer with fewer inputs or outputs is left to AdamW
_QUINTIC = 3.4445, -4.7750, 2.0315
_ADAMS_SIZE = 0.2  # the root mean square of AdamW's steps, so that one rate suits both


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), x = _QUINTIC, matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the wide layers' weights, and AdamW for all else."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        rate, share = group["lr"], 1 - group["betas"][0]
        for weight in group["params"]:
            if weight.grad is None or weight.ndim < 2 or min(weight.shape[:2]) < _NARROWEST:
                continue
            state = self.state[weight]
            if not state:  # AdamW expects a step count in every state that it loads
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
            ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, share), 1 - share)
            update = orthogonalised(ahead.flatten(1))
            size = rate * _ADAMS_SIZE * max(update.shape) ** 0.5
            weight.mul_(1 - rate * group["weight_decay"]).sub_(update.view_as(weight), alpha=size)
            weight.grad = None  # so that AdamW passes over it
        return super().step()
