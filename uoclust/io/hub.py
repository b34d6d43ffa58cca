"""Networks by name: fetched from the Hugging Face hub once, and checked by digest."""

from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError
from uoclust.io.hashing import digest_of

PATIENCE = 10  # seconds


class Published(NamedTuple):
    repository: str
    revision: str
    file: str
    sha256: str
    option: str  # that takes its name or its file


NETWORKS = {
    "campplus": Published(
        "csukuangfj/speaker-embedding-models",
        "main",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
        "--onnx",
    ),
    "segmentation": Published(
        "onnx-community/pyannote-segmentation-3.0",
        "733a93b6473d019a773298e08cefa686894b1854",
        "onnx/model.onnx",
        "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
        "--activity",
    ),
}


class Unreachable(InputError):
    """The network is not in the cache, and the hub did not give it."""


def _cached(network: Published) -> str | None:
    """By the cache's documented layout. The hub's own lookup imports its HTTP client, which takes a quarter second."""
    from huggingface_hub.constants import HF_HUB_CACHE

    snapshots = Path(HF_HUB_CACHE, f"models--{network.repository.replace('/', '--')}", "snapshots")
    ref = snapshots.parent / "refs" / network.revision
    path = snapshots / (ref.read_text() if ref.is_file() else network.revision) / network.file
    return str(path) if path.is_file() else None


def fetch(name: str, may_download: bool = True) -> Path:
    """The hub is asked only if its cache lacks the file."""
    repository, revision, file, sha256, option = NETWORKS[name]
    if not (path := _cached(NETWORKS[name])):
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        try:
            if may_download:  # a download would go on trying for minutes if the hub does not answer
                get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), token=False, timeout=PATIENCE)
            path = hf_hub_download(repository, file, revision=revision, token=False, local_files_only=not may_download)
        except Exception as error:  # its HTTP client's errors pass through, and the client differs between releases
            raise Unreachable(
                f"cannot fetch {name} ({type(error).__name__}). Offline, download "
                f"https://huggingface.co/{repository}/resolve/{revision}/{file} on another machine, and give that "
                f"file to {option}; or leave {option} out"
            ) from None
    if digest_of(Path(path)) != sha256:
        raise InputError(f"{path} is not the published {name}: its SHA-256 differs; delete it and run again")
    return Path(path)


def path_of(model: Path | str, option: str | None = None, may_download: bool = True) -> Path:
    """What was given to this option, or to any. A file of the same name comes first."""
    names = [name for name, network in NETWORKS.items() if option in (None, network.option)]
    if Path(model).is_file():
        return Path(model)
    if str(model) not in names:
        given = f"{option} {model}" if option else model
        raise InputError(f"{given}: no such file; give an ONNX file, or the name {' or '.join(names)}")
    return fetch(str(model), may_download)
