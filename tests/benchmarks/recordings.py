"""The tracker beside MediaPipe's: steadiness under known motion, speed, and memory.

python -m tests.benchmarks.recordings [speed] [--full]
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import crossface
from tests.benchmarks.common import DATA, PEER_PYTHON, REAL, table
from tests.recordings.scenes import head_motion, moved, unmoved

SETS = {
    "Colour, London": (DATA / "london" / "images", "*_03.jpg"),
    "NIR, `night`": (REAL / "night", "*/*"),
    "Thermal, `speakingfaces`": (DATA / "speakingfaces" / "ir", "*"),
}
CLIPS, FRAMES, NOISE, SETTLING = 5, 90, 4, 15


def film(picture, path, seed, count=FRAMES):
    """Write a 640 x 480 video of the picture's head in seeded motion, and return that motion."""
    head = crossface.find_faces(picture)[0].frame
    zoom = 190 / head.size
    matrix = np.array([[zoom, 0, 320 - zoom * head.x], [0, zoom, 240 - zoom * head.y]])
    still = cv2.warpAffine(crossface.images.load(picture).rgb8, matrix, (640, 480))
    motions = [head_motion(index, (320, 240), 190, seed) for index in range(count)]
    random = np.random.default_rng(seed)
    crossface.write_frames(path, (moved(still, m, NOISE, random) for m in motions), rate=30)
    return motions


def ours(video):
    start, tracker, meshes = time.perf_counter(), crossface.Tracker(), []
    for frame in crossface.frames(video):
        faces = list(tracker.update(frame).values())
        meshes.append(faces[0].mesh[:, :2] if faces else np.full((468, 2), np.nan))
    return np.array(meshes), time.perf_counter() - start


def peer(video):
    script, out = Path(__file__).with_name("mediapipe_tracking.py"), video.with_suffix(".npz")
    subprocess.run([PEER_PYTHON, "-P", script, video, out], check=True, capture_output=True)
    found = np.load(out)
    return found["meshes"], float(found["seconds"])


METHODS = {"crossface": ours} | ({"MediaPipe": peer} if PEER_PYTHON else {})


def steadiness(scratch):
    rows = []
    for title, (folder, pattern) in SETS.items():
        if not (files := sorted(folder.glob(pattern))):
            continue
        scores = {name: [] for name in METHODS}
        for seed, picture in enumerate(files[:: len(files) // CLIPS][:CLIPS]):
            motions = film(picture, video := scratch / "clip.mp4", seed)
            for name, method in METHODS.items():
                steady = map(unmoved, method(video)[0], motions, strict=False)
                path = np.array(list(steady))[SETTLING:]
                jitter = np.linalg.norm(np.diff(path, axis=0), axis=2).mean()
                scores[name].append((jitter, np.linalg.norm(path - path.mean(0), axis=2).mean()))
        whole = {name: np.isfinite(found)[:, 0] for name, found in scores.items()}
        shared = np.all(list(whole.values()), axis=0)
        for name, found in scores.items():
            means = np.array(found)[shared].mean(0) if shared.any() else (np.nan, np.nan)
            rows.append([title, name, f"{whole[name].sum()} of {CLIPS}", *map(float, means)])
    table("Steadiness", ["Faces", "Tracker", "Clips followed", "Jitter, px", "Wander, px"], rows)


def speed(scratch):
    film(
        sorted((DATA / "london" / "images").glob("*_03.jpg"))[7], video := scratch / "a.mp4", 0, 600
    )
    rows = [[name, 600 / min(run(video)[1] for _ in range(3))] for name, run in METHODS.items()]
    table("Tracking a 640 x 480 video, with decoding", ["Tracker", "Frames a second"], rows)


def memory(scratch):
    picture = cv2.resize(crossface.images.read(DATA / "speakingfaces/ir/frame_s1.png"), (160, 120))
    clip = [np.roll(picture, round(6 * np.sin(i * np.pi / 50)), axis=1) for i in range(100)]
    rows = []
    for count in (10_000, 100_000):
        crossface.write_frames(video := scratch / "long.mp4", (clip[i % 100] for i in range(count)))
        call = [sys.executable, "-m", "crossface", "measure", video, "--out", f"{count}.csv"]
        subprocess.run(call, check=True, capture_output=True, cwd=scratch)
        rows.append([count, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10])
    table("Memory of `measure` on a 160 x 120 video", ["Frames", "Peak MB"], rows)


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(print(f"\nSkipped the recordings: no real images at {DATA}."))
    parts = {"memory": memory} if "--full" in sys.argv or "memory" in sys.argv else {}
    parts |= {"steadiness": steadiness, "speed": speed}
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in parts if name in sys.argv] or parts:
            parts[name](Path(scratch))
