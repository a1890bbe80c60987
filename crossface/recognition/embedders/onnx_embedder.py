"""Any face embedder saved as ONNX."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crossface.errors import InputError
from crossface.recognition.embedders.base import Recogniser
from crossface.recognition.embedders.onnx_graph import quickened, read_model, scales_its_input
from crossface.recognition.embedders.preprocessing import Preprocessing
from crossface.runtime.networks import open_session

if TYPE_CHECKING:
    from torch import nn

_DTYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}


class OnnxRecogniser(Recogniser):
    def __init__(self, path: Path, preprocess: str = "auto") -> None:
        self._path, self.preprocessing = path, Preprocessing.named(preprocess)
        try:
            model = read_model(path)
            scales = scales_its_input(model.graph)
            self._session = open_session(quickened(model).SerializeToString())
        except Exception as error:  # onnxruntime's errors derive from Exception directly
            raise InputError(
                f"{path} is not an ONNX model that onnxruntime can run; give an .onnx face "
                "embedder, or a LightCNN-29 .pth or .pth.tar"
            ) from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise InputError(f"{path} is not a face embedder: it does not take one image")
        self._input = inputs[0]
        batch, *shape = self._input.shape
        self.batch = batch if isinstance(batch, int) and batch > 0 else 1
        self.channels_last = shape[2] in (1, 3)
        channels, height, width = shape[2:] + shape[:2] if self.channels_last else shape
        if self.preprocessing.family == "auto":
            raw = scales or self._input.type == "tensor(uint8)"
            family = "lightcnn" if channels == 1 else "sface" if raw else "arcface"
            self.preprocessing = replace(self.preprocessing, family=family)
        self.name = f"{path.name} ({self.preprocessing} preprocessing)"
        side = 128 if self.preprocessing.is_grey else 112
        fixed = isinstance(width, int) and isinstance(height, int)
        self.size = (width, height) if fixed else (side, side)
        try:
            trial = self.features(np.zeros((side, side, 3), np.uint8))
        except Exception as error:
            raise InputError(
                f"{path} takes {self._input.shape}, which {self.preprocessing} preprocessing "
                "does not give"
            ) from error
        if trial.squeeze().ndim != 1:
            raise InputError(f"{path} is not a face embedder: its output is {list(trial.shape)}")

    def module(self) -> nn.Module:
        from crossface.recognition.embedders.onnx_module import OnnxModule

        return OnnxModule(self._path, self)

    def features(self, crop: np.ndarray) -> np.ndarray:
        values = self.preprocessing(crop, self.size).repeat(self.batch, 0)
        if self.channels_last:
            values = values.transpose(0, 2, 3, 1)
        values = np.ascontiguousarray(values, _DTYPES.get(self._input.type, np.float32))
        return np.split(self._session.run(None, {self._input.name: values})[0], self.batch)[0]
