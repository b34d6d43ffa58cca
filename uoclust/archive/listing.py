"""The utterances and inputs that a model.npz lists. Loading the whole model would import the compiled kernels."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.core.errors import InputError
from uoclust.data.roster import Roster
from uoclust.io import stored

FORMAT = 2
KIND = "speaker model"


def read_listing(path: Path) -> tuple[Roster, list[dict[str, Any]]]:
    arrays = stored.load(path, KIND, FORMAT)
    try:
        roster = Roster.of_arrays(dict.fromkeys(("marks", "flags"), np.zeros(0)) | arrays)  # format 1 has neither
        origins, count = list(json.loads(arrays["facts"].tobytes())["origins"]), len(roster.keys)
        if origins and (len(roster.recordings), 2) == roster.times.shape == (count, 2):
            starts, ends = roster.times.T
            if np.isfinite(ends).all() and ((starts >= 0) & (starts <= ends)).all():
                return roster, origins
    except LookupError, TypeError, ValueError:
        pass
    raise InputError(f"{path} is damaged: its parts are missing or disagree; use a copy, or cluster again")
