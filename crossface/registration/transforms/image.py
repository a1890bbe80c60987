"""The result of registering two images: a map between their pixels.

The map is stored from thermal to visible, the direction that resampling needs:

    p = thermal + bend(thermal)
    visible = affine(p) / (1 + perspective . p)

`bend` is bilinear between the nodes of a square grid and constant beyond them. Its slope stays
under 1, so the map cannot fold and its inverse is the fixed point of a contraction.
"""

from __future__ import annotations  # or `inspect.signature` would look for `Face`

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from crossface.errors import InputError
from crossface.geometry.affine import as_points, fit_affine, lattice
from crossface.geometry.projective import homogeneous, project, tangent
from crossface.io import images
from crossface.io.images import size_of
from crossface.registration.methods import MIN_CONFIDENCE
from crossface.registration.transforms import image_file
from crossface.registration.transforms.bends import MAX_SLOPE, steepest
from crossface.registration.transforms.warping import Sampler, as_it_is
from crossface.runtime.blas import one_blas_thread

if TYPE_CHECKING:
    from crossface.faces import Face

Box = tuple[float, float, float, float]  # left, top, right and bottom

_INVERSE_NODES = 80  # along the visible frame, between which the inverse is interpolated


class HeadFit(NamedTuple):
    """What became of one face. With no face, the middle of the thermal image has one such entry."""

    centre: np.ndarray  # in thermal pixels
    size: float  # the face's height, likewise
    confidence: float
    vis_box: Box | None  # None where that image's search did not find it
    ir_box: Box | None

    @property
    def registered(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE

    @property
    def name(self) -> str:
        image, box = ("thermal", self.ir_box) if self.ir_box else ("visible", self.vis_box)
        return f"the {image} face at {','.join(f'{side:.0f}' for side in box or ())}"

    def to_record(self) -> dict[str, Any]:
        boxes = {"vis_box": self.vis_box, "ir_box": self.ir_box}
        record = {key: box and [round(side, 1) for side in box] for key, box in boxes.items()}
        return record | {"confidence": round(self.confidence, 3), "registered": self.registered}


@dataclass(frozen=True, eq=False)
class Registration:
    """Where each visible pixel lies in the thermal image, and back.

    Attributes:
        vis_shape: Height and width of the visible image.
        ir_shape: Likewise of the thermal one.
        affine: 2 x 3, from thermal to visible pixels.
        bend: Rows x columns x (x, y): what is added to a thermal point before `affine`.
        origin: The bend's first node, in thermal pixels.
        spacing: The distance between its nodes.
        method: What made the map.
        confidence: The chance that the map fits the pair on which it was last judged.
        notes: Anything unusual, such as a mirror or a face that is not registered.
        perspective: Zero, but for a projective rig.
        heads: What became of each face. A file keeps neither these nor the faces.
        vis_faces: The faces found in the visible image, largest first.
        ir_faces: Likewise in the thermal image.

    Example:
        >>> match = crossface.register("vis.png", "ir.png")
        >>> match.transform([[120, 80]]), match.warp("depth.png")
    """

    vis_shape: tuple[int, int]
    ir_shape: tuple[int, int]
    affine: np.ndarray
    bend: np.ndarray = field(default_factory=lambda: np.zeros((2, 2, 2)), repr=False)
    origin: tuple[float, float] = (0.0, 0.0)
    spacing: float = 1.0
    method: str = "given"
    confidence: float = 1.0
    notes: tuple[str, ...] = ()
    perspective: tuple[float, float] = (0.0, 0.0)
    heads: tuple[HeadFit, ...] = field(default=(), repr=False)
    vis_faces: tuple[Face, ...] = field(default=(), repr=False)
    ir_faces: tuple[Face, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, transform: Transform) -> Registration:
        """A registration as it is, or from its file."""
        return transform if isinstance(transform, Registration) else cls.load(transform)

    @classmethod
    def of_matrix(
        cls, vis_shape: tuple[int, ...], ir_shape: tuple[int, ...], matrix: np.ndarray
    ) -> Registration:
        """The unbent map of a 2 x 3 or 3 x 3 matrix, from thermal to visible pixels."""
        matrix = homogeneous(matrix) if len(matrix) == 2 else matrix / matrix[2, 2]
        shapes = (vis_shape[0], vis_shape[1]), (ir_shape[0], ir_shape[1])
        return cls(*shapes, matrix[:2], perspective=(float(matrix[2, 0]), float(matrix[2, 1])))

    @classmethod
    def sampled(
        cls,
        vis_shape: tuple[int, ...],
        ir_shape: tuple[int, ...],
        to_visible: Callable[[np.ndarray], np.ndarray],
        *,
        affine: np.ndarray | None = None,
        region: ArrayLike | None = None,
        cells: int = 32,
    ) -> Registration:
        """Tabulate a map over a thermal `region` (x0, y0, x1, y1), smoothed where it might fold.

        `affine`, 2 x 3 or 3 x 3, is the map that holds beyond the region. It is fitted if None.
        """
        corners = np.reshape((0, 0, *ir_shape[1::-1]) if region is None else region, (2, 2))
        spacing = float(np.ptp(corners, axis=0).max() / cells)
        columns, rows = np.ceil(np.ptp(corners, axis=0) / spacing - 1e-9).astype(int) + 1
        nodes = corners[0] + spacing * lattice(rows, columns)
        targets = to_visible(nodes)
        unbent = cls.of_matrix(
            vis_shape, ir_shape, fit_affine(nodes, targets) if affine is None else affine
        )
        bend = (project(np.linalg.inv(unbent.matrix), targets) - nodes).reshape(rows, columns, 2)
        while steepest(bend, spacing) > MAX_SLOPE:
            bend = cv2.GaussianBlur(bend, (0, 0), 1.0, borderType=cv2.BORDER_REPLICATE)
        origin = (float(corners[0, 0]), float(corners[0, 1]))
        return replace(unbent, bend=bend, origin=origin, spacing=spacing)

    @property
    def matrix(self) -> np.ndarray:
        """3 x 3, from thermal to visible pixels: the map without its bend."""
        return np.vstack([self.affine, (*self.perspective, 1)])

    @property
    def mirrored(self) -> bool:
        """Whether one image is the mirror image of the other."""
        return bool(np.linalg.det(self.matrix) < 0)

    def transform(self, points: ArrayLike) -> np.ndarray:
        """Map (x, y) points of the visible image into the thermal one. Any shape is kept."""
        straight = project(np.linalg.inv(self.matrix), as_points(points, 2))
        wanted = straight.reshape(-1, 2)
        thermal, moving = wanted.copy(), np.arange(len(wanted))
        for _ in range(100):
            previous = thermal[moving]
            thermal[moving] = following = wanted[moving] - self._bend_at(previous)
            if not len(moving := moving[(np.abs(following - previous) > 1e-7).any(axis=1)]):
                break
        return thermal.reshape(straight.shape)

    def inverse(self, points: ArrayLike) -> np.ndarray:
        """Map (x, y) points of the thermal image into the visible one. Any shape is kept."""
        thermal = as_points(points, 2)
        return project(self.matrix, thermal + self._bend_at(thermal))

    def warp(
        self,
        image: images.Source,
        *,
        fill: float | None = 0,
        nearest: bool | None = None,
        cubic: bool = True,
    ) -> np.ndarray:
        """Resample an image of the visible camera onto the thermal grid.

        Args:
            image: A path, an array or an `Image`, of the size that the map was made for.
            fill: For the pixels that the image does not reach. None repeats its edge.
            nearest: Whether to take the nearest pixel, and never mix values. None does so for
                images that change in sheer steps, as labels, masks and depth maps do.
            cubic: Whether an 8-bit picture is interpolated cubically. False is softer and quicker.

        Returns:
            The image in its own type and channels. Its holes are NaN, or 0 in whole numbers.

        Example:
            >>> labels = match.warp("labels.png", fill=255)
        """
        return self._sampler(image, back=False).filled(fill, nearest, cubic)

    def unwarp(
        self,
        image: images.Source,
        *,
        fill: float | None = 0,
        nearest: bool | None = None,
        cubic: bool = True,
    ) -> np.ndarray:
        """Resample an image of the thermal camera onto the visible grid. Otherwise as `warp`."""
        return self._sampler(image, back=True).filled(fill, nearest, cubic)

    def warp_image(
        self, image: images.Source, *, nearest: bool | None = None, cubic: bool = True
    ) -> images.Image:
        """As `warp`, but keeps the unit and the mark. What is not reached is a hole."""
        return self._sampler(images.load_photo(image), back=False).described(nearest, cubic)

    def unwarp_image(
        self, image: images.Source, *, nearest: bool | None = None, cubic: bool = True
    ) -> images.Image:
        """As `unwarp`, but keeps the unit and the mark. What is not reached is a hole."""
        return self._sampler(images.load(image), back=True).described(nearest, cubic)

    def coverage(self) -> np.ndarray:
        """A mask of the thermal pixels that the visible frame reaches."""
        return self._coverage.copy()

    @cached_property
    @one_blas_thread
    def to_visible_map(self) -> np.ndarray:
        """`inverse` of every thermal pixel: H x W x (x, y) in float32, as `cv2.remap` takes it."""
        height, width = self.ir_shape
        matrix = self.matrix if any(self.perspective) else self.affine
        linear, shift = matrix[:, :2], matrix[:, 2]
        # Bilinear weights separate, so the whole map is two products.
        across = self._hats(width, self.origin[0], self.bend.shape[1])
        down = self._hats(height, self.origin[1], self.bend.shape[0])
        rows = across @ (self.bend @ linear.T) + np.arange(width)[:, None] * linear[:, 0] + shift
        rows = np.concatenate([rows, np.broadcast_to(linear[:, 1], (1, width, len(matrix)))])
        down = np.column_stack([down, np.arange(height)]).astype(np.float32)
        rays = (down @ rows.reshape(len(rows), -1).astype(np.float32)).reshape(height, width, -1)
        return rays[..., :2] / rays[..., 2:] if any(self.perspective) else rays

    @cached_property
    def to_thermal_map(self) -> np.ndarray:
        """`transform` of every visible pixel, likewise. It is interpolated between exact nodes."""
        height, width = self.vis_shape
        finest = self.spacing * self._step.min() / 3 if self.bend.any() else np.inf
        step = int(
            np.clip(finest, max(height, width) / 512 + 1, max(height, width) / _INVERSE_NODES + 1)
        )
        rows, columns = height // step + 3, width // step + 3
        nodes = self.transform(step * (lattice(rows, columns) - 0.5) - 0.5)
        coarse = nodes.astype(np.float32).reshape(rows, columns, 2)
        fine = cv2.resize(coarse, (columns * step, rows * step))
        return fine[step : step + height, step : step + width]

    def check_shapes(self, vis: images.Image, ir: images.Image) -> None:
        """Refuse frames that cannot come from the rig that this transform describes."""
        if (vis.shape, ir.shape) != (self.vis_shape, self.ir_shape):
            raise InputError(
                f"the pair of {vis.name} is {size_of(vis.shape)} and {size_of(ir.shape)}, but the "
                f"transform was made for {size_of(self.vis_shape)} and "
                f"{size_of(self.ir_shape)}; "
                "register it afresh"
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON file that docs/formats/transforms.md describes."""
        image_file.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Registration:
        """Read a file that `save` wrote, in this or any earlier release."""
        return image_file.load(path, cls)

    @cached_property
    def _coverage(self) -> np.ndarray:
        return _inside(self.to_visible_map, self.vis_shape)

    @cached_property
    def _step(self) -> np.ndarray:
        """Visible pixels to a thermal one, along the visible x and y."""
        middle = np.array(self.ir_shape[::-1]) / 2
        return np.linalg.norm(tangent(self.matrix, middle)[:, :2], axis=1)

    def _sampler(self, source: images.Source, *, back: bool) -> Sampler:
        image = as_it_is(source) or (images.load if back else images.load_photo)(source)
        camera, shape = ("thermal", self.ir_shape) if back else ("visible", self.vis_shape)
        if image.shape != shape:
            raise InputError(
                f"{image.name} is {size_of(image.shape)}, but the transform was made "
                f"for a {camera} image of {size_of(shape)}; register this pair afresh"
            )
        if back:
            return Sampler(
                image, self.to_thermal_map, 1 / self._step, _inside(self.to_thermal_map, shape)
            )
        return Sampler(image, self.to_visible_map, self._step, self.coverage())

    def _bend_at(self, points: np.ndarray) -> np.ndarray:
        last = np.array(self.bend.shape[1::-1]) - 1
        position = np.clip(np.nan_to_num(points - self.origin) / self.spacing, 0, last)
        cell = np.minimum(position.astype(int), last - 1)
        x, y = cell[..., 0], cell[..., 1]
        right, down = np.split(position - cell, 2, axis=-1)
        top = self.bend[y, x] * (1 - right) + self.bend[y, x + 1] * right
        bottom = self.bend[y + 1, x] * (1 - right) + self.bend[y + 1, x + 1] * right
        return top * (1 - down) + bottom * down

    def _hats(self, length: int, origin: float, nodes: int) -> np.ndarray:
        position = np.clip((np.arange(length) - origin) / self.spacing, 0, nodes - 1)
        return np.maximum(1 - np.abs(position[:, None] - np.arange(nodes)), 0)


Transform = Registration | str | os.PathLike[str]


def _inside(where: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return cv2.inRange(where, np.array([-0.5, -0.5]), np.subtract(shape[::-1], 0.5)) > 0
