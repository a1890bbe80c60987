"""One optimisation step, for any task."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from crossface.training.engine.checkpoints import Parts
from crossface.training.engine.muon import Muon
from crossface.training.engine.options import Options
from crossface.training.engine.processes import Process
from crossface.training.engine.task import Task
from crossface.training.tasks.losses import discriminator_loss, generator_loss

_AVERAGE_OVER = 200  # steps


class Trainer:
    """Holds the networks, their running average, the discriminator and the optimisers."""

    def __init__(self, task: Task, options: Options, process: Process) -> None:
        self.task, self.options, self.device = task, options, process.device
        layout = {"device": self.device, "memory_format": torch.channels_last}
        self.model = nn.ModuleDict(task.networks).to(**layout).train()  # type: ignore[call-overload]
        for layer in self.model.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.train(not options.keep_statistics)
        self.shared = {name: process.shared(network) for name, network in self.model.items()}
        self.average = deepcopy(self.model).eval().requires_grad_(False)
        self.on_cuda = self.device.type == "cuda"
        native = not self.on_cuda or torch.cuda.is_bf16_supported(including_emulation=False)
        self.precision = torch.bfloat16 if native else torch.float16
        self.scaler = torch.amp.GradScaler(enabled=not native)
        self.optimisers = [self._optimiser(self.model, 0.5 if task.discriminator else 0.9)]
        if task.discriminator:
            placed = task.discriminator.to(**layout)  # type: ignore[call-overload]
            self.discriminator = process.shared(placed)
            self.optimisers.append(self._optimiser(task.discriminator, 0.5))
        self._live, self._averaged = _floats(self.model), _floats(self.average)

    def _optimiser(self, module: nn.Module, momentum: float) -> torch.optim.Optimizer:
        decay = 0.03 if self.options.decay else 0.0
        betas = (momentum, 0.99)
        if self.options.muon:  # not fused, or the scaler would hand it overflowed gradients
            return Muon(module.parameters(), 0, betas, 1e-8, decay)
        return torch.optim.AdamW(module.parameters(), 0, betas, 1e-8, decay, fused=True)

    @property
    def parts(self) -> Parts:
        """What a checkpoint must hold."""
        modules = {"model": self.model, "average": self.average}
        modules |= {"critic": self.task.discriminator}  # type: ignore[dict-item]  # its stored name
        optimisers = {f"optimiser{i}": optimiser for i, optimiser in enumerate(self.optimisers)}
        return {name: part for name, part in (modules | optimisers).items() if part is not None}

    def step(self, number: int, rate: float) -> dict[str, Tensor]:
        """Learn from one batch, and return its losses."""
        batch, discriminator = self.task.batch(self.options.batch), self.task.discriminator
        with self._mixed():
            outcome = self.task.outcome(self.shared, batch)
            losses = dict(outcome.losses)
            if discriminator:
                verdict = discriminator.requires_grad_(False)(outcome.fake)
                losses["adversarial"] = self.options.adversarial * generator_loss(verdict)
        self._descend(self.optimisers[0], torch.stack(list(losses.values())).sum(), rate)
        if discriminator and outcome.real is not None and outcome.fake is not None:
            discriminator.requires_grad_(True)
            with self._mixed():
                verdicts = self.discriminator(torch.cat([outcome.real, outcome.fake.detach()]))
                losses["discriminator"] = discriminator_loss(*verdicts.chunk(2))
            self._descend(self.optimisers[1], losses["discriminator"], min(rate, 4e-4))
        self.scaler.update()
        share = 1 / min(1 + number / 10, _AVERAGE_OVER)
        torch._foreach_lerp_(self._averaged, self._live, share)
        return {name: loss.detach() for name, loss in losses.items()}

    def _mixed(self) -> torch.autocast:
        pays = self.on_cuda or torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device.type, self.precision, enabled=pays)

    def _descend(self, optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> None:
        (group,) = optimiser.param_groups
        group["lr"] = rate
        optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(group["params"], 5.0)
        self.scaler.step(optimiser)


def _floats(module: nn.Module) -> list[Tensor]:
    return [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]
