"""The default method, which keeps its speakers: it can be asked who speaks, be added to, and be saved."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, warn
from uoclust.core.options import AutoOptions
from uoclust.encoders.streams import split_streams
from uoclust.estimators.arguments import PathLike, Reading, check_dimensions, input_of, public, word
from uoclust.estimators.base import Estimator, listed_ids
from uoclust.io.destination import RESULT, Destination
from uoclust.pipelines.continuation import Continuation
from uoclust.pipelines.job import Input
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.stored import Stored, Version

NO_SPEECH, STRANGER = -1, -2  # labels


def _not_fitted() -> Exception:
    """Whoever catches scikit-learn's error for this has imported it."""
    theirs = [module.NotFittedError] if (module := sys.modules.get("sklearn.exceptions")) else []
    return type("NotFittedError", (InputError, *theirs), {})("this model is not fitted yet; call fit or load first")


class SpeakerClustering(AutoOptions, Estimator):
    """The default method. It also sets `confidence_` and `count_posterior_`."""

    method = "auto"

    def _begin(self, outcome: Outcome, inputs: list[Path]) -> None:
        self._inputs = set(map(Path.absolute, inputs))
        self._versions: dict[str, Version] = {}  # by the directories that it was loaded from or saved to
        self._show(outcome)

    def _show(self, outcome: Outcome) -> None:
        super()._show(outcome)
        self._outcome, self.confidence_ = outcome, outcome.confidence
        self.count_posterior_ = outcome.inference.count_posterior if outcome.inference else None

    @property
    def n_features_in_(self) -> int:
        """Only a model of given vectors has one."""
        if not ((registry := self._outcome.registry) and registry.encoding.vectors == "given"):
            raise AttributeError("n_features_in_")
        return split_streams(registry.embeddings, registry.encoding.width)[-1].embeddings.shape[1]

    def _stored(self) -> Stored:
        if not hasattr(self, "_outcome"):
            raise _not_fitted()
        if not self._outcome.registry:
            raise InputError("this model found no speech, so it has no speakers; fit it on some")
        return Stored(self._outcome.registry, self._outcome.files, None)

    def _continued(self, stored: Stored, data: Input, adding: bool) -> Continuation:
        check_dimensions(data, getattr(self, "n_features_in_", None))
        return Continuation(stored, data, {"onnx": self.onnx, "seed": self.seed}, adding)

    def _asked(self, utterances: Any, reading: Reading) -> tuple[Continuation, list[str]]:
        """Each utterance is taken whole, even by a model from diarization."""
        stored, data = self._stored(), input_of(utterances, reading)
        job = self._continued(stored._replace(registry=replace(stored.registry, diarized=False)), data, False)
        return job, listed_ids(data, job.corpus)

    @public
    def predict(self, utterances: Any = (), **reading: Unpack[Reading]) -> Array:
        """Each utterance's label: a stored speaker's, `STRANGER` or `NO_SPEECH`. The model stays as it is."""
        job, listed = self._asked(utterances, reading)
        answers = job.identify()
        labels = by_utterance(np.append(self._stored().registry.serials, STRANGER), answers.labels, NO_SPEECH)
        return _for_all(listed, answers.roster.keys, labels, NO_SPEECH)

    @public
    def transform(self, utterances: Any = (), **reading: Unpack[Reading]) -> Array:
        """Each utterance's embedding, of unit length. Without speech, it is zero."""
        job, listed = self._asked(utterances, reading)
        return _for_all(listed, *job.embed(), 0)

    def fit_transform(
        self, utterances: Any = (), y: object = None, *, known: Any = None, **reading: Unpack[Reading]
    ) -> Array:
        return self.fit(utterances, known=known, **reading).transform(utterances, **reading)

    @public
    def partial_fit(
        self, utterances: Any = (), y: object = None, *, known: Any = None, **reading: Unpack[Reading]
    ) -> Self:
        """`uoclust update` or, the first time, `fit`. The attributes then cover the old utterances and the new."""
        if not (hasattr(self, "_outcome") and self._outcome.registry):
            return self.fit(utterances, known=known, **reading)
        if known is not None and len(known):
            raise InputError("known= is for the first fit; later, save the model and use `uoclust speakers --rename`")
        stored = self._stored()
        data = input_of(utterances, reading, stored.registry.diarized)
        stems = (name.partition("-ch")[0] for name in stored.registry.roster.recordings)
        numbers = (int(stem) for stem in stems if stem.isdecimal())
        data = replace(data, arrays=data.arrays._replace(first=max(numbers, default=-1) + 1))
        if outcome := self._continued(stored, data, True).add():
            self._inputs = self._inputs | set(map(Path.absolute, data.paths()))
            self._show(outcome)
        else:
            warn("everything here is stored or forgotten already; there is nothing to add")
        return self

    @public
    def save(self, out: PathLike, *, rttm_channel: int | str = 1) -> None:
        """Write the directory that the command would have. It may be the one that `load` read."""
        if not hasattr(self, "_outcome"):
            raise _not_fitted()
        directory, channel = Path(out).absolute(), word(rttm_channel, "rttm_channel")
        destination, place = Destination(directory, RESULT, self._inputs), os.path.realpath(out)
        self._versions[place] = self._outcome.publish(destination, channel, self._versions.get(place))

    @classmethod
    @public
    def load(cls, result: PathLike, **options: Any) -> Self:
        """Any result with a model.npz. `options` are for later calls; `onnx` and `seed` default to its last run's."""
        directory = Path(result).absolute()
        version, outcome = Version.of(directory), Outcome.load(directory)
        last = outcome.facts.get("options", {})
        model = cls(**{name: last[name] for name in ("onnx", "seed") if name in last} | options)
        model._begin(outcome, [])
        model._versions[os.path.realpath(directory)] = version
        return model


def _for_all(listed: list[str], read: Sequence[str], values: Array, unread: int) -> Array:
    """A value for each utterance, also for those that `skip_bad` left out."""
    row = {key: index for index, key in enumerate(read)}
    padded = np.concatenate([values, np.full((1, *values.shape[1:]), unread, values.dtype)])
    return padded[[row.get(key, -1) for key in listed]]
