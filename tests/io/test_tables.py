import random

import pytest
from support import make_feats_dir, snapshot, summary

from uoclust.core.errors import InputError
from uoclust.data.corpus import read_corpus
from uoclust.io.tables import Segment, format_segment, read_segments, read_table, write_table


def mangled(text, rng):
    lines = [line.replace(" ", rng.choice([" ", "\t", "  "]), 1) + rng.choice(["", " "]) for line in text.splitlines()]
    lines += ["", "  "]
    rng.shuffle(lines)
    return (rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n", "\r"]).join(lines)).encode(
        "utf-8", "surrogateescape"
    )


def test_tables_survive_a_round_trip_however_they_are_saved(tmp_path):
    rng, path = random.Random(0), tmp_path / "table"
    for _ in range(100):
        keys = ("".join(rng.choices("aB_-.9é語\udcff", k=rng.randint(1, 6))) for _ in range(rng.randint(1, 9)))
        table = {key: rng.choice(["x", "sox 'a  b.wav' -t wav - |", "語 #"]) for key in keys}
        write_table(path, table)
        keys = [line.split()[0] for line in path.read_bytes().splitlines()]
        assert keys == sorted(keys)
        path.write_bytes(mangled(path.read_text("utf-8", "surrogateescape"), rng))
        assert read_table(path) == table


def test_segments_survive_a_round_trip(tmp_path):
    rng = random.Random(0)
    starts = [round(rng.uniform(0, 40_000), 3) for _ in range(200)]
    segments = {
        f"u{n}": Segment(
            "r", start, rng.choice([None, round(start + 0.001 + rng.random(), 3)]), rng.choice([None, 0, 1])
        )
        for n, start in enumerate(starts)
    }
    write_table(tmp_path / "segments", {key: format_segment(segment) for key, segment in segments.items()})
    assert read_segments(tmp_path / "segments") == segments


def test_mangled_tables_give_the_clean_result(uoclust, tmp_path):
    data = tmp_path / "data"
    keys = list(make_feats_dir(data))
    write_table(data / "utt2spk", dict.fromkeys(keys, "x"))
    write_table(data / "segments", {key: f"r {2 * n} {2 * n + 1.5}" for n, key in enumerate(keys)})
    uoclust("cluster", data, tmp_path / "clean", "--method", "dpmm")
    for name in ("feats.scp", "utt2spk", "segments"):
        (data / name).write_bytes(mangled((data / name).read_text(), random.Random(name)))
    uoclust("cluster", data, tmp_path / "mangled", "--method", "dpmm")
    for name in ("utt2spk", "rttm"):
        assert (tmp_path / "clean" / name).read_bytes() == (tmp_path / "mangled" / name).read_bytes()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"wav.scp": "a x\nb y\na z\n"}, "wav.scp:3: duplicate keys a"),
        ({"wav.scp": "a x\nb\n"}, "wav.scp:2: expected"),
        ({"wav.scp": ""}, "wav.scp is empty"),
        ({"wav.scp": "a x\nb y\n", "utt2spk": "a s\n"}, "wav.scp has b, which .*utt2spk lacks"),
        ({"wav.scp": "a x\n", "utt2spk": "a s\nc s\n"}, "utt2spk has c, which .*wav.scp lacks"),
        ({"wav.scp": "r x\n", "segments": "a q 0 1\n"}, "names the recordings q"),
        ({"wav.scp": "r x\n", "segments": "a r 2 1\n"}, "segments: a: times 2 1"),
        ({"wav.scp": "r x\n", "segments": "a r 0,5 1\n"}, "segments: a: '0,5' is not a number"),
        ({"feats.scp": "a x:1\nb x:2\n", "utt2spk": "a s\n"}, "feats.scp has b, which .*utt2spk lacks"),
        ({"utt2spk": "a s\n"}, "needs audio files, or a wav.scp or feats.scp"),
        ({"wav.scp": "a x\n".encode("utf-16").decode("latin-1")}, "save it as UTF-8"),
    ],
)
def test_tables_that_cannot_be_right(tables, message, tmp_path):
    for name, text in tables.items():
        (tmp_path / name).write_text(text, "latin-1")
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path)


def test_keys_that_feats_scp_lacks_are_reported(uoclust, tmp_path):
    write_table(tmp_path / "utt2spk", dict.fromkeys([*make_feats_dir(tmp_path), "short"], "x"))
    before = snapshot(tmp_path)
    assert "skipped 1" in uoclust("cluster", tmp_path, tmp_path / "out", "--method", "dpmm").err
    assert "not in" in summary(tmp_path / "out")["skipped"]["utterances"]["short"]
    assert before.items() <= snapshot(tmp_path).items()
