"""Label colour faces with MediaPipe, the teacher of the geometry model.

MediaPipe needs NumPy 1, so this file runs alone, in an environment with `mediapipe==0.10.21`:

    python -P teacher.py DATA OUT.npz
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import mediapipe
import numpy as np

MASK_SIDE = 128
POINTS = 478  # the mesh and ten iris points


def _mesh(model: Any, image: np.ndarray, pad: int) -> np.ndarray:
    padded = cv2.copyMakeBorder(image, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
    found = model.process(padded).multi_face_landmarks
    if not found:
        return np.full((POINTS, 3), np.nan, np.float32)
    height, width = padded.shape[:2]
    points = np.array([(p.x, p.y, p.z) for p in found[0].landmark]) * (width, height, width)
    return (points - (pad + 0.5, pad + 0.5, 0)).astype(np.float32)


def label(data: Path, out: Path) -> None:
    """Write each image's mesh, the mesh of its mirror image, and its person mask."""
    solutions = mediapipe.solutions
    mesher = solutions.face_mesh.FaceMesh(
        static_image_mode=True, refine_landmarks=True, min_detection_confidence=0.3
    )
    segmenter = solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)
    paths = sorted(data.glob("london/images/*.jpg")) + sorted(data.glob("fairface/*/*.jpg"))
    meshes, mirrored, masks = [], [], []
    for path in paths:
        image = cv2.cvtColor(np.asarray(cv2.imread(str(path))), cv2.COLOR_BGR2RGB)
        pad = len(image) // 4 if "fairface" in path.parts else 0
        meshes.append(_mesh(mesher, image, pad))
        mirrored.append(_mesh(mesher, cv2.flip(image, 1), pad))
        mask = segmenter.process(image).segmentation_mask
        mask = cv2.resize(mask, (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA)
        masks.append(np.round(mask * 255).astype(np.uint8))
    names = [path.relative_to(data).as_posix() for path in paths]
    np.savez(out, names=names, meshes=meshes, mirrored=mirrored, masks=masks)


if __name__ == "__main__":
    label(Path(sys.argv[1]), Path(sys.argv[2]))
