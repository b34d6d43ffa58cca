"""Saying when a result should not be trusted, and what would help."""

from uoclust.core.errors import warn
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding.calibration import seen
from uoclust.evidence.embedding.scoring import ScoringModel

DOUBTFUL = 0.2  # the share expected to be misplaced, past which the user is told
_CORRECTING = "listen with `uoclust report`, and correct it with `uoclust speakers`"


def _unseen(scoring: ScoringModel) -> str | None:
    size, scale = len(scoring.scales[-1].projection), scoring.scales[-1]
    if size < seen("size")[0]:
        return f"embeddings of {size} dimensions are smaller than any that the model was fitted on"
    if scoring.cosine < seen("cosine")[0]:
        return "these utterances are noisier than any that the model was fitted on"
    if scale.shared > seen("shared")[1]:
        return "these utterances have more in common, such as a channel, than any that the model was fitted on"
    return None


def warn_of_doubt(result: Clustering, remedy: str = _CORRECTING) -> None:
    """One line, if the input lies outside what the fit has seen or the result is doubtful."""
    assert result.confidence is not None
    problem, doubt = _unseen(result.fit.scoring), 1 - float(result.confidence.mean())
    if problem or doubt > DOUBTFUL:
        warn(f"{problem or f'the result is doubtful: about {doubt:.0%} of it may be misplaced'}; {remedy}")
