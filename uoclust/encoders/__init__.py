"""Speech to embeddings. `streams.Encoder` is the protocol of all four kinds."""

from pathlib import Path

from uoclust.encoders.network import Network
from uoclust.encoders.pretrained import Pretrained
from uoclust.io.hub import path_of
from uoclust.io.session import Session

SpeakerNetwork = Network | Pretrained


def open_network(model: Path | str | None) -> SpeakerNetwork:
    """What --onnx names: a file or a published network; or, for None, the shipped one."""
    if not model:
        return Network()
    session = Session(path_of(model, "--onnx"))
    is_ours = session.metadata.get("framework") == "uoclust" and "stretches" in session.shapes
    return Network(session) if is_ours else Pretrained(session)
