"""NumPy's .npy and .npz files, and arrays in memory, as tables like Kaldi's archives. Nothing is unpickled."""

import mmap
import tokenize
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.core.errors import InputError, some
from uoclust.core.texts import Texts
from uoclust.io.archives import ArchiveIndex, Entries, release
from uoclust.io.pipes import open_regular

_NPZ_FORMS = "save a vector under each id, or use numpy.savez(file, ids=ids, vectors=matrix)"


def is_numpy_name(path: str | Path) -> bool:
    return str(path).lower().endswith((".npy", ".npz"))


class RowIndex(ArchiveIndex):
    """A table whose entries are NAME:ROW. `is_numbered` says that its keys were made up from the rows' numbers."""

    def __init__(
        self, name: str, rows: Sequence[Array] | Array, keys: Iterable[str], is_numbered: bool = False
    ) -> None:
        self.name, self.rows, self.damage, self.spooled = name, rows, None, None
        self.name_rows(keys)
        self.is_numbered = is_numbered

    def name_rows(self, keys: Iterable[str]) -> None:
        ids = Texts.of(keys)
        self.entries, self.is_numbered = Entries.within(self.name, ids, np.arange(len(ids))), False

    def reader(self) -> RowIndex:
        return self

    def read(self, entry: str) -> Array:
        return _floats(np.asarray(self.rows[int(entry.rpartition(":")[2])]))

    def matrix(self, entries: Entries) -> Array | None:
        if not (isinstance(self.rows, np.ndarray) and self.rows.ndim == 2):
            return None
        rows = _floats(self.rows[entries.numbers])
        if (
            isinstance(mapped := self.rows.base, np.memmap)
            and mapped.mode == "r"
            and isinstance(mapped.base, mmap.mmap)
        ):
            release(mapped.base)
        return rows


def _floats(values: Array) -> Array:
    return values if values.dtype == np.float64 else values.astype(np.float32, copy=False)


def numbers(values: Any, name: str) -> Array:
    """An array of real numbers, from whatever NumPy can make one of."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name}: sparse matrices are not supported; convert it with toarray()")
    try:
        array = np.asarray(values)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: not an array of numbers with rows of one length ({error})") from None
    if array.dtype.kind not in "fiu":
        cause = "Complex data not supported" if array.dtype.kind == "c" else f"the type {array.dtype} is not numeric"
        raise InputError(f"{name}: {cause}; give real numbers")
    return array


def checked_ids(ids: list[str], name: object) -> list[str]:
    if bad := [repr(key) for key in ids if key.split() != [key] or "\0" in key]:
        raise InputError(f"{name}: an id must be one word, unlike {some(bad, 3)}; replace the spaces")
    if repeated := [key for key, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{name}: duplicate ids {some(repeated)}; give each utterance its own")
    return ids


def _load(path: str) -> ArrayDict:
    """An .npy is mapped, and an .npz is read whole."""
    try:
        with open_regular(path) as file:
            if file.read(2) != b"PK":
                return {"": np.asarray(np.lib.format.open_memmap(path, "r"))}
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the path") from None
    except (
        ValueError,
        EOFError,
        OverflowError,
        MemoryError,
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        if "Python objects" in str(error) or "allow_pickle" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are never unpickled; save plain arrays, and ids as "
                "numpy.array(ids, str)"
            ) from None
        raise InputError(f"{path} is damaged, truncated or not a NumPy file ({error}); save it again") from None


def _matrix(values: Array, path: str) -> Array:
    if values.ndim != 2 or not values.size:
        raise InputError(f"{path}: expected a matrix with a row for each utterance but found size {values.shape}")
    return numbers(values, path)


def _beside_ids(arrays: ArrayDict, name: str, path: str) -> RowIndex:
    ids = [each.decode("utf-8", "surrogateescape") if isinstance(each, bytes) else str(each) for each in arrays[name]]
    matrices = [values for values in arrays.values() if values.ndim == 2]
    if len(matrices) != 1:
        raise InputError(f"{path} has {len(matrices)} matrices beside its ids; {_NPZ_FORMS}")
    if len(rows := _matrix(matrices[0], path)) != len(ids):
        raise InputError(f"{path} has {len(ids)} ids and {len(rows)} rows; give one id for each row")
    return RowIndex(path, rows, checked_ids(ids, path))


def open_vectors(specifier: str) -> ArchiveIndex:
    """What --vectors names."""
    if not is_numpy_name(specifier):
        return ArchiveIndex(specifier)
    if not (arrays := _load(specifier)):
        raise InputError(f"{specifier} is empty; {_NPZ_FORMS}")
    if "" in arrays or (len(arrays) == 1 and sum(size > 1 for size in next(iter(arrays.values())).shape) > 1):
        rows, stem = _matrix(next(iter(arrays.values())), specifier), "_".join(Path(specifier).stem.split())
        return RowIndex(specifier, rows, (f"{stem}-{row:07d}" for row in range(len(rows))), True)
    lists = [name for name, values in arrays.items() if values.ndim == 1]
    texts = ["ids"] if "ids" in lists else [name for name in lists if arrays[name].dtype.kind in "US"]
    if len(texts) > 1:
        raise InputError(f"{specifier}: any of {some(texts)} could be the ids; call the right one 'ids'")
    if texts:
        return _beside_ids(arrays, texts[0], specifier)
    if odd := [name for name, values in arrays.items() if values.shape[:-1] not in ((), (1,)) or not values.ndim]:
        raise InputError(f"{specifier} has no ids, and {some(odd, 3)} is not a vector; {_NPZ_FORMS}")
    vectors = [numbers(values, f"{specifier}: {name}") for name, values in arrays.items()]
    return RowIndex(specifier, vectors, checked_ids(list(arrays), specifier))
