"""Trained networks as ONNX files, with 8-bit matrix products and convolutions."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from egs.encoder.local.networks import Detector, Plane, Taps, Whitened
from uoclust.core.arrays import Array
from uoclust.encoders.network import STRIDE
from uoclust.features.mel import BINS
from uoclust.runtime.atomic import replacing


def _fold_norms(network: nn.Module) -> None:
    for parent in list(network.eval().modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Taps) and isinstance(layer.norm, nn.BatchNorm1d):
                layer.linear, layer.norm = fuse_linear_bn_eval(layer.linear, layer.norm), nn.Identity()
            elif isinstance(layer, Plane):
                plain = nn.Conv2d(layer.kernel().shape[1], len(layer.weight), 3, layer.stride, 1, bias=False)
                plain.weight.data = layer.kernel().detach().contiguous()
                setattr(parent, name, fuse_conv_bn_eval(plain.eval(), layer.norm))


class _Examples(CalibrationDataReader):
    def __init__(self, crops: Array) -> None:
        whole = np.ones((1, 1, crops.shape[1] // STRIDE), np.float32)
        self._inputs = ({"energies": crop[None], "stretches": whole} for crop in crops)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._inputs, None)


def export(network: Whitened | Detector, crops: Array, path: Path) -> None:
    """The `crops` set the ranges of the convolutions' inputs."""
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser advises steps that these graphs do not need
    _fold_norms(network)
    inputs = {"energies": torch.rand(1, 100, BINS)}
    axes = {"energies": {1: "frames"}, "speech": {1: "frames"}}
    if isinstance(network, Whitened):
        inputs["stretches"] = torch.ones(1, 3, 100 // STRIDE)
        axes = {"energies": {1: "frames"}, "stretches": {1: "stretches", 2: "pooled_frames"}}
        axes |= {name: {1: "stretches"} for name in ("embeddings", "reliability")}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        exact = Path(scratch, "exact.onnx")
        names: dict[str, Any] = {
            "input_names": list(inputs),
            "output_names": [name for name in axes if name not in inputs],
        }
        torch.onnx.export(
            network, tuple(inputs.values()), exact, dynamo=False, opset_version=17, dynamic_axes=axes, **names
        )
        model = onnx.load(exact)
        onnx.helper.set_model_props(model, {"framework": "uoclust"})
        # Seven bits of range keep the sums from saturating on processors without VNNI.
        quantize_dynamic(model, small := Path(scratch, "small.onnx"), ["MatMul"], per_channel=True, reduce_range=True)
        # The first convolution and its rectifier stay exact: they have one input channel, and cost little.
        if planes := [node.name for node in model.graph.node if "/planes/" in node.name][2:]:
            kinds: dict[str, Any] = {
                "activation_type": QuantType.QUInt8,
                "op_types_to_quantize": ["Conv", "Relu", "Add"],
            }
            quantize_static(
                small, small, _Examples(crops), per_channel=True, reduce_range=True, nodes_to_quantize=planes, **kinds
            )
        with replacing(path) as file:
            file.write(small.read_bytes())
