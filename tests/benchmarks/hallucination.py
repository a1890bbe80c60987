"""`hallucinate`: recognition, pictures and speed. `--full` adds realism and the ablations.

Name parts to run only those: python -m tests.benchmarks.hallucination speed spill
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from skimage.color import deltaE_ciede2000, rgb2lab
from torch import nn

import crossface
from crossface.evaluation.recognition.matching import match
from crossface.faces import main_face
from crossface.faces.frame import HEAD_SIDE
from crossface.faces.skin.cheek import cheek_patches
from crossface.hallucination.generator import Generator
from crossface.hallucination.synthesis.textures import SKIN_TONES
from crossface.io import images
from crossface.recognition.embedders import load_recogniser
from crossface.runtime.modules import restore
from crossface.runtime.weights import read_weights
from crossface.training.data.corpus import Corpus
from crossface.training.data.public_sets import held_out
from crossface.training.simulation.fields import blur
from crossface.training.simulation.nir import near_infrared
from crossface.training.simulation.sample import simulated_sample
from crossface.training.simulation.scenes import cameras
from tests.benchmarks import hallucination_pictures as pictures
from tests.benchmarks.common import DATA, PEER_PYTHON, REAL, RECOGNISER, seconds, table
from tests.benchmarks.simulated import pixels, public_sets
from tests.recordings import scenes

WEIGHTS = os.environ.get("CROSSFACE_WEIGHTS")  # to measure a new run before it is bundled
hallucinate = partial(crossface.hallucinate, weights=WEIGHTS)
recogniser = cache(partial(load_recogniser, RECOGNISER))


def embed(sources):
    """SFace's view of each picture, whose face is found afresh. NaN where there is none."""
    vectors = np.full((len(sources), 128), np.nan, np.float32)
    for vector, picture in zip(vectors, map(images.read, sources), strict=True):
        if faces := crossface.find_faces(picture, smallest=1):
            vector[:] = recogniser().embed_faces([(picture, faces[0])])[0]
    return vectors


def real_pairs(folder=DATA / "nir-pairs"):
    nir = images.find_images(folder / "nir")
    names = [path.relative_to(folder / "nir") for path in nir]
    people = np.array([name.parts[0].split(".")[0].split("_")[0] for name in names])
    return nir, images.find_images(folder / "vis"), people


def real_sets():
    folders = DATA / "nir-pairs", REAL / "nir-people"
    return {folder.name: real_pairs(folder) for folder in folders if folder.is_dir()}


def by_person(values, people):
    return np.array([values[people == person].mean(0) for person in sorted(set(people))])


def london(views, *, unseen=True):
    people = sorted({path.stem[:3] for path in (DATA / "london/images").iterdir()})
    people = [person for person in people if (person in held_out(people)) == unseen]
    names = [f"london/images/{person}_{view:02}.jpg" for person in people for view in views]
    return [subject for subject in map(public_sets().london, names) if subject]


def simulated_nir(subjects, *, hard):
    """`hard` fades pigments further than training ever does, through a soft and noisy camera."""
    heads = Corpus(subjects, HEAD_SIDE, torch.device("cpu"))[:]
    head = near_infrared(heads, (1.15, 1.45) if hard else (0.5, 1.0))
    scene = cameras.nir_scene(head, heads.person, torch.zeros_like(head))
    if hard:
        scene = blur(scene, 1.0 / HEAD_SIDE) + 0.015 * torch.randn_like(scene)
    return [pixels(image) for image in scene]


def recognition():
    """Each person counts once. The rivals are the set's other people and the 200 portraits."""
    strangers, rows = embed(images.find_images(DATA / "portraits")), []
    for name, (nir, vis, people) in real_sets().items():
        gallery, scores = embed(vis), []
        for probes in (embed(nir), embed([hallucinate(path) for path in nir])):
            others = np.where(people[:, None] == people, -1, probes @ gallery.T)
            rival = np.nanmax(np.hstack([others, probes @ strangers.T]), 1)
            genuine = (probes * gallery).sum(1)
            scores.append(by_person(np.column_stack([genuine, genuine - rival]), people))
        for measure, raw, coloured in zip(
            ("cosine", "margin"), *(s.T for s in scores), strict=True
        ):
            gains = coloured - raw
            gain = f"{gains.mean():+.3f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.3f}"
            means = float(raw.mean()), float(coloured.mean())
            rows.append([f"`{name}`, {measure}", *means, gain, f"{sum(gains > 0)} of {len(gains)}"])
    table("SFace on real NIR", ["", "Raw", "Hallucinated", "Gain", "People who gain"], rows)


def simulator():
    """Whether simulated NIR moves embeddings the way that real NIR does."""
    torch.manual_seed(4)
    names = sorted(name for name in public_sets().meshes if name.startswith("fairface/val"))
    subjects = london([3, 8]) + [s for s in map(public_sets().fairface, names[::10]) if s]
    shifts = embed(simulated_nir(subjects, hard=False)) - embed([s.colour for s in subjects])
    simulated, rows = np.nanmean(shifts, 0), []
    for name, (nir, vis, people) in real_sets().items():
        real = by_person(embed(nir) - embed(vis), people).mean(0)
        lengths = np.linalg.norm([real, simulated], axis=1)
        rows.append([f"`{name}`", *lengths.tolist(), float(real @ simulated / lengths.prod())])
    header = ["", "Real length", "Simulated length", "Cosine between them"]
    table("Mean shift of the embedding from colour to NIR", header, rows)


@cache
def simulated_protocol():
    torch.manual_seed(1)
    fronts, others = london([3]), london([2, 4, 7, 8, 9]) * 3
    distractors = images.find_images(DATA / "fairface/val")
    gallery = embed([subject.colour for subject in fronts] + distractors)
    names = np.array([subject.identity for subject in fronts] + [path.name for path in distractors])
    found = np.isfinite(gallery[:, 0])
    probes = simulated_nir(others, hard=True)
    return probes, [subject.identity for subject in others], gallery[found], list(names[found])


def scored(translate):
    probes, *rest = simulated_protocol()
    shown = [translate(probe) if crossface.find_faces(probe) else probe for probe in probes]
    metrics = match(embed(shown), *rest).metrics
    return [100 * metrics["rank1"], 100 * (1 - metrics["vr_far_1e-3"])]


def simulated_recognition():
    rows = [["Raw", *scored(lambda probe: probe)], ["Hallucinated", *scored(hallucinate)]]
    probes, _, gallery, _ = simulated_protocol()
    title = (
        f"Simulated NIR: {len(probes)} probes of 20 held-out people, {len(gallery)} in the gallery"
    )
    table(title, ["", "Rank-1, %", "Missed at FAR 0.1%, %"], rows)


def complexion():
    """The textures are real cheeks; the result's cheeks are found afresh."""
    cheeks = [np.mean(cheek_patches(s.colour, s.mesh), 0).astype(np.uint8) for s in london([3])] + [
        np.full((15, 15, 3), tone, np.uint8) for tone in SKIN_TONES
    ]
    errors = []
    for path in real_pairs()[0]:
        for patch in cheeks:
            colour = hallucinate(path, patch)
            result = np.mean(cheek_patches(colour, main_face(colour).mesh), (0, 1, 2))
            errors.append(
                deltaE_ciede2000(rgb2lab(result / 255), rgb2lab(patch.mean((0, 1)) / 255))
            )
    row = [len(errors), float(np.mean(errors)), float(np.max(errors))]
    table("Cheek against texture on real NIR, CIEDE2000", ["Results", "Mean", "Worst"], [row])


def realism():
    from transformers import AutoModel

    dino = AutoModel.from_pretrained("facebook/dinov2-small").eval()

    @torch.no_grad()
    def features(crop):
        scaled = (cv2.resize(crop, (224, 224)) / 255 - (0.485, 0.456, 0.406)) / (
            0.229,
            0.224,
            0.225,
        )
        vector = dino(torch.tensor(scaled).float().permute(2, 0, 1)[None]).pooler_output[0]
        return (vector / vector.norm()).numpy()

    scores = []
    for nir, vis, _ in zip(*real_pairs(), strict=True):
        raw = crossface.align(nir, crop="256")
        tint = (raw / raw[128:160, 64:192].mean() * SKIN_TONES[4]).clip(0, 255).astype(np.uint8)
        truth = features(crossface.align(vis, crop="256"))
        scores.append(
            [features(crop) @ truth for crop in (raw, tint, hallucinate(nir, crop="256"))]
        )
    scores, people = np.array(scores), real_pairs()[2]
    rows = [["All 8 pairs", *scores.mean(0).tolist()]]
    rows += [[f"`{p}`", *scores[people == p].mean(0).tolist()] for p in sorted(set(people))]
    header = ["", "Raw", "Flat skin tint", "Hallucinated"]
    table("DINOv2 cosine to the colour photo, real NIR", header, rows)


def cyclegan():
    """The nine-block generator of Zhu et al. 2017. Untrained, which does not change its speed."""

    def layer(inputs, outputs, size, stride=1):
        conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, padding_mode="reflect")
        return nn.Sequential(conv, nn.InstanceNorm2d(outputs), nn.ReLU(True))

    class Residual(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    down = [layer(3, 64, 7), layer(64, 128, 3, 2), layer(128, 256, 3, 2)]
    blocks = [Residual(layer(256, 256, 3), layer(256, 256, 3)[:2]) for _ in range(9)]
    up = [
        nn.Sequential(
            nn.ConvTranspose2d(n, n // 2, 3, 2, 1, 1), nn.InstanceNorm2d(n // 2), nn.ReLU()
        )
        for n in (256, 128)
    ]
    return nn.Sequential(*down, *blocks, *up, layer(64, 3, 7)[0], nn.Tanh()).eval()


def placed(index, width=640, height=480):
    """A real NIR face, three quarters of the frame high, at a place that depends on `index`."""
    path = real_pairs()[0][index % 8]
    size = height * 7 // 12, height * 3 // 4
    face = cv2.resize(images.to_rgb8(images.read(path))[..., 0], size, interpolation=cv2.INTER_AREA)
    left, room = (180 + index) % (width - size[0]), width - size[0]
    return cv2.copyMakeBorder(face, height - size[1], 0, left, room - left, cv2.BORDER_REPLICATE)


def timed(*arguments):
    start = time.perf_counter()
    run("hallucinate", *arguments)
    return time.perf_counter() - start


def seconds_a_frame(frames, device):
    with tempfile.TemporaryDirectory() as folder:
        for i in range(frames):
            images.write(Path(folder, "nir", f"{i}.png"), placed(i))
        return timed(Path(folder, "nir"), "--out", Path(folder, "vis"), "--device", device) / frames


def frames_a_second(width, height, count):
    """A head that sways all the time, and changes its expression twice a second."""
    stills, random = [placed(index, width, height) for index in (0, 1)], np.random.default_rng(0)
    frame = main_face(stills[0]).frame

    def film():
        for index in range(count):
            matrix = scenes.head_motion(index, (frame.x, frame.y), frame.size)
            yield scenes.moved(stills[index // 15 % 2], matrix, 1, random)

    with tempfile.TemporaryDirectory() as folder:
        crossface.write_frames(Path(folder, "nir.mp4"), film(), rate=30)
        return count / timed(Path(folder, "nir.mp4"), "--out", Path(folder, "colour.mp4"))


def speed(frames=300):
    peer, image = cyclegan().requires_grad_(False), torch.rand(1, 3, 256, 256)
    nir = placed(0)
    faces = crossface.find_faces(nir)
    times = {
        "CycleGAN's generator at 256 px, torch": seconds(lambda: peer(image), 3),
        "`hallucinate` of a face already found": seconds(lambda: hallucinate(nir, faces=faces), 30),
        f"The command, on {frames} files of 640 x 480": seconds_a_frame(frames, "cpu"),
    }
    slowest = max(times.values())
    rows = [[name, 1e3 * each, slowest / each] for name, each in times.items()]
    table("Still images", ["", "ms a face", "Times faster"], rows)
    sizes = (640, 480, 600), (1920, 1080, 240)
    rows = [[f"{w} x {h}, {count} frames", frames_a_second(w, h, count)] for w, h, count in sizes]
    table("Video, file to file", ["", "Frames a second"], rows)
    if torch.cuda.is_available():
        cuda_speed()


def cuda_speed(batch=128):
    module = restore(Generator(), read_weights("synthesis").of("generator")).eval()
    module = module.to("cuda", memory_format=torch.channels_last)
    inputs = [tensor.cuda().repeat_interleave(batch, 0) for tensor in module.example()]
    nir = simulated_sample()[1]

    def generate():
        with torch.inference_mode(), torch.autocast("cuda", torch.float16):
            module(*inputs)
        torch.cuda.synchronize()

    cpu, cuda = (partial(hallucinate, nir, device=device) for device in ("cpu", "cuda"))
    rows = [
        [
            f"Generator, batches of {batch} on the GPU, faces a second",
            round(batch / seconds(generate)),
        ],
        ["`hallucinate`, one image at a time, images a second", round(1 / seconds(cuda))],
        *(
            [f"A folder of 5,000, `--device {d}`, a second", round(1 / seconds_a_frame(5000, d))]
            for d in ("cpu", "auto", "cuda")
        ),
        ["Mean difference from the CPU's result, levels", float(cv2.absdiff(cpu(), cuda()).mean())],
    ]
    table(f"CUDA, half precision, {torch.cuda.get_device_name()}", ["", "Value"], rows)


def run(*arguments):
    command = [Path(sys.executable).with_name("crossface"), *arguments]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def ablation(steps=150):
    """Fine-tune on unaligned pairs: NIR simulated from some views, colour from the others."""
    torch.manual_seed(3)
    rows = []
    with tempfile.TemporaryDirectory() as home:
        turned = london([2, 8, 9], unseen=False)
        sides = {"nir": zip(turned, simulated_nir(turned, hard=False), strict=True)}
        sides["vis"] = [(subject, subject.colour) for subject in london([3, 4, 7], unseen=False)]
        for side, shown in sides.items():
            for i, (subject, picture) in enumerate(shown):
                images.write(Path(home, side, subject.identity, f"{i}.png"), picture)
        for flags in ([], ["--no-alignment"], ["--no-texture-prior"]):
            out, folders = Path(home, f"run{len(rows)}"), [Path(home, side) for side in sides]
            run("train", "synthesis", *folders, "-o", out, "--steps", steps, "--batch", 8, *flags)
            name = f"`{flags[0]}`" if flags else "Both stages"
            rows.append([name, *scored(partial(crossface.hallucinate, weights=out))])
    header = [f"{steps} steps of 8", "Rank-1, %", "Missed at FAR 0.1%, %"]
    table("Ablation on London's unaligned views, simulated NIR", header, rows)


def main():
    parts = {"speed": speed}
    if (REAL / "night").is_dir():
        parts["spill"] = partial(pictures.spill, hallucinate)
        parts["dark_skin"] = partial(pictures.dark_skin, hallucinate)
        parts["flicker"] = partial(pictures.flicker, hallucinate, WEIGHTS)
    if RECOGNISER and PEER_PYTHON:
        quality = [recognition, simulator, simulated_recognition, complexion]
        if {"--full", "realism", "ablation"} & set(sys.argv):
            quality += [realism, ablation]
        parts |= {part.__name__: part for part in quality}
    else:
        print("hallucination: quality skipped; set CROSSFACE_RECOGNISER and CROSSFACE_PEER_PYTHON")
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
