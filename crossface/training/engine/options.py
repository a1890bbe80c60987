"""The settings of one training run."""

from dataclasses import dataclass, replace
from typing import Any, Self

from crossface.errors import UsageError


@dataclass(frozen=True)
class Options:
    """The loss weights are PACH's lambda (alignment) and alpha (synthesis)."""

    steps: int = 2000
    minutes: float | None = None  # ends the run, and its schedule, early
    batch: int = 16  # for each process
    rate: float = 2e-4
    decay: bool = True  # warm the rate up, then lower it along a cosine
    muon: bool = False  # in place of AdamW
    keep_statistics: bool = False  # of batch normalisation, which a few images would spoil
    seed: int = 0
    pixel: float = 1.0
    identity: float = 0.5
    adversarial: float = 0.002  # at 0.01 the generator begins to draw blotches of colour
    variation: float = 0.0
    texture_prior: bool = True
    only: str | None = None  # the part of the model that learns
    backgrounds: str | None = None  # a folder of faceless pictures, for the geometry's scenes

    def changed(self, **changes: Any) -> Self:
        """These options, with the changes that are not None."""
        return replace(self, **{name: new for name, new in changes.items() if new is not None})


PRESETS: dict[str, dict[str, Options]] = {
    "fine-tune": {
        "geometry": Options(batch=32, rate=1e-4, keep_statistics=True),
        "alignment": Options(rate=1e-4, keep_statistics=True),
        "synthesis": Options(rate=1e-4, keep_statistics=True),
    },
    "bundled": {
        "geometry": Options(steps=7000, batch=384, rate=2e-3),
        "alignment": Options(steps=4000, batch=24, rate=1e-3, adversarial=0.01),
        "synthesis": Options(steps=12_000, batch=32, rate=1e-3, adversarial=0),
    },
    "light": {"geometry": Options(steps=9000, batch=64, rate=3e-3)},
    "paper": {
        "alignment": Options(100_000, batch=64, decay=False, identity=50, adversarial=1.5),
        "synthesis": Options(
            100_000, batch=64, decay=False, identity=25, adversarial=0.75, variation=1e-5
        ),
    },
}


def preset_options(kind: str, preset: str) -> Options:
    if kind not in PRESETS.get(preset, {}):
        known = ", ".join(name for name, kinds in PRESETS.items() if kind in kinds)
        raise UsageError(f"{kind} has no preset {preset!r}; use one of {known}")
    return PRESETS[preset][kind]
