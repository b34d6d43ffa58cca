"""The page: its template, style, script and data in one file."""

import json
from importlib.resources import files
from string import Template
from typing import Any


def render(contents: dict[str, Any]) -> str:
    """Users' text enters only as JSON with no `<` in it, and the script only ever sets it as text."""
    html, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    data = json.dumps(contents, separators=(",", ":")).replace("<", "\\u003c")
    return Template(html).substitute(style=style, script=script, data=data)
