"""Models on disk: NumPy archives of plain arrays, each marked with its kind and format version. Never pickles."""

import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.core.errors import InputError
from uoclust.runtime.runner import Runner


def save(file: BinaryIO | Path, kind: str, version: int, arrays: ArrayDict) -> None:
    np.savez(file, allow_pickle=False, kind=np.array(kind), format=np.array(version), **arrays)


def load(path: Path, kind: str, version: int, names: tuple[str, ...] = ()) -> ArrayDict:
    """Any format up to `version`; the array `format` says which it is."""

    def read(member: str) -> Array:
        return np.lib.format.read_array(archive.open(member), allow_pickle=False)

    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            arrays = dict(
                zip((name.removesuffix(".npy") for name in members), Runner().each(read, members), strict=True)
            )
        if arrays["kind"] != kind:
            raise KeyError(kind)
        if 1 <= (found := int(arrays["format"])) <= version:
            return {name: arrays[name] for name in names or arrays}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError:
        raise InputError(f"{path} is damaged, or is not a uoclust {kind}") from None
    raise InputError(f"{path} has format {found}, and this release reads up to {version}; upgrade uoclust")
