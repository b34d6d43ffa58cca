"""The page: its template, style, scripts and data in one file."""

import base64
import hashlib
import json
import math
import os
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from uoclust.io.destination import REPORT, Destination
from uoclust.pipelines.origins import Named
from uoclust.pipelines.result import Result
from uoclust.report.contents import Audio, gather
from uoclust.report.tracks import COPIED_SECONDS

# They are joined into one script, in this order.
_SCRIPTS = ("basics", "state", "player", "controls", "saving", "doubts", "lists", "timeline", "map", "figures", "start")


def _text(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def render(contents: dict[str, Any]) -> str:
    """Users' text enters only as JSON with no `<` in it, and the script only ever sets it as text."""
    style, script = _text("page.css"), "\n".join(_text(f"{name}.js") for name in _SCRIPTS)
    data = json.dumps(contents, separators=(",", ":")).replace("<", "\\u003c")
    parts = {"style": style, "script": script, "style_hash": _hash(style), "script_hash": _hash(script)}
    return Template(_text("page.html")).substitute(parts, data=data)


def _commands(result: Result, named: Named, reference: Path | None, audio: bool, all_audio: bool) -> dict[str, Any]:
    """The words that apply corrections and renew the page. Without audio the page is told no path."""
    channel = result.turns[0].channel if result.turns else "1"
    applying = [f"--rttm-channel={channel}"] * (channel != "1")
    if not audio:
        return {"home": None, "out": None, "applying": applying, "reporting": ["--no-audio"]}
    inputs = [word for path in named.directories for word in ("--input", os.path.abspath(path))]
    given = {"--feats": named.feats, "--vectors": named.vectors, "--reference": reference and reference.absolute()}
    reporting = inputs + [f"{option}={value}" for option, value in given.items() if value] + ["--all-audio"] * all_audio
    home = os.getcwd() if any(named) else None  # relative paths in what is named start there
    return {"home": home, "out": str(result.directory.resolve()), "applying": applying + inputs, "reporting": reporting}


def write_report(out: Path, named: Named, reference: Path | None, *, audio: bool, all_audio: bool) -> list[str]:
    """`uoclust report`. Returns what could not be read."""
    notes = set[str]()
    result = Result(out, named)
    with Destination(out, REPORT).publishing() as scratch:
        sound = Audio(scratch, math.inf if all_audio else COPIED_SECONDS) if audio else None
        contents = gather(result, reference, sound, notes)
        contents["command"] = _commands(result, named, reference, audio, all_audio)
        (scratch / "report.html").write_bytes(render(contents).encode())
    return sorted(notes)[:5]
