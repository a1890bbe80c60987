"""Start a narrow network from a wide one (channel pruning; He, Zhang and Sun 2017).

Each layer keeps the channels that best explain its others. Its weights are then fitted by least
squares to give those channels from what the narrow layers before it now give.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import scipy.linalg
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_RIDGE = 0.01  # of the inputs' mean variance
_MOST_ROWS = 20_000


@torch.no_grad()
def prune(
    wide: nn.Module,
    narrow: nn.Module,
    examples: Tensor,
    sums: Mapping[str, Sequence[str]],
) -> dict[str, Tensor]:
    """Fit the layers of `narrow` to those of `wide` with the same names.

    Args:
        examples: A batch of their input.
        sums: For a module, the layers that are added up in it, and so must keep the same channels.

    Returns:
        The channels that each layer kept.
    """
    names = {module: name for name, module in wide.named_modules()}
    outputs = {names[m]: out for m, _, out in _trace(wide, examples, [*names])}
    judges = {layer: name for name, layers in sums.items() for layer in layers}
    kept = {}
    for name, following in pairwise(outputs):
        layer, norm = narrow.get_submodule(name), narrow.get_submodule(following)
        if not isinstance(layer, nn.Conv2d):
            continue
        target = outputs[following if isinstance(norm, nn.BatchNorm2d) else name]
        kept[name] = _telling(outputs.get(judges.get(name, "-"), target).relu(), len(layer.weight))
        ((_, given, _),) = _trace(narrow, examples, [layer])
        target = target[:, kept[name]]
        given = F.unfold(given, layer.kernel_size, 1, layer.padding, layer.stride)  # type: ignore[arg-type]
        _fit(layer, norm if isinstance(norm, nn.BatchNorm2d) else None, _rows(given), _rows(target))
    return kept


def _trace(
    network: nn.Module, examples: Tensor, modules: Sequence[nn.Module]
) -> list[tuple[nn.Module, Tensor, Tensor]]:
    """What some modules take and give, in the order in which they finish."""
    calls = []

    def record(module: nn.Module, given: tuple[Tensor, ...], output: Tensor | tuple) -> None:
        output = output[0] if isinstance(output, tuple) else output
        calls.append((module, given[0], output.clone()))  # a ReLU may overwrite it

    hooks = [module.register_forward_hook(record) for module in modules]
    network.eval()(examples)
    for hook in hooks:
        hook.remove()
    return calls


def _rows(maps: Tensor) -> Tensor:
    """One row of channels for each place of each example, or for an even sample of them."""
    rows = maps.movedim(1, -1).flatten(0, -2)
    return rows[torch.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).long()]


def _telling(maps: Tensor, count: int) -> Tensor:
    """The channels that QR with pivoting takes first, in their own order."""
    rows = _rows(maps)
    pivots = scipy.linalg.qr((rows - rows.mean(0)).cpu().numpy(), mode="r", pivoting=True)[1]
    return torch.from_numpy(pivots[:count]).long().sort().values


def _fit(layer: nn.Conv2d, norm: nn.BatchNorm2d | None, given: Tensor, target: Tensor) -> None:
    centred = given - given.mean(0)
    moments = (centred.T @ centred).double()
    moments.diagonal().add_(_RIDGE * moments.diagonal().mean() + 1e-6)
    weight = torch.linalg.solve(moments, (centred.T @ target).double()).T.float()
    output, bias = given @ weight.T, torch.zeros_like(weight[:, 0])
    if norm is None:
        bias = (target - output).mean(0)
    else:  # rows of unit length learn at the usual rate, and the normalisation undoes that
        length = weight.norm(dim=1) + 1e-6
        weight = weight / length[:, None]
        state = {"running_mean": output.mean(0) / length, "running_var": output.var(0) / length**2}
        state |= {"weight": output.std(0), "bias": target.mean(0)}
        norm.load_state_dict(state, strict=False)
    layer.load_state_dict({"weight": weight.view_as(layer.weight), "bias": bias}, strict=False)
