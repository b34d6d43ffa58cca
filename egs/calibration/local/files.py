"""The JSON files that the stages hand on."""

import json
from pathlib import Path
from typing import Any

from uoclust.evidence.embedding.calibration import Calibration
from uoclust.runtime.atomic import replacing


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_calibration(path: Path) -> Calibration:
    return Calibration(**read_json(path)["numbers"])


def write_json(path: Path, contents: object) -> None:
    with replacing(path) as file:
        file.write(json.dumps(contents, indent=2).encode() + b"\n")
