"""From the arguments of a Python call to the `Input` that the command would have had."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from uoclust.core.errors import InputError, flags_as
from uoclust.core.options import DiarizeOptions, Options
from uoclust.data.memory import Arrays
from uoclust.encoders.streams import MAX_DIMENSIONS
from uoclust.io.matrices import checked_ids, numbers
from uoclust.io.signals import MAX_CHANNELS
from uoclust.methods import METHODS
from uoclust.pipelines.job import Input

PathLike = str | os.PathLike[str]


class Reading(TypedDict, total=False):
    """The keywords that say how to read utterances. docs/python.md has what they may be."""

    sample_rate: float | None
    vectors: Any
    feats: str | None
    source: str | None
    channel: int | str | None
    skip_bad: bool


_OPTIONS: list[type[Options]] = [DiarizeOptions, *(method.options for method in METHODS.values())]
_KEYWORDS = {item.name for kind in _OPTIONS for item in fields(kind)} | {*Reading.__annotations__, "rttm_channel"}


def public[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For whatever users call: its errors and warnings name keywords, where the command's name flags."""

    keywords_of_call = {*_KEYWORDS, *inspect.signature(function).parameters}

    @wraps(function)
    def call(*values: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with flags_as(keywords_of_call):
            return function(*values, **keywords)

    return call


def word(value: object, keyword: str) -> str:
    if (text := str(value)).split() != [text]:
        raise InputError(f"{keyword}= must be one word or a number, not {value!r}")
    return text


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _listed(values: Any, name: str) -> Any:
    """Something to index by position. Indexing a DataFrame gives a column, and a Series goes by label."""
    if hasattr(values, "toarray"):
        return numbers(values, name)
    try:
        rows = np.asarray(values) if hasattr(values, "__array__") else list(values)
        len(rows)
    except TypeError:
        raise InputError(f"{name}: expected a path, a list or an array, not {type(values).__name__}") from None
    return rows


def _vectors(values: Any, name: str) -> Any:
    if not len(rows := _listed(values, name)):
        return ()
    matrix = numbers(rows, name)
    if matrix.ndim == 3 and matrix.shape[1] == 1:  # as networks give them, one batch at a time
        matrix = matrix[:, 0]
    if matrix.ndim != 2:
        raise InputError(
            f"{name}: found size {matrix.shape}. Reshape your data to a row for each utterance or, if this is audio, "
            "pass it as the utterances with sample_rate="
        )
    return matrix


def check_dimensions(data: Input, expected: int | None = None) -> None:
    """Of vectors in memory. The messages are in scikit-learn's words, which its checks look for."""
    if not len(data.arrays.vectors):
        return
    shape = np.shape(data.arrays.vectors)
    if expected not in (None, shape[1]):
        raise InputError(
            f"X has {shape[1]} features, but SpeakerClustering is expecting {expected} features as input; give "
            "vectors of the same kind"
        )
    if not 2 <= shape[1] <= MAX_DIMENSIONS:
        raise InputError(
            f"X has {shape[1]} feature(s) (shape={shape}) while a minimum of 2 is required. A vector must have 2 to "
            f"{MAX_DIMENSIONS} dimensions, and audio needs sample_rate="
        )


def _arrays(rows: Any, vectors: Any, rate: float | None, by_recording: bool) -> Arrays:
    """A 2-D array with a rate has a signal in each row, unless its rows are too short for that or it is diarized."""
    is_array, first = isinstance(rows, np.ndarray), rows[0] if len(rows) else None
    is_flat, is_table = np.isscalar(first), is_array and rows.ndim == 2
    if rate is None and by_recording and len(rows):
        raise InputError("a signal needs sample_rate=")
    if rate is not None:
        is_one = is_flat or (is_table and (by_recording or rows.shape[1] <= MAX_CHANNELS))
        return Arrays([rows] if is_one else rows, vectors, rate)
    if is_flat or is_table or (isinstance(first, list | tuple) and all(map(np.isscalar, first))):
        if len(vectors):
            raise InputError("these utterances are vectors, and so is vectors=; if they are audio, give sample_rate=")
        return Arrays((), _vectors(rows, "utterances"))
    return Arrays(rows, vectors)


def input_of(utterances: Any, reading: Reading, by_recording: bool = False) -> Input:
    """`by_recording` is for diarization."""
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    channel, source, given = reading.get("channel"), reading.get("source"), reading.get("vectors")
    if channel is not None and (channel := str(channel)) not in ("mix", "each") and not channel.isdecimal():
        raise InputError(f"channel= must be 'mix', 'each' or a number from 0, not {reading['channel']!r}")
    if source not in (None, "audio", "feats", "vectors"):
        raise InputError(f"source= must be 'audio', 'feats' or 'vectors', not {source!r}")
    options: dict[str, Any] = {"channel": channel, "source": source, "skip_bad": reading.get("skip_bad", False)}
    tables = {"vectors": os.fspath(given)} if given is not None and _is_path(given) else {}
    vectors = () if given is None or tables else _vectors(given, "vectors")
    if feats := reading.get("feats"):
        tables["feats"] = os.fspath(feats)
    keys = checked_ids([str(key) for key in utterances], "utterances") if isinstance(utterances, Mapping) else None
    rows = [utterances] if _is_path(utterances) else _listed(utterances.values() if keys else utterances, "utterances")
    if not len(rows) and "vectors" in tables:
        rows = [tables.pop("vectors")]
    if len(rows) and any(map(_is_path, rows[:1] if isinstance(rows, np.ndarray) else rows)):
        if keys or not all(map(_is_path, rows)):
            raise InputError("utterances: paths go in a list of their own, with no arrays and no ids")
        return Input.of(list(rows), arrays=Arrays(vectors=vectors), **options, **tables)
    if tables:
        raise InputError(f"with arrays for the utterances, {min(tables)}= cannot be a file; load it first")
    arrays = _arrays(rows, vectors, reading.get("sample_rate"), by_recording)
    if keys and len(keys) != max(len(arrays.utterances), len(arrays.vectors)):
        raise InputError("utterances: each id needs an array of its own")
    return Input(Path(), arrays=arrays._replace(keys=keys), is_in_memory=True, **options)
