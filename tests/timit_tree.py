"""TIMIT itself is licensed, so these trees have its layout and file format, and tones for speech."""

import itertools
import string

import numpy as np
import soundfile

from egs.timit.local.prepare import CORE_SPEAKERS

SENTENCES = ["SA1", "SA2", "SI943", "SI1573", "SI2203", "SX43", "SX133", "SX223", "SX313", "SX403"]
OTHERS = ["MQ" + "".join(pair) + "0" for pair in itertools.product(string.ascii_uppercase, repeat=2)][:146]


def sphere(samples):
    fields = [
        "database_id -s5 TIMIT",
        "channel_count -i 1",
        f"sample_count -i {len(samples)}",
        "sample_rate -i 16000",
        "sample_n_bytes -i 2",
        "sample_byte_format -s2 01",
        "sample_sig_bits -i 16",
    ]
    return (
        "\n".join(["NIST_1A", "   1024", *fields, "end_head\n"]).encode().ljust(1024) + samples.astype("<i2").tobytes()
    )


def make_tree(root, case=str.upper, twins=False, length=800):
    rng = np.random.default_rng(0)
    for index, speaker in enumerate([*sorted(CORE_SPEAKERS), *OTHERS]):
        folder = root / case(f"{'TEST' if index < 168 else 'TRAIN'}/DR{index % 8 + 1}/{speaker}")
        folder.mkdir(parents=True)
        tones = np.sin(np.outer(np.arange(length), rng.uniform(0.05, 3, 4))).sum(axis=1) * 3000
        for sentence in SENTENCES:
            samples = tones + rng.normal(0, 100, length)
            (folder / case(f"{sentence}.WAV")).write_bytes(sphere(samples))
            (folder / case(f"{sentence}.TXT")).write_text(f"0 {length} Words.\n")
            if twins:
                soundfile.write(folder / f"{sentence}.WAV.wav", samples.astype(np.int16), 16000)
    return root
