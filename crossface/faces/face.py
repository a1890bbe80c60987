"""What is known about one face."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from crossface.faces import topology
from crossface.faces.crops import crop_face
from crossface.faces.frame import Frame, head_rotation
from crossface.faces.silhouette import PersonMask, head_outline

SIGMA_PER_MEAN_ERROR = np.sqrt(np.pi / 2)  # the networks predict the mean error


@dataclass(frozen=True, eq=False)
class Face:
    """A face, in pixels of the upright image. Depth grows away from the camera.

    Attributes:
        mesh: 468 x 3 points, in MediaPipe's order.
        irises: 10 x 3: for each eye, the centre and four points of the rim.
        uncertainty: For each point of `mesh`, the standard deviation along x or y.
        person: The mask of the head, hair and shoulders, from which `silhouette` is drawn.
        score: From 0 to 1, how sure it is that this is a face.

    Example:
        >>> face = crossface.find_faces("nir.png")[0]
        >>> yaw, pitch, roll = face.pose
    """

    mesh: np.ndarray = field(repr=False)
    irises: np.ndarray = field(repr=False)
    uncertainty: np.ndarray = field(repr=False)
    person: PersonMask = field(repr=False)
    score: float

    @cached_property
    def frame(self) -> Frame:
        """The head's centre, height and roll."""
        return Frame.of(self.mesh)

    def changed(self, **changes: Any) -> Self:
        """With other values for all but its mesh, so that its `frame` need not be fitted again."""
        face = replace(self, **changes)
        vars(face)["frame"] = self.frame
        return face

    @property
    def size(self) -> float:
        """The height from the top of the mesh to the chin, as it would be seen from the front."""
        return self.frame.size

    @property
    def relative_uncertainty(self) -> float:
        """The median of `uncertainty`, in face heights."""
        return float(np.median(self.uncertainty)) / self.size

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of the mesh."""
        (left, top, _), (right, bottom, _) = self.mesh.min(0).tolist(), self.mesh.max(0).tolist()
        return left, top, right, bottom

    @property
    def pose(self) -> tuple[float, float, float]:
        """Yaw (to the image's right), pitch (up) and roll (clockwise), in degrees."""
        rotation = head_rotation(self.mesh)
        yaw = np.arctan2(-rotation[2, 0], rotation[2, 2])
        pitch = np.arcsin(np.clip(rotation[2, 1], -1, 1))
        return (
            -float(np.degrees(yaw)),
            -float(np.degrees(pitch)),
            float(np.degrees(self.frame.roll)),
        )

    @property
    def five_points(self) -> np.ndarray:
        """5 x 2: the eyes, the nose tip and the corners of the mouth."""
        return topology.five_points(self.mesh)[:, :2]

    @cached_property
    def silhouette(self) -> np.ndarray:
        """The closed outline of the head and hair: 128 x 2, evenly spaced, clockwise."""
        return head_outline(self.person, self.mesh)

    def crop(self, pixels: np.ndarray, kind: str = "paper") -> np.ndarray:
        """This face's canonical crop of `pixels`; see `crop_face`."""
        return crop_face(pixels, self, kind)

    def to_record(self) -> dict[str, Any]:
        """The box, score, pose, mesh, uncertainty and silhouette, ready for JSON."""

        def rounded(values: Any) -> Any:
            return np.round(np.asarray(values, float), 2).tolist()

        return {
            "box": rounded(self.box),
            "score": round(self.score, 3),
            "pose": dict(zip(("yaw", "pitch", "roll"), rounded(self.pose), strict=True)),
            "mesh": rounded(self.mesh),
            "uncertainty": rounded(self.uncertainty),
            "silhouette": rounded(self.silhouette),
        }
