"""Networks by name: fetched from the Hugging Face hub once, and checked by digest."""

from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError
from uoclust.io.hashing import digest_of


class Published(NamedTuple):
    repository: str
    file: str
    sha256: str


NETWORKS = {
    "campplus": Published(
        "csukuangfj/speaker-embedding-models",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    )
}


def fetch(name: str) -> Path:
    """The hub is asked only if its cache lacks the file."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, file, sha256 = NETWORKS[name]
    if not isinstance(path := try_to_load_from_cache(repository, file), str):
        try:
            path = hf_hub_download(repository, file, token=False)
        except Exception as error:  # its HTTP client's errors pass through, and the client differs between releases
            raise InputError(
                f"cannot fetch {name} ({type(error).__name__}). Offline, download "
                f"https://huggingface.co/{repository}/resolve/main/{file} on another machine, and give that file "
                "to --onnx; or leave --onnx out, for the shipped network"
            ) from None
    if digest_of(Path(path)) != sha256:
        raise InputError(f"{path} is not the published {name}: its SHA-256 differs; delete it and run again")
    return Path(path)


def path_of(model: Path | str) -> Path:
    """A file of the same name comes first."""
    if str(model) in NETWORKS and not Path(model).is_file():
        return fetch(str(model))
    if not Path(model).is_file():
        raise InputError(f"--onnx {model}: no such file; give an ONNX file, or the name {' or '.join(NETWORKS)}")
    return Path(model)
