"""Speech to who is active. `protocol.Activity` is what both sources offer."""

from pathlib import Path

from uoclust.activity.protocol import Activity
from uoclust.activity.segmentation import Segmentation
from uoclust.activity.speech_only import SpeechOnly
from uoclust.io.hub import Unreachable, fetch, path_of


def open_activity(choice: Path | str | None, may_download: bool = True) -> Activity:
    """What --activity names. None is the segmentation network if it can be had, and otherwise the detector."""
    if str(choice) == SpeechOnly.name:
        return SpeechOnly()
    try:
        return Segmentation(
            path_of(choice, "--activity", may_download) if choice else fetch("segmentation", may_download)
        )
    except Unreachable:
        if choice:
            raise
        return SpeechOnly()
