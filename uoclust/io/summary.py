"""summary.json: how a directory of results came to be."""

import json
import sys
from pathlib import Path
from typing import Any

from uoclust import __version__
from uoclust.core.errors import InputError
from uoclust.runtime.atomic import finish_moving

FORMAT = 1


def as_json(value: Any) -> Any:
    """For what json does not know: NumPy's numbers, and paths."""
    return value.item() if hasattr(value, "item") else str(value)


def write_summary(directory: Path, origin: dict[str, Any], **facts: object) -> None:
    versions = {"uoclust": __version__, "python": sys.version.split()[0]}
    versions |= {name: sys.modules[name].__version__ for name in ("numpy", "scipy", "numba") if name in sys.modules}
    summary = {"format": FORMAT, "versions": versions, "input": origin, **facts}
    (directory / "summary.json").write_text(json.dumps(summary, indent=2, default=as_json) + "\n")


def read_summary(directory: Path) -> dict[str, Any]:
    finish_moving(directory)
    path = directory / "summary.json"
    try:
        summary = json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        summary = None
    match summary:
        case {"format": version} if version != FORMAT:
            raise InputError(f"{path} has format {version}, and this release reads {FORMAT}; upgrade uoclust")
        case {
            "format": _,
            "versions": {"uoclust": str()},
            "input": {
                "path": str(),
                "working_directory": str(),
                "channel": str(channel),
                "feats": str() | None,
                "vectors": str() | None,
            },
        } if channel in ("mix", "each") or channel.isdecimal():
            return summary
    raise InputError(f"{path} is missing or damaged; give the OUT of a finished run")
