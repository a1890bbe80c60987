"""A sample in three spectra, simulated from scikit-image's portrait of Eileen Collins (NASA)."""

import cv2
import numpy as np
import skimage.data
import torch

from crossface.faces.frame import HEAD_SIDE
from crossface.io.images import apply_palette, to_rgb8
from crossface.training.data.corpus import Corpus
from crossface.training.data.subjects import own_subject
from crossface.training.simulation.fields import blur
from crossface.training.simulation.nir import near_infrared
from crossface.training.simulation.thermal import thermal

_SEED = 5


def _rewind_for_heat() -> None:
    """Go to a fixed place in the random stream, so that the NIR's draws do not change the heat."""
    torch.manual_seed(_SEED)
    torch.rand(58)
    torch.randn(1)
    torch.rand(53)


def simulated_sample() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Colour, NIR and thermal pictures. The thermal camera is turned, nearer and to one side."""
    subject = own_subject(skimage.data.astronaut())
    heads = Corpus([subject], HEAD_SIDE, torch.device("cpu"))[:]
    with torch.random.fork_rng([]):
        torch.manual_seed(_SEED)
        nir = torch.lerp(0.2 * heads.colour[:, :1], near_infrared(heads, (0.8, 0.8)), heads.person)
        _rewind_for_heat()
        heat, matte = thermal(heads, spectacled=0)
    grey = blur(0.08 + 0.8 * heat * matte, 0.004)[0, 0].clamp(0, 1).numpy()
    camera = cv2.getRotationMatrix2D((150, 110), 9, 1.2)
    grey = cv2.warpAffine(grey, camera, grey.shape, borderMode=cv2.BORDER_REPLICATE)
    return subject.colour, to_rgb8(nir[0, 0].clamp(0, 1).numpy()), apply_palette(grey, "iron")
