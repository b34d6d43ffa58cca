"""The table of methods. Each is a module with `summarise(speech, options)` and `cluster(summary, options, ...)`."""

from collections.abc import Hashable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from uoclust.core import options
from uoclust.core.errors import InputError
from uoclust.core.options import Options
from uoclust.core.texts import Texts
from uoclust.data.speech import Speech
from uoclust.engine.results import Clustering
from uoclust.runtime.runner import Runner


class Method(NamedTuple):
    module: str
    options: type[Options]
    description: str
    source: str = "feats"  # what it reads when a data directory has both features and audio
    takes_vectors: bool = False

    def summarise(self, speech: Speech, settings: Options) -> Any:
        """What the method keeps of each of `speech.keys`."""
        settings.validate()
        settings.check_count(len(speech.keys))
        if speech.has_vectors and not self.takes_vectors:
            raise InputError("this method models frames and cannot use vectors; the default method can")
        return import_module(f"uoclust.methods.{self.module}").summarise(speech, settings)

    def cluster(
        self, summary: Any, keys: Texts, settings: Options, runner: Runner, known: Mapping[str, Hashable]
    ) -> Clustering:
        """`known` maps some of the keys to speakers, who are kept whole and apart."""
        numbers: dict[Hashable, int] = {}
        positions, indices = keys.find(known), None
        if len(positions := np.sort(positions[positions >= 0])):
            indices = np.full(len(keys), -1)
            indices[positions] = [numbers.setdefault(known[key], len(numbers)) for key in keys[positions]]
        settings.check_count(len(keys), len(numbers), len(positions))
        module = import_module(f"uoclust.methods.{self.module}")
        return module.cluster(summary, settings, runner, indices)


METHODS = {
    "auto": Method("auto", options.AutoOptions, "the most accurate, with nothing to tune", "audio", True),
    "dpmm": Method("dpmm", options.DpmmOptions, "the utterance-oriented DPMM, at the paper's settings"),
    "bic": Method("bic", options.BicOptions, "agglomerative merging of full-covariance Gaussians"),
    "mogmm-gibbs": Method("mogmm_gibbs", options.MogmmGibbsOptions, "a finite mixture of GMMs, by collapsed Gibbs"),
    "mogmm-vb": Method("mogmm_vb", options.MogmmVbOptions, "a finite mixture of GMMs, by variational Bayes"),
    "dp-mogmm": Method("dp_mogmm", options.DpMogmmOptions, "a Dirichlet process mixture of GMMs"),
}
DEFAULT_METHOD = "auto"


def method_name(settings: Options) -> str:
    """The method that these options are for."""
    return next(name for name, method in METHODS.items() if isinstance(settings, method.options))
