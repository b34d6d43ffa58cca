"""The methods as scikit-learn-style estimators."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

from uoclust.core import options
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some
from uoclust.data.speech import ArraySpeech, CorpusSpeech, Speech
from uoclust.io.rttm import NO_SPEECH
from uoclust.methods import METHODS
from uoclust.pipelines.cluster import cluster_speech
from uoclust.pipelines.job import Input, open_corpus
from uoclust.runtime.runner import Runner


class _Estimator(options.Options):
    method: ClassVar[str]

    def fit(
        self,
        utterances: Sequence[Array] | str | os.PathLike[str] = (),
        y: object = None,
        *,
        sample_rate: float | None = None,
        vectors: Sequence[Array] | Array | str | None = None,
        known: Mapping[Any, Hashable] | None = None,
    ) -> Self:
        """Cluster the utterances and set `labels_`, `ids_`, `n_speakers_` and `result_`. `y` is ignored.

        `utterances` is the path of a data directory or audio folder, a list of frames x dimensions matrices or, with
        `sample_rate`, a list of mono signals (floats in -1 to 1, or signed integers). `vectors` has a row for each
        utterance or, with a path, is an rspecifier. `known` maps some positions (or ids) to their speakers.
        """
        runner = Runner()
        speech: Speech
        if isinstance(utterances, str | os.PathLike):
            if not isinstance(vectors, str | os.PathLike | None):
                raise InputError("with a path for the utterances, vectors must be a path or an rspecifier too")
            data = Input(Path(utterances), vectors=os.fspath(vectors) if vectors else None)
            corpus = open_corpus(data, METHODS[self.method].source)
            speech = CorpusSpeech(corpus, runner)
            self.skipped_ = corpus.skipped
        else:
            speech = ArraySpeech(utterances, () if vectors is None else vectors, sample_rate, runner)  # type: ignore[arg-type]
        known = {str(key): speaker for key, speaker in (known or {}).items() if speaker != NO_SPEECH}
        if strangers := known.keys() - set(speech.keys):
            raise InputError(f"known names {some(strangers)}, which are not among the utterances")
        self.result_, _ = cluster_speech(speech, self, runner, known)
        self.ids_, self.labels_ = speech.keys, self.result_.labels
        self.n_speakers_ = int(self.labels_.max()) + 1
        return self

    def fit_predict(self, utterances: Any = (), y: object = None, **arguments: Any) -> Array:
        return self.fit(utterances, **arguments).labels_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def set_params(self, **values: Any) -> Self:
        if unknown := values.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no parameter {some(unknown)}")
        vars(self).update(values)
        return self


class SpeakerClustering(options.AutoOptions, _Estimator):
    """The default method. It also sets `confidence_` and `count_posterior_`."""

    method = "auto"

    @property
    def confidence_(self) -> Array | None:
        return self.result_.confidence

    @property
    def count_posterior_(self) -> dict[int, float] | None:
        return self.result_.count_posterior


class DPMM(options.DpmmOptions, _Estimator):
    """The utterance-oriented Dirichlet process mixture; with `num_speakers`, the paper's finite model."""

    method = "dpmm"


class BIC(options.BicOptions, _Estimator):
    """Agglomerative clustering by the Bayesian information criterion."""

    method = "bic"


class MoGMMGibbs(options.MogmmGibbsOptions, _Estimator):
    """A mixture of `num_speakers` GMMs, by collapsed Gibbs sampling."""

    method = "mogmm-gibbs"


class MoGMMVB(options.MogmmVbOptions, _Estimator):
    """A mixture of `num_speakers` GMMs, by variational Bayes."""

    method = "mogmm-vb"


class DPMoGMM(options.DpMogmmOptions, _Estimator):
    """A Dirichlet process mixture of GMMs."""

    method = "dp-mogmm"
