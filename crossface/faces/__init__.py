"""One face model for visible, NIR and thermal images: box, mesh, pose and silhouette."""

from crossface.faces.crops import CROPS, crop_face
from crossface.faces.drawing import draw_faces
from crossface.faces.face import Face
from crossface.faces.finding import find_faces, main_face, required_faces

__all__ = [
    "CROPS",
    "Face",
    "crop_face",
    "draw_faces",
    "find_faces",
    "main_face",
    "required_faces",
]
