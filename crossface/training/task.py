"""What the training loop needs to know about a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

Networks = Mapping[str, nn.Module]


@dataclass(frozen=True)
class Outcome:
    """Weighted losses on one batch, with the pictures that a critic compares, if there is one."""

    losses: dict[str, Tensor]
    real: Tensor | None = None
    fake: Tensor | None = None


class Task(ABC):
    kind: str
    networks: dict[str, nn.Module]
    critic: nn.Module | None = None

    @abstractmethod
    def batch(self, count: int, *, held_out: bool = False) -> Any:
        """Examples drawn with torch's global generator."""

    @abstractmethod
    def outcome(self, networks: Networks, batch: Any) -> Outcome: ...

    @abstractmethod
    def pictures(self, networks: Networks, batch: Any) -> list[Tensor]:
        """The rows of a sample sheet, each a batch of grey or colour images of one size."""
