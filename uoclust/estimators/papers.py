"""The papers' methods, and BIC."""

from uoclust.core import options
from uoclust.estimators.base import Estimator


class DPMM(options.DpmmOptions, Estimator):
    """The utterance-oriented Dirichlet process mixture; with `num_speakers`, the paper's finite model."""

    method = "dpmm"


class BIC(options.BicOptions, Estimator):
    """Agglomerative clustering by the Bayesian information criterion."""

    method = "bic"


class MoGMMGibbs(options.MogmmGibbsOptions, Estimator):
    """A mixture of `num_speakers` GMMs, by collapsed Gibbs sampling."""

    method = "mogmm-gibbs"


class MoGMMVB(options.MogmmVbOptions, Estimator):
    """A mixture of `num_speakers` GMMs, by variational Bayes."""

    method = "mogmm-vb"


class DPMoGMM(options.DpMogmmOptions, Estimator):
    """A Dirichlet process mixture of GMMs."""

    method = "dp-mogmm"
