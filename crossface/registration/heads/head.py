"""One head, taken from a rough patch to a judged one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crossface.faces import Face
from crossface.registration.heads import confidence, dense
from crossface.registration.heads.confidence import Route
from crossface.registration.heads.patch import Patch, Site


@dataclass(frozen=True, eq=False)
class View:
    """One image as brightness or heat, with its faces, largest first."""

    grey: np.ndarray
    faces: list[Face]


@dataclass(frozen=True, eq=False)
class Head:
    """A registered head. A face is None where that image's search missed it."""

    bust: dense.Result
    close: dense.Result
    route: Route
    vis_face: Face | None = None
    ir_face: Face | None = None

    @property
    def patch(self) -> Patch:
        return self.close.patch

    @property
    def significance(self) -> float:
        return self.bust.significance + self.close.significance

    @cached_property
    def features(self) -> np.ndarray:
        faces = (self.vis_face, self.ir_face) if self.route == "meshes" else ()
        return confidence.features(self.bust, self.close, *faces)

    @property
    def confidence(self) -> float:
        return confidence.probability(self.route, self.features)


@dataclass(frozen=True, eq=False)
class Scene:
    """Both images around one thermal site."""

    visible: np.ndarray
    thermal: np.ndarray
    site: Site

    @cached_property
    def bust(self) -> dense.Window:
        return dense.Window(self.thermal, self.site, dense.BUST)

    @cached_property
    def close(self) -> dense.Window:
        return dense.Window(self.thermal, self.site, dense.HEAD)

    def rough(self, *starts: Patch) -> dense.Result:
        """The best fit of the head and shoulders."""
        results = (dense.refine(patch, self.visible, self.bust) for patch in starts)
        return max(results, key=lambda result: result.agreement + result.sharpness)

    def fine(self, rough: dense.Result) -> dense.Result:
        return dense.refine(rough.patch, self.visible, self.close)
