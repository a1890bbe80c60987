"""MediaPipe's mesh of each image named on standard input. Runs in the peer's environment."""

import json
import sys
import time

import cv2
import mediapipe

mesher = mediapipe.solutions.face_mesh.FaceMesh(
    static_image_mode=True, max_num_faces=10, refine_landmarks=True
)
for line in sys.stdin:
    image = cv2.cvtColor(cv2.imread(line.strip()), cv2.COLOR_BGR2RGB)
    start = time.perf_counter()
    found, pad = mesher.process(image).multi_face_landmarks, 0
    seconds = time.perf_counter() - start
    if not found:  # it misses tight crops unless they are padded
        pad = len(image) // 4
        image = cv2.copyMakeBorder(image, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
        found = mesher.process(image).multi_face_landmarks
    height, width = image.shape[:2]
    meshes = [
        [(p.x * width - pad - 0.5, p.y * height - pad - 0.5) for p in face.landmark[:468]]
        for face in found or []
    ]
    print(json.dumps({"meshes": meshes, "seconds": seconds}))
