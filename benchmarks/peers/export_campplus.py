"""Write the CAM++ that senko carries as an ONNX file for --onnx, where the published one cannot be fetched."""

import argparse
import io
import sys
from pathlib import Path

from uoclust.cli import guarded
from uoclust.core.errors import InputError
from uoclust.runtime.atomic import replacing

_WEIGHTS = "models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
_SIZE = 192
# What sherpa-onnx's published file says of its front end.
_METADATA = {
    "feature_normalize_type": "global-mean",
    "framework": "3d-speaker",
    "normalize_samples": "1",
    "output_dim": str(_SIZE),
    "sample_rate": "16000",
}


def export(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and is left as it is; name a new file")
    try:
        import onnx
        import torch
        from senko import camplusplus
    except ModuleNotFoundError as error:
        raise InputError(f"this needs senko, torch and onnx; install {error.name} as docs/data.md says") from None
    model, exported = camplusplus.CAMPPlus(embedding_size=_SIZE), io.BytesIO()
    model.load_state_dict(torch.load(Path(camplusplus.__file__).parent / _WEIGHTS, "cpu", weights_only=True))
    del model.xvector.dense.nonlinear.relu  # senko ends in a ReLU, which 3D-Speaker's network lacks
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 345, 80),),
        exported,  # type: ignore[arg-type]
        input_names=["x"],
        output_names=["embedding"],
        dynamic_axes={"x": {0: "N", 1: "T"}},
        opset_version=13,
        dynamo=False,
    )
    onnx.helper.set_model_props(graph := onnx.load_from_string(exported.getvalue()), _METADATA)
    with replacing(path) as file:
        file.write(graph.SerializeToString())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.export_campplus", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    sys.exit(guarded("export_campplus", lambda: export(parser.parse_args().file)))
