import random

import pytest
from support import ROOT, shell, snapshot

from uoclust.data import operations
from uoclust.data.datadir import DataDirectory
from uoclust.data.validation import problems_of
from uoclust.io.tables import read_table, write_table


def random_directory(rng, segments=True):
    utt2spk = {f"s{s}-u{u}": f"s{s}" for s in range(rng.randint(1, 6)) for u in range(rng.randint(1, 5))}
    recordings = {key: f"r{rng.randint(0, 3)}" if segments else key for key in utt2spk}
    tables = {
        "utt2spk": utt2spk,
        "text": {key: rng.choice(["", "two words"]) for key in utt2spk},
        "utt2dur": dict.fromkeys(utt2spk, "1.5"),
        "xvector.scp": {key: f"{key}.vec" for key in utt2spk},
        "wav.scp": {name: f"cat {name}.wav |" for name in recordings.values()},
        "reco2dur": dict.fromkeys(recordings.values(), "9"),
        "spk2gender": dict.fromkeys(utt2spk.values(), "f"),
        "cmvn.scp": {name: f"{name}.mat" for name in utt2spk.values()},
    }
    return DataDirectory(
        tables | ({"segments": {key: f"{name} 0 1.5" for key, name in recordings.items()}} if segments else {})
    )


def written(data, directory):
    directory.mkdir(exist_ok=True)
    data.write(directory)
    return directory


def test_splitting_and_combining_are_inverse(tmp_path):
    rng = random.Random(0)
    for trial in range(60):
        data, count = random_directory(rng, trial % 2), rng.randint(1, 12)
        parts, speakers = operations.split(data, count, False), len(set(data.utt2spk.values()))
        assert len(parts) == min(count, len(data.utt2spk))
        assert count > speakers or sum(len(set(part.utt2spk.values())) for part in parts) == speakers
        assert not problems_of(written(parts[-1], tmp_path / str(trial)))
        assert operations.combine(dict(enumerate(parts))) == data


def test_relabelled_directories_are_valid_whatever_the_names(tmp_path):
    rng = random.Random(0)
    for trial in range(60):
        data = random_directory(rng, trial % 2)
        names = {
            key: rng.choice(["Ann", "Ann-Marie", "Ann!", "Ann0", "Ann.", "an", "spk1", "spk10"]) for key in data.utt2spk
        }
        new = operations.relabel(data, names)
        assert not problems_of(written(new, tmp_path / str(trial)))
        assert "cmvn.scp" not in new.tables
        for key, old in new.tables["utt2orig"].items():
            assert new.tables["xvector.scp"][key] == data.tables["xvector.scp"][old]
            assert new.tables["wav.scp"][new.recording_of(key)] == data.tables["wav.scp"][data.recording_of(old)]


@pytest.fixture
def broken(tmp_path):
    for name, text in {
        "utt2spk": "b-1 b\r\na-1 a\r\na-2 a\r\na-2 a\r\n",
        "wav.scp": "\ufeffa-1 x\n\nb-1 y\nc-1 z",
        "utt2dur": "a-1 1\na-2 1\nb-1 2\n",
    }.items():
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


def test_validation_lists_every_problem_at_once(broken):
    (broken / "utt2dur").write_text("a-1 -3\na-2 1\nb-1 two\n")
    printed = shell(ROOT / "utils/validate_data_dir.sh", broken, status=1).stderr
    for problem in (
        "spk2utt is missing", "carriage returns", "not sorted", "duplicate keys a-2", "byte-order mark",
        "blank lines", "does not end in a newline",
        "wav.scp lacks a-2", "wav.scp has c-1", "must be positive", "'two' is not a number",
    ):  # fmt: skip
        assert problem in printed


def test_fixing_keeps_every_backup(broken, uoclust):
    before = {path.name: data for path, data in snapshot(broken).items()}
    assert "dropped a-2: not in wav.scp" in shell(ROOT / "utils/fix_data_dir.sh", broken).stderr
    uoclust("data", "validate", broken)
    uoclust("data", "fix", broken)
    assert (broken / "spk2utt").read_text() == "a a-1\nb b-1\n"
    assert {path.name: data for path, data in snapshot(broken / ".backup/1").items()} == before


def test_fixing_never_chooses_between_conflicting_lines(broken, uoclust):
    (broken / "wav.scp").write_text("a-1 x\na-1 y\n")
    before = snapshot(broken)
    uoclust("data", "fix", broken, error="duplicate keys a-1")
    assert snapshot(broken) == before


def test_subset_combine_and_split_from_the_shell(tmp_path):
    def tool(name, *arguments, **options):
        return shell(ROOT / f"utils/{name}.sh", *arguments, cwd=tmp_path, **options)

    data = random_directory(random.Random(5), segments=False)
    written(data, tmp_path / "data")
    (tmp_path / "list").write_text("s0\n")
    tool("subset_data_dir", "--spk-list", "list", "data", "one")
    assert list(read_table(tmp_path / "one/spk2gender")) == ["s0"]
    tool("subset_data_dir", "--count", 2, "data", "one")
    assert len(read_table(tmp_path / "one/wav.scp")) == 2
    assert tool("split_data", "one", 50, "parts").stdout == "2\n"
    assert "is an input" in tool("combine_data", "one", "one", "data", status=1).stderr
    assert "did not write" in tool("combine_data", "data", "one", status=1).stderr
    other = {"utt2spk": {"z-1": "z"}, "wav.scp": {"r": "r.wav"}, "segments": {"z-1": "r 0 1"}}
    written(DataDirectory(other), tmp_path / "other")
    tool("combine_data", "both", "data", "other")
    tool("validate_data_dir", "both")
    write_table(tmp_path / "other/wav.scp", {"s0-u0": "else.wav"})
    assert "gives s0-u0 other values" in tool("combine_data", "both", "data", "other", status=1).stderr
