"""What every estimator does. scikit-learn's conventions are kept without importing it."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import fields
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, some
from uoclust.core.options import Options
from uoclust.data.corpus import Corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.estimators.arguments import Reading, check_dimensions, input_of, public
from uoclust.methods import METHODS
from uoclust.pipelines.cluster import cluster_speech
from uoclust.pipelines.job import Input, open_corpus
from uoclust.pipelines.outcome import Outcome
from uoclust.runtime.runner import Runner


def _ids_by_file(data: Input, corpus: Corpus) -> dict[str, str]:
    is_one_each = data.files and corpus.channel != "each"
    return {source.text: name for name, source in corpus.audio.items()} if is_one_each else {}


def listed_ids(data: Input, corpus: Corpus) -> list[str]:
    """By position. A file that was left out as not audio keeps its place, under its path."""
    ids = _ids_by_file(data, corpus)
    return [ids.get(file, file) for file in data.files] if ids else list(corpus.segments)


def _by_id(known: Mapping[Any, Hashable], data: Input, corpus: Corpus) -> dict[str, str]:
    """A key is an id or, where the utterances were a list, a position or a path in it."""
    ids, listed = _ids_by_file(data, corpus), listed_ids(data, corpus)

    def id_of(key: object) -> str:
        if isinstance(key, Integral) and (data.files or data.is_in_memory):
            return listed[int(key)] if 0 <= int(key) < len(listed) else f"position {key}"
        return str(key) if str(key) in corpus.segments else ids.get(os.path.abspath(str(key)), str(key))

    names = {id_of(key): str(name) for key, name in known.items()}
    if strangers := names.keys() - corpus.segments.keys() - corpus.skipped.keys():
        raise InputError(f"known= names {some(strangers)}, which are not among the utterances")
    return names


class Estimator(Options):
    method: ClassVar[str]

    @public
    def fit(
        self,
        utterances: Any = (),
        y: object = None,
        *,
        known: Mapping[Any, Hashable] | None = None,
        **reading: Unpack[Reading],
    ) -> Self:
        """Cluster the utterances and set `labels_`, `ids_`, `names_` and `n_speakers_`. `y` is ignored.

        `utterances` is a path or a list of paths; a 2-D array or DataFrame of vectors; a list of frames x dimensions
        matrices; or, with `sample_rate`, signals. `known` maps some positions, ids or paths to their speakers' names.
        """
        self.validate()
        data, runner = input_of(utterances, reading), Runner()
        check_dimensions(data)
        corpus = open_corpus(data, METHODS[self.method].source)
        names = _by_id({} if known is None else dict(known), data, corpus)
        outcome = cluster_speech(CorpusSpeech(corpus, runner, data.skip_bad), data.origin(), self, runner, names)
        self._begin(outcome, data.paths())
        return self

    def _begin(self, outcome: Outcome, inputs: list[Path]) -> None:
        """Drop whatever an earlier fit left."""
        self._show(outcome)

    def _show(self, outcome: Outcome) -> None:
        serials = outcome.registry.serials if outcome.registry else np.arange(len(outcome.names))
        self.ids_, self.labels_ = list(outcome.roster.keys), by_utterance(serials, outcome.labels, -1)
        names = (outcome.full_names.get(speaker, speaker) for speaker in outcome.names)
        self.names_ = dict(sorted(zip(serials.tolist(), names, strict=True)))
        self.n_speakers_ = len(self.names_)
        self.result_: Any = outcome.inference
        self.skipped_: dict[str, str] = outcome.facts.get("skipped", {}).get("utterances", {})

    def fit_predict(self, utterances: Any = (), y: object = None, **arguments: Any) -> Array:
        return self.fit(utterances, **arguments).labels_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def set_params(self, **values: Any) -> Self:
        if unknown := values.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no parameter {some(unknown)}")
        vars(self).update(values)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        transforms = TransformerTags(preserves_dtype=["float32"]) if hasattr(self, "transform") else None
        return Tags("clusterer", TargetTags(required=False), transformer_tags=transforms)
