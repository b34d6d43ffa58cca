"""The options of Kaldi's compute-mfcc-feats, compute-fbank-feats and compute-vad, and their config files."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from uoclust.core.errors import InputError
from uoclust.core.text import read_lines
from uoclust.io.tables import parse_number

WINDOW_TYPES = ("povey", "hamming", "hanning", "rectangular", "sine", "blackman")
_BOOLEANS = dict.fromkeys(("true", "t", "1", ""), True) | dict.fromkeys(("false", "f", "0"), False)


@dataclass(frozen=True)
class MelConfig:
    """What MFCC and fbank share, with Kaldi's defaults."""

    sample_frequency: float = 16000.0
    frame_length: float = 25.0
    frame_shift: float = 10.0
    snip_edges: bool = True
    round_to_power_of_two: bool = True
    dither: float = 1.0
    remove_dc_offset: bool = True
    preemphasis_coefficient: float = 0.97
    window_type: str = "povey"
    blackman_coeff: float = 0.42
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0
    vtln_low: float = 100.0
    vtln_high: float = -500.0
    use_energy: bool = False
    raw_energy: bool = True
    energy_floor: float = 0.0
    htk_compat: bool = False
    channel: int = -1
    min_duration: float = 0.0
    subtract_mean: bool = False
    allow_downsample: bool = False
    allow_upsample: bool = False
    max_feature_vectors: int = -1

    @property
    def window_samples(self) -> int:
        return int(self.sample_frequency * 0.001 * self.frame_length)

    @property
    def shift_samples(self) -> int:
        return int(self.sample_frequency * 0.001 * self.frame_shift)

    @property
    def top_frequency(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    def __post_init__(self) -> None:
        if self.window_type not in WINDOW_TYPES:
            raise InputError(f"--window-type must be one of {', '.join(WINDOW_TYPES)}")
        if not (2 <= self.window_samples <= 2**15 and self.shift_samples >= 1):
            raise InputError("--frame-length must come to 2 to 32768 samples, and --frame-shift to at least 1")
        if not 0 <= self.low_freq < self.top_frequency <= self.sample_frequency / 2:
            raise InputError("--low-freq and --high-freq must lie in order between 0 and half of --sample-frequency")
        if not 3 <= self.num_mel_bins <= 1024:
            raise InputError("--num-mel-bins must be from 3 to 1024")
        if not 0 <= self.preemphasis_coefficient <= 1:
            raise InputError("--preemphasis-coefficient must be from 0 to 1")


@dataclass(frozen=True)
class FbankConfig(MelConfig):
    use_log_fbank: bool = True
    use_power: bool = True


@dataclass(frozen=True)
class MfccConfig(MelConfig):
    use_energy: bool = True
    num_ceps: int = 13
    cepstral_lifter: float = 22.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.num_ceps <= self.num_mel_bins:
            raise InputError("--num-ceps must be from 1 to --num-mel-bins")


@dataclass(frozen=True)
class VadConfig:
    vad_energy_threshold: float = 5.0
    vad_energy_mean_scale: float = 0.5
    vad_frames_context: int = 0
    vad_proportion_threshold: float = 0.6

    def __post_init__(self) -> None:
        if self.vad_frames_context < 0 or not 0 < self.vad_proportion_threshold < 1:
            raise InputError("--vad-frames-context cannot be negative; --vad-proportion-threshold lies between 0 and 1")


def read_config[Config](path: Path | None, kind: type[Config]) -> Config:
    """One `--name=value` a line, as Kaldi reads it."""
    types = {option.name: option.type for option in fields(kind)}  # type: ignore[arg-type]
    values: dict[str, Any] = {}
    for number, line in read_lines(path) if path else ():
        if not (line := line.partition("#")[0].strip()):
            continue
        option, _, text = (piece.strip() for piece in line.partition("="))
        name, where = option[2:].lower().replace("-", "_"), f"{path}:{number}"
        if not option.startswith("--") or len(option.split()) > 1:
            raise InputError(f"{where}: expected '--name=value' but found '{line}'")
        if name not in types:
            known = " ".join("--" + name.replace("_", "-") for name in types)
            raise InputError(f"{where}: unknown option {option}; the options are {known}")
        if types[name] is bool:
            if text.lower() not in _BOOLEANS:
                raise InputError(f"{where}: {option} must be true or false, not '{text}'")
            values[name] = _BOOLEANS[text.lower()]
        elif types[name] is str:
            values[name] = text.lower()
        else:
            value = parse_number(text, where)
            if types[name] is int and not value.is_integer():
                raise InputError(f"{where}: {option} must be a whole number, not '{text}'")
            values[name] = int(value) if types[name] is int else value
    try:
        return kind(**values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
