import resource
import struct
import sys

import kaldi_io
import numpy as np
import pytest
from support import make_feats_dir, read_all, scored, shell, summary, write_archive

from uoclust.core.errors import InputError
from uoclust.io.archives import ArchiveIndex, ArchiveReader
from uoclust.io.tables import read_table

MATRIX = np.random.default_rng(0).normal(0, 5, (20, 4)).astype(np.float32)


def as_kaldi_reads(kaldi, specifier, cwd, program="copy-feats"):
    kaldi(f"{program} '{specifier}' ark:plain.ark", cwd)
    read = kaldi_io.read_mat_ark if program == "copy-feats" else kaldi_io.read_vec_flt_ark
    return dict(read(str(cwd / "plain.ark")))


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=1e-5)


@pytest.fixture
def mixed(kaldi, tmp_path, monkeypatch):
    """One archive, written by Kaldi, with every kind of matrix in it."""
    monkeypatch.chdir(tmp_path)
    writers = {
        "float": "copy-feats scp:one.scp ark:-",
        "double": "compute-cmvn-stats scp:one.scp ark:-",
        "text": "copy-feats scp:one.scp ark,t:-",
        **{f"cm{n}": f"copy-feats --compress=true --compression-method={n} scp:one.scp ark:-" for n in (2, 3, 5)},
    }
    for key, command in writers.items():
        write_archive(tmp_path / "one", {key: MATRIX})
        kaldi(f"{command} >> mixed.ark")
    assert all(
        tag in (tmp_path / "mixed.ark").read_bytes() for tag in (b"FM ", b"DM ", b"CM ", b"CM2 ", b"CM3 ", b" [")
    )
    return tmp_path


@pytest.mark.parametrize("specifier", ["mixed.ark", "ark:mixed.ark", "ark,s,cs:cat mixed.ark |", "p,ark:mixed.ark"])
def test_every_kind_of_matrix_in_one_archive(mixed, kaldi, specifier):
    assert_same(read_all(specifier), as_kaldi_reads(kaldi, "ark:mixed.ark", mixed))


@pytest.mark.parametrize("selection", ["[3:9]", "[0:0]", "[3:9,1:2]", "[:,2:3]", "[15:22]"])
def test_ranges_are_kaldis(mixed, kaldi, selection):
    entries = {key: entry for key, entry in ArchiveIndex("mixed.ark").entries.items() if key != "double"}
    (mixed / "ranges.scp").write_text("".join(f"{key} {entry}{selection}\n" for key, entry in entries.items()))
    assert_same(read_all("ranges.scp"), as_kaldi_reads(kaldi, "scp:ranges.scp", mixed))


def test_keyless_objects_commands_and_vectors(mixed, kaldi):
    entry = ArchiveIndex("mixed.ark").entries["float"]
    kaldi(f"copy-matrix {entry} alone.mat; copy-matrix --binary=false {entry} alone.txt")
    (mixed / "in.scp").write_text("a alone.mat\nb alone.txt\nc cat alone.mat |\nd cat alone.txt |[2:5]\n")
    assert_same(read_all("in.scp"), as_kaldi_reads(kaldi, "scp:in.scp", mixed))
    write_archive(mixed / "vectors", {"a": MATRIX[0], "b": np.array([1, 0, 1e-5])})
    kaldi("copy-vector scp:vectors.scp ark,t,scp:text.ark,text.scp")
    for specifier in ("text.ark", "text.scp"):
        assert_same(read_all(specifier), as_kaldi_reads(kaldi, "scp:vectors.scp", mixed, "copy-vector"))


@pytest.mark.parametrize("selection", ["[15:23]", "[9:3]", "[0:3,0:4]", "[20:21]", "[1:2,1:2,1:2]", "[]"])
def test_ranges_that_do_not_fit(selection, tmp_path):
    entry = read_table(write_archive(tmp_path / "a", {"a": MATRIX}))["a"]
    with pytest.raises(InputError, match="does not fit"):
        ArchiveReader().read(entry + selection)


def test_round_trips_with_kaldi_io(tmp_path):
    rng = np.random.default_rng(0)
    entries = {f"k{n}": rng.normal(size=rng.integers(1, 9, 2)).astype(np.float32) for n in range(50)}
    assert_same(dict(kaldi_io.read_mat_scp(str(write_archive(tmp_path / "ours", entries)))), entries)
    with (tmp_path / "theirs.ark").open("wb") as file:
        for index, (key, matrix) in enumerate(entries.items()):
            kaldi_io.write_mat(file, matrix.astype(np.float64 if index % 2 else np.float32), key)
    assert_same(read_all(tmp_path / "theirs.ark"), entries)


def test_no_truncation_goes_unnoticed(mixed):
    whole, expected = (mixed / "mixed.ark").read_bytes(), read_all("mixed.ark")
    for length in range(1, len(whole), 7):
        (mixed / "cut.ark").write_bytes(whole[:length])
        try:
            table = ArchiveIndex("ark:cut.ark")
        except InputError:
            continue
        if not table.damage:  # only a cut exactly between two entries may pass
            assert whole[length:].lstrip().split(b" ")[0].decode() in expected


def test_damaged_bytes_give_an_error_or_numbers_but_never_a_crash(tmp_path):
    rng, path = (
        np.random.default_rng(0),
        write_archive(tmp_path / "a", {"a": MATRIX[:2], "b": MATRIX[0]}).with_suffix(".ark"),
    )
    whole, refused = path.read_bytes(), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            table = ArchiveIndex(f"ark:{path}")
            refused += bool(table.damage)
            assert all(ArchiveReader().read(entry).size <= 20 for entry in table.entries.values())
        except InputError:
            refused += 1
    assert 30 < refused < 300


@pytest.mark.parametrize("size", [(2**31 - 1, 2**31 - 1), (20_000, 20_000), (-5, 3)])
@pytest.mark.parametrize("tag", [b"FM ", b"CM "])
def test_an_absurd_header_is_refused_under_a_memory_cap(size, tag, tmp_path):
    header = struct.pack("<bibi", 4, size[0], 4, size[1]) if tag == b"FM " else struct.pack("<ffii", 0, 1, *size)
    (tmp_path / "a.ark").write_bytes(b"key \0B" + tag + header + bytes(64))
    (tmp_path / "feats.scp").write_text("key a.ark:4\n")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    done = shell(sys.executable, "-m", "uoclust", "cluster", ".", "out", cwd=tmp_path, preexec_fn=cap, status=1)
    assert "utterance key: a.ark:4: the header claims a size" in done.stderr


def test_kaldi_programs_in_front(kaldi, uoclust, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = make_feats_dir(tmp_path / "data")
    kaldi("compute-cmvn-stats scp:data/feats.scp global.cmvn")
    pipe = "ark,s,cs:apply-cmvn global.cmvn scp:data/feats.scp ark:- | add-deltas ark:- ark:- |"
    uoclust("cluster", "data", "out", "--method", "dpmm", "--feats", pipe)
    assert scored(truth, tmp_path / "out").k == 1
    broken = "ark:copy-feats scp:data/feats.scp ark:- | (head -c 20000; exit 3) | cat |"
    uoclust("cluster", "data", "out", "--feats", broken, error="failed with status 3")


def test_a_truncated_archive_stops_the_run_or_is_listed(uoclust, tmp_path):
    truth = make_feats_dir(tmp_path)
    (tmp_path / "cut.ark").write_bytes((tmp_path / "feats.ark").read_bytes()[:-5000])
    (tmp_path / "utt2spk").write_text("".join(f"{key} {key}\n" for key in truth))
    command = ["cluster", tmp_path, tmp_path / "out", "--method", "dpmm", "--feats", f"ark:{tmp_path / 'cut.ark'}"]
    uoclust(*command, error=["u022", "truncated"])
    uoclust(*command, "--skip-bad")
    assert sorted(summary(tmp_path / "out")["skipped"]["utterances"]) == ["u022", "u023"]
