"""Build Eval. 1 (the core test set) and Eval. 2 (the rest of the test set) from a TIMIT copy."""

import re
from pathlib import Path

from local.sets import Sets, Utterance, by_speaker, files_below, prepare
from uoclust.core.errors import InputError, some

CORE_SPEAKERS = frozenset(
    [
        "MDAB0",
        "MWBT0",
        "FELC0",
        "MTAS1",
        "MWEW0",
        "FPAS0",
        "MJMP0",
        "MLNT0",
        "FPKT0",
        "MLLL0",
        "MTLS0",
        "FJLM0",
        "MBPM0",
        "MKLT0",
        "FNLP0",
        "MCMJ0",
        "MJDH0",
        "FMGD0",
        "MGRT0",
        "MNJM0",
        "FDHC0",
        "MJLN0",
        "MPAM0",
        "FMLD0",
    ]
)
TEST_SPEAKERS, SENTENCES = 168, 8
# The two SA sentences, which everyone reads, are left out.
_SENTENCE = re.compile(r"/TEST/DR[1-8]/([MF][A-Z]{3}\d)/(S[XI]\d+)(?:\.WAV|\.SPH|\.FLAC)+$")


def make_sets(root: Path) -> Sets:
    found: dict[tuple[str, str], Utterance] = {}
    # Some copies keep a converted SX1.WAV.wav beside each SX1.WAV; the shorter name is the original.
    for path in sorted(files_below(root), key=lambda path: len(path.name)):
        if match := _SENTENCE.search(path.as_posix().upper()):
            found.setdefault((match[1], match[2]), Utterance(match[1], match[2], path))
    speakers = by_speaker(found.values())
    if not speakers:
        raise InputError(f"no TEST/DR1/<speaker>/SX*.WAV below {root}; give the root of a TIMIT copy")
    if incomplete := {name for name in CORE_SPEAKERS | speakers.keys() if len(speakers.get(name, ())) != SENTENCES}:
        raise InputError(f"{root}: {some(incomplete)} should have {SENTENCES} SX and SI sentences; copy TIMIT again")
    if len(speakers) != TEST_SPEAKERS:
        raise InputError(f"{root} has {len(speakers)} test speakers, not {TEST_SPEAKERS}; copy TIMIT again")
    return {
        "eval1": [utterance for utterance in found.values() if utterance.speaker in CORE_SPEAKERS],
        "eval2": [utterance for utterance in found.values() if utterance.speaker not in CORE_SPEAKERS],
    }


if __name__ == "__main__":
    prepare(make_sets)
