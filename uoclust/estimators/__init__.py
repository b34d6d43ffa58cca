"""uoclust in Python: the methods as scikit-learn-style estimators, and diarization as a function."""

from uoclust.estimators.default import NO_SPEECH, STRANGER, SpeakerClustering
from uoclust.estimators.papers import BIC, DPMM, DPMoGMM, MoGMMGibbs, MoGMMVB

__all__ = ["BIC", "DPMM", "NO_SPEECH", "STRANGER", "DPMoGMM", "MoGMMGibbs", "MoGMMVB", "SpeakerClustering"]
