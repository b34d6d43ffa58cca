"""Each method's options, with their defaults and limits. The command line and the estimators are built from these."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar

from uoclust.core.errors import InputError


def option(default: Any, text: str, kind: type | None = None, least: float = -1e12, most: float = 1e12) -> Any:
    """A field with its help text and, for a number, its limits. Without `text` it is for Python only."""
    return field(default=default, metadata={"help": text, "type": kind or type(default), "range": (least, most)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _sweeps(default: int) -> Any:
    return option(default, "Gibbs sweeps in each chain", least=1, most=1e7)


def _chains(default: int) -> Any:
    return option(default, "independent chains or restarts; the best gives the labels", least=1, most=1e5)


def _split_merge(default: int) -> Any:
    return option(default, "split-merge proposals after each sweep", least=0, most=1e7)


def _log_concentration(default: float) -> Any:
    return option(default, "log of the concentration h0; higher gives more clusters")


def _mean_strength(default: float) -> Any:
    return option(default, "xi0: the weight of the prior on means, in frames", least=1e-6)


def _variance_strength(default: float) -> Any:
    return option(default, "eta0: the weight of the prior on variances, in frames", least=1e-6)


@dataclass(kw_only=True, eq=False)
class Options:
    count_is_ceiling: ClassVar[bool] = False

    num_speakers: int | None = option(None, "the number of speakers (a ceiling, for the papers' finite models)", int, 1)
    min_speakers: int | None = option(None, "find at least this many speakers", int, 1)
    max_speakers: int | None = option(None, "find at most this many speakers", int, 1)
    seed: int = option(0, "seed of all random choices", least=0, most=2**64)

    @property
    def bounds(self) -> tuple[int, float]:
        if self.num_speakers:
            return 1 if self.count_is_ceiling else self.num_speakers, self.num_speakers
        return self.min_speakers or 1, self.max_speakers or math.inf

    def validate(self) -> None:
        for item in fields(self):
            value, kind, (least, most) = getattr(self, item.name), item.metadata["type"], item.metadata["range"]
            if kind not in (int, float) or (value is None and item.default is None):
                continue
            if not isinstance(value, Integral if kind is int else Real) or not least <= float(value) <= most:
                what = "a whole number" if kind is int else "a number"
                raise InputError(f"{flag(item.name)} must be {what} from {least:g} to {most:g}, not {value!r}")
        if self.num_speakers and (self.min_speakers or self.max_speakers):
            raise InputError("give either --num-speakers or --min-speakers and --max-speakers")
        if self.bounds[0] > self.bounds[1]:
            raise InputError("--min-speakers cannot exceed --max-speakers")

    def paths(self) -> list[Path]:
        """What the options name. A name such as `campplus` need not be a file."""
        values = [getattr(self, item.name) for item in fields(self) if item.metadata["type"] is Path]
        return [Path(value) for value in values if value]

    def files(self) -> list[bytes]:
        """The contents of the files that the options name, for staleness checks."""
        return [path.read_bytes() for path in self.paths() if path.is_file()]

    def check_count(self, utterances: int, known_speakers: int = 0, known_utterances: int = 0) -> None:
        fewest, most = self.bounds
        if fewest > (possible := utterances - known_utterances + known_speakers):
            raise InputError(f"cannot find {fewest} speakers: these utterances allow at most {possible}; ask for fewer")
        if known_speakers > most:
            raise InputError(f"{known_speakers} speakers are known, but at most {most} are allowed; raise the count")


@dataclass(kw_only=True, eq=False)
class AutoOptions(Options):
    onnx: Path | str | None = option(None, "a network in place of the shipped one: campplus, or an ONNX file", Path)
    background: Path | str | None = option(
        None, "add supervectors, under this model from egs/background, or 'shipped'", Path
    )


@dataclass(kw_only=True, eq=False)
class DiarizeOptions(AutoOptions):
    """The bounds are on each recording's speakers."""

    activity: Path | str | None = option(
        None,
        "what finds the speech: 'segmentation' (pyannote's network, fetched once), its ONNX file, or the shipped "
        "'detector', which finds no overlap (default: the first, or else the last)",
        Path,
    )
    exclusive: bool = option(False, "give one speaker at a time, as for transcripts")


@dataclass(kw_only=True, eq=False)
class SamplerOptions(Options):
    anneal: float = option(1.0, "first temperature, falling to 1 over half the sweeps", least=1)
    keep_samples: int = option(0, "", least=0)


@dataclass(kw_only=True, eq=False)
class DpmmOptions(SamplerOptions):
    count_is_ceiling = True

    log_concentration: float = _log_concentration(-440.0)
    mean_strength: float = _mean_strength(10.0)
    variance_strength: float = _variance_strength(10.0)
    sweeps: int = _sweeps(200)
    split_merge: int = _split_merge(0)
    chains: int = _chains(1)


def _weight_strength(default: float) -> Any:
    return option(default, "the weight of the prior on component weights, in frames", least=1e-6)


def _components(default: int) -> Any:
    return option(default, "Gaussians in each speaker's mixture, unless --ubm decides", least=1, most=2048)


@dataclass(kw_only=True, eq=False)
class MixtureOptions(Options):
    """What the methods of the second paper share."""

    ubm: Path | str | None = option(None, "a model from `uoclust ubm` as the prior; else one is trained on INPUT", Path)
    components: int = _components(8)
    mean_strength: float = _mean_strength(1.0)
    variance_strength: float = _variance_strength(1.0)
    weight_strength: float = _weight_strength(1.0)


@dataclass(kw_only=True, eq=False)
class FiniteMixtureOptions(MixtureOptions):
    count_is_ceiling = True

    start: str = option("supervectors", "K-means on 'supervectors', or the 'paper' start: means, random frame labels")

    def validate(self) -> None:
        super().validate()
        if not self.num_speakers:
            raise InputError("the finite mixtures need --num-speakers; dp-mogmm estimates the count")
        if self.start not in ("supervectors", "paper"):
            raise InputError(f"--start must be supervectors or paper, not {self.start!r}")

    def check_count(self, utterances: int, known_speakers: int = 0, known_utterances: int = 0) -> None:
        super().check_count(utterances, known_speakers, known_utterances)
        if self.bounds[1] > utterances:
            raise InputError(f"cannot start {self.num_speakers} speakers from {utterances} utterances; ask for fewer")


@dataclass(kw_only=True, eq=False)
class MogmmGibbsOptions(FiniteMixtureOptions, SamplerOptions):
    sweeps: int = _sweeps(50)
    split_merge: int = _split_merge(0)
    chains: int = _chains(1)


@dataclass(kw_only=True, eq=False)
class MogmmVbOptions(FiniteMixtureOptions):
    components: int = _components(16)
    iterations: int = option(100, "the most iterations in each start", least=1, most=1e7)
    tolerance: float = option(1e-4, "stop when the free energy gains less than this for each frame", least=0)
    chains: int = _chains(2)
    keep_samples: int = option(0, "", least=0)


@dataclass(kw_only=True, eq=False)
class DpMogmmOptions(MixtureOptions, SamplerOptions):
    components: int = _components(32)
    mean_strength: float = _mean_strength(5.0)
    variance_strength: float = _variance_strength(1000.0)
    weight_strength: float = _weight_strength(100.0)
    log_concentration: float = _log_concentration(-60.0)
    max_frames: int = option(200, "use at most this many evenly spaced frames of each utterance", least=1)
    sweeps: int = _sweeps(10)
    split_merge: int = _split_merge(100)
    chains: int = _chains(1)


@dataclass(kw_only=True, eq=False)
class BicOptions(Options):
    alpha: float = option(1.3, "weight of the BIC penalty; higher gives fewer clusters", least=0)
