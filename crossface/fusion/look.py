"""What the user asks of the picture, and how one pair is drawn that way."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from crossface.errors import UsageError
from crossface.fusion.auto.lighting import Lighting
from crossface.fusion.auto.mixing import auto_fusion
from crossface.fusion.auto.subject import Faces, Kind, find_subject
from crossface.fusion.filters import Plane, resized
from crossface.fusion.gfgp.guided import guided_fusion
from crossface.fusion.layers import Chroma, Layers, quantised, to_rgb
from crossface.fusion.legend import with_legend
from crossface.fusion.overlap import extended_by_heat, feathered
from crossface.fusion.palettes import Scale
from crossface.fusion.thermogram import thermogram
from crossface.io.images.colour_maps import named

Method = Literal["auto", "gf-gp", "guided", "gradient"]
GridName = Literal["thermal", "visible"]
Bits = Literal[8, 16]

METHODS: tuple[Method, ...] = get_args(Method)
_PICTURES = {"colour": "colour", "color": "colour", "grey": "grey", "gray": "grey"}


@dataclass(frozen=True)
class Look:
    """The keywords of `fuse` that shape the picture, checked. Letter case is ignored."""

    method: Method = "auto"
    alpha: float = 5.0
    output: str = "colour"
    bits: Bits = 8
    grid: GridName = "thermal"
    range: tuple[float, float] | None = None
    legend: bool = False

    def __post_init__(self) -> None:
        for name, choices in {"method": Method, "grid": GridName, "bits": Bits}.items():
            given = getattr(self, name)
            if (value := given.lower() if isinstance(given, str) else given) not in get_args(
                choices
            ):
                listed = ", ".join(map(str, get_args(choices)))
                raise UsageError(f"{name} cannot be {given!r}; choose from {listed}")
            object.__setattr__(self, name, value)
        try:
            output = _PICTURES.get(str(self.output).lower()) or named(self.output)
        except UsageError as error:
            raise UsageError(f"output is colour, grey or a palette, and {error}") from None
        object.__setattr__(self, "output", output)
        if not 0 <= self.alpha < math.inf:
            raise UsageError(f"alpha is {self.alpha}; give a number from 0 up")
        if self.range is not None:
            try:
                low, high = map(float, self.range)
            except TypeError, ValueError:
                raise UsageError(f"range is (low, high) in °C, not {self.range!r}") from None
            Scale(low, high)
            object.__setattr__(self, "range", (low, high))
        if not self.is_palette and (self.range or self.legend):
            name = "--range" if self.range else "--legend"
            raise UsageError(f"{name} belongs to a palette's scale; add --output iron, or another")

    @property
    def is_palette(self) -> bool:
        return self.output not in _PICTURES

    def lighting(
        self, layers: Layers, kind: Kind, faces: Faces = tuple, *, if_in_doubt: bool = False
    ) -> Lighting:
        """Measure a pair, as far as this look needs. The arguments are those of `find_subject`."""
        is_lit = self.method == "auto" and not self.is_palette
        if not is_lit and not self.is_palette:
            faces, if_in_doubt = tuple, False  # the paper's methods treat all pixels alike
        subject, region = find_subject(layers, kind, faces, if_in_doubt=if_in_doubt)
        lighting = Lighting(layers, subject)
        if is_lit:
            lighting.fit(region)
        return lighting

    def draw(self, lighting: Lighting, scale: Scale | None) -> np.ndarray:
        """The picture. A palette needs `scale`, and the paper's methods `layers.stretched`."""
        layers, stretched = lighting.layers, lighting.layers.stretched
        if scale and self.is_palette:
            luma = (
                layers.luma
                if stretched is None
                else self._published(layers, stretched)[0].clip(0, 1)
            )
            picture = thermogram(layers, luma, lighting.subject, scale, self.output, self.bits)
            return with_legend(picture, scale, self.output) if self.legend else picture
        if stretched is None:
            fused, chroma = auto_fusion(lighting, in_colour=self.output == "colour")
        else:
            fused, chroma = self._published(layers, stretched)
        if self.output == "grey":
            return quantised(fused, self.bits)
        return to_rgb(fused, chroma, self.bits)

    def _published(self, layers: Layers, heat: Plane) -> tuple[Plane, Chroma | None]:
        """The paper's method or one half of it, and beyond the overlap whichever image is there."""
        luma, chroma = layers.luma, layers.chroma
        fused = None if self.method == "gradient" else guided_fusion(luma, heat)
        if fused is None or self.method == "gf-gp":
            from crossface.fusion.gfgp.gradient_transfer import transfer_gradients

            fused = transfer_gradients(luma, heat, self.alpha, anchor=fused)
        if layers.in_photo is not None:
            overlap = resized(layers.in_photo, luma)
            fused = extended_by_heat(fused, heat, overlap)
            chroma = chroma and (chroma[0] * overlap, chroma[1] * overlap)
        if layers.known is not None:
            fused = luma + resized(feathered(layers.known > 0.5), luma) * (fused - luma)
        return fused, chroma
