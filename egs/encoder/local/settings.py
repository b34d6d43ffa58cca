"""What a file in conf/ can set. The defaults made the shipped speaker network."""

from dataclasses import dataclass, fields

from uoclust.core.errors import InputError
from uoclust.core.options import flag


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    rounds: int = 145  # each ends in a checkpoint
    refining_rounds: int = 100
    steps: int = 200  # in a round
    excerpts: int = 200_000  # of 3 s: the pool's or, for the detector, each round's
    batch_frames: int = 5760
    learning_rate: float = 0.005
    weight_decay: float = 0.1
    scale: float = 16.0  # of the cosines in the loss
    candidates: int = 1000  # the excerpts among which like voices are sought for a batch
    # The speaker network.
    channels: int = 32
    plane_blocks: int = 1
    width: int = 320
    time_blocks: int = 3
    # Augmentation.
    speaker_power: float = 0.5
    speeds: int = 5
    pitch_share: float = 0.25
    room_share: float = 0.4
    codec_share: float = 0.06
    noise_share: float = 0.45
    colour: float = 0.55  # the strength of the random filters

    def __post_init__(self) -> None:
        for item in fields(self):
            least = int(item.type is int and item.name not in ("seed", "plane_blocks", "time_blocks"))
            if getattr(self, item.name) < least:
                raise InputError(f"{flag(item.name)} must be at least {least}")
