"""Between torch modules and weights files."""

import io
import warnings
from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from crossface.runtime.batching import Network
from crossface.runtime.weights import Weights


def restore[Module: nn.Module](module: Module, tensors: Mapping[str, np.ndarray]) -> Module:
    module.load_state_dict({name: torch.from_numpy(value) for name, value in tensors.items()})
    return module


def on_cuda(module: nn.Module, device: str) -> Network:
    module = module.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(*batches: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode(), torch.autocast("cuda", torch.float16):
            results = module(*(torch.from_numpy(batch).to(device) for batch in batches))
        return [result.float().cpu().numpy() for result in results]

    return run


def export(kind: str, networks: Mapping[str, nn.Module]) -> Weights:
    """Freeze networks, each with an `example()` of its inputs, into one weights file."""
    tensors, graphs = {}, {}
    for name, network in networks.items():
        network = deepcopy(network).cpu().eval()
        state = {k: v for k, v in network.state_dict().items() if v.is_floating_point()}
        graphs[name] = _graph(network, set(state))
        limit = torch.finfo(torch.float16).max
        for key, value in state.items():
            tensors[f"{name}.{key}"] = value.clamp(-limit, limit).half().contiguous().numpy()
    return Weights(kind, tensors, graphs)


def _graph(network: nn.Module, stored: set[str]) -> bytes:
    """The network's ONNX graph, with the `stored` tensors left out."""
    import onnx

    example = network.example()  # type: ignore[operator]
    names = [f"input{i}" for i in range(len(example))]
    free = {0: "batch", 2: "rows", 3: "columns"} if hasattr(network, "any_size") else {0: "batch"}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter keeps the tensors' names, which is how the loader finds them.
        torch.onnx.export(
            network,
            example,
            buffer,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=dict.fromkeys(names, free),
            opset_version=17,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # or equal tensors would be merged
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    del model.graph.input[len(names) :]
    for tensor in model.graph.initializer:
        if tensor.name in stored:
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.ClearField("doc_string")  # holds paths of the machine that trained
    return bytes(model.SerializeToString())
