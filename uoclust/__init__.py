"""Speaker clustering with utterance-oriented Dirichlet process mixtures."""

from importlib import import_module

__version__ = "0.2.0"

# Loaded on first use, so that the command starts without NumPy.
_HOMES = {
    "SpeakerClustering": "estimators",
    "DPMM": "estimators",
    "BIC": "estimators",
    "MoGMMGibbs": "estimators",
    "MoGMMVB": "estimators",
    "DPMoGMM": "estimators",
    "diarize": "estimators.turns",
    "audit": "estimators.jobs",
    "export": "estimators.jobs",
    "find": "estimators.jobs",
    "label": "estimators.jobs",
    "NO_SPEECH": "estimators",
    "STRANGER": "estimators",
    "InputError": "core.errors",
    "score": "metrics.clustering",
    "score_diarization": "metrics.diarization",
}
__all__ = list(_HOMES)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'uoclust' has no attribute {name!r}")
    return getattr(import_module(f"uoclust.{_HOMES[name]}"), name)
