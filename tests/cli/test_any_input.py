"""Single files, and NumPy files of vectors, as INPUT."""

import shutil

import numpy as np
import pytest
import soundfile
from support import ROOT, conversation, embeddings, scored, shell, snapshot, summary

from uoclust.archive.model import Registry
from uoclust.data.corpus import read_corpus
from uoclust.io.tables import read_table, write_table


def test_files_give_what_their_folder_does_and_can_be_found_again(voices, uoclust, tmp_path):
    files = sorted(voices.iterdir())
    uoclust("cluster", voices, whole := tmp_path / "whole")
    uoclust("cluster", *files, out := tmp_path / "out")
    for name in ("utt2spk", "rttm", "reco2file"):
        assert (out / name).read_text() == (whole / name).read_text()
    origin = summary(out)["input"]
    assert (origin["path"], origin["files"]) == (str(voices), list(map(str, files)))
    assert Registry.load(out).origins[0]["files"] == origin["files"]
    assert "files" not in summary(whole)["input"]
    assert list(read_corpus(voices, "audio", files=origin["files"][:4:-3]).segments) == ["v2-3", "v2-0", "v1-1"]
    assert not read_corpus(voices, "audio", files=[]).segments


def test_files_of_several_folders_beside_a_data_directory(voices, uoclust, tmp_path):
    (tmp_path / "wav.scp").write_text("other gone.wav\n")
    for name in "ab":
        (tmp_path / name).mkdir()
        shutil.copy(voices / "v0-0.wav", tmp_path / name / "x.wav")
    files = tmp_path / "a/x.wav", tmp_path / "b/x.wav"
    uoclust("cluster", *files, out := tmp_path / "out")
    uoclust("embed", *files, tmp_path / "embedded")
    uoclust("relabel", *files, out, tmp_path / "data")
    assert list(read_table(out / "utt2spk")) == list(read_table(tmp_path / "embedded/vectors.scp")) == ["a-x", "b-x"]
    assert list(read_table(tmp_path / "data/utt2orig").values()) == ["a-x", "b-x"]


def test_one_recording_is_diarized_into_its_own_folder(uoclust, tmp_path):
    soundfile.write(talk := tmp_path / "my talk.wav", conversation([0, 3], 4)[0], 16000)
    uoclust("diarize", talk, tmp_path, "--activity", "detector", "--num-speakers", 2)
    assert {line.split()[1] for line in (tmp_path / "rttm").open()} == {"my_talk"}


def test_a_forgotten_out_harms_nothing(voices, uoclust, tmp_path):
    files = [shutil.copy(path, tmp_path) for path in sorted(voices.iterdir())[:3]]
    before = snapshot(tmp_path)
    for command in ("cluster", "diarize", "embed", "features", "ubm", "stats"):
        uoclust(command, *files, error=["v0-2.wav is a file, and is left as it is", "forgot OUT"])
    uoclust("cluster", *files, tmp_path / "typo.wav", error=["typo.wav does not exist", "forgot OUT"])
    assert "forgot OUT" in shell(ROOT / "steps/cluster.sh", *files, status=1).stderr
    assert snapshot(tmp_path) == before


def test_bad_lists_of_files(voices, uoclust, tmp_path):
    good, notes, out = voices / "v0-0.wav", tmp_path / "v0-0.txt", tmp_path / "out"
    notes.write_text("words\n")
    causes = {good: "given twice", voices: "is a folder", tmp_path / "gone.wav": "does not exist", notes: "not audio"}
    for other, cause in causes.items():
        uoclust("cluster", good, other, out, error=[str(other), cause])
    assert not out.exists()
    uoclust("cluster", good, notes, tmp_path / "gone.wav", out, "--skip-bad")
    assert [len(each) for each in summary(out)["skipped"].values()] == [1, 1]


def test_single_files_day_after_day_are_a_growing_folder(voices, uoclust, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "later").mkdir()
    first = [shutil.copy(path, folder) for path in sorted(voices.glob("*-[01].wav"))]
    uoclust("cluster", *first, by_file := tmp_path / "by_file")
    uoclust("cluster", folder, whole := tmp_path / "whole")
    for take, name in (("v0-2", "today.wav"), ("v2-2", "today.wav"), ("v1-2", "later/x.wav")):
        uoclust("update", by_file, shutil.copy(voices / f"{take}.wav", folder / name))
        uoclust("update", whole, folder)
        for table in ("utt2spk", "reco2file"):
            assert read_table(by_file / table) == read_table(whole / table)
    assert {"today", "today-2", "later-x"} < read_table(by_file / "utt2spk").keys()
    for again in ([folder], [folder / "today.wav", *first]):
        assert "added 0" in uoclust("update", by_file, *again).out
    uoclust("update", by_file, *first, shutil.copy(voices / "v0-3.wav", folder))
    # Each file is recorded once, by the run that stored what it holds now.
    assert [len(origin["files"]) for origin in Registry.load(by_file).origins] == [6, 0, 1, 1, 1]
    uoclust("relabel", folder, by_file, tmp_path / "data")
    assert f"{read_table(by_file / 'utt2spk')['v2-0']}-today" in read_table(tmp_path / "data/utt2spk")


VECTORS, TRUTH = embeddings(3, 4)
IDS = [f"u{index:02d}" for index in range(12)]


@pytest.mark.parametrize(
    "arrays",
    [
        dict(zip(IDS, VECTORS, strict=True)),
        {"ids": IDS[::-1], "vectors": VECTORS[::-1].astype(np.float16), "labels": TRUTH.astype(str)},
        {"x": VECTORS, "keys": np.array(IDS, "S")},
    ],
    ids=["by id", "ids", "bytes"],
)
def test_an_npz_alone_or_beside_a_directory(arrays, uoclust, tmp_path):
    np.savez_compressed(path := tmp_path / "vectors.npz", **arrays)
    write_table(tmp_path / "utt2spk", dict.fromkeys(IDS, "x"))
    for reading in ([path], [tmp_path, "--vectors", path]):
        uoclust("cluster", *reading, out := tmp_path / "out")
        assert scored(dict(zip(IDS, TRUTH, strict=True)), out).k == 1


def test_rows_take_ids_only_where_the_order_is_plain(voices, uoclust, tmp_path):
    np.save(path := tmp_path / "x.npy", VECTORS)
    uoclust("cluster", path, out := tmp_path / "out")
    assert scored({f"x-{row:07d}": who for row, who in enumerate(TRUTH)}, out).k == 1
    files = sorted(voices.iterdir())[::-1]
    uoclust("cluster", *files, out, "--vectors", path)
    assert scored({file.stem: who for file, who in zip(files, TRUTH, strict=True)}, out).k == 1
    write_table(tmp_path / "utt2spk", dict.fromkeys(IDS, "x"))
    uoclust("cluster", tmp_path, out, "--vectors", path)
    assert scored(dict(zip(IDS, TRUTH, strict=True)), out).k == 1
    (tmp_path / "utt2spk").write_text("".join(f"{key} x\n" for key in IDS[::-1]))
    uoclust("cluster", tmp_path, out, "--vectors", path, error="are not sorted")
    uoclust("cluster", voices, out, "--vectors", path, error="a folder has no order")
    uoclust("cluster", *files[:5], out, "--vectors", path, error="has 12 rows for the 5 utterances")
    uoclust("cluster", files[0], path, out, error="give it to --vectors")


def test_an_npy_may_grow_or_be_written_over(uoclust, tmp_path, tmp_path_factory):
    np.save(path := tmp_path / "today.npy", VECTORS[:8])
    uoclust("cluster", path, out := tmp_path / "out")
    np.save(path, VECTORS)
    assert "added 4," in uoclust("update", out, path).out
    np.save(path, embeddings(3, 4, draw=1)[0])
    assert "added 12," in uoclust("update", out, path).out
    assert "added 0" in uoclust("update", out, path).out
    np.save(elsewhere := tmp_path_factory.mktemp("later") / path.name, embeddings(3, 4, draw=2)[0])
    for added in ("added 12,", "added 0"):
        assert added in uoclust("update", out, elsewhere).out


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.npy", np.array([{"a": 1}]), "never unpickled"),
        ("x.npz", {"ids": np.array(IDS, object), "x": VECTORS}, "never unpickled"),
        ("x.npy", VECTORS[0], "a row for each utterance"),
        ("x.npy", VECTORS * 1j, "Complex"),
        ("x.npy", np.where(np.arange(12)[:, None] == 3, np.nan, VECTORS), "x.npy:3: the entry holds NaN"),
        ("x.npz", {"ids": IDS[:5], "x": VECTORS}, "5 ids and 12 rows"),
        ("x.npz", {"ids": ["a"] * 12, "x": VECTORS}, "duplicate ids a"),
        ("x.npz", {"a b": VECTORS[0]}, "one word"),
        ("x.npz", {"a": IDS, "b": IDS, "x": VECTORS}, "could be the ids"),
        ("x.npz", {"x": VECTORS, "y": VECTORS}, "has no ids"),
        ("x.npz", {"a": VECTORS[0], "b": VECTORS[1, :9]}, "differ in dimension"),
        ("x.npz", {}, "is empty"),
    ],
)
def test_bad_numpy_files(name, content, cause, uoclust, tmp_path):
    np.savez(tmp_path / name, **content) if isinstance(content, dict) else np.save(tmp_path / name, content)
    uoclust("cluster", tmp_path / name, tmp_path / "out", error=[name, cause])


@pytest.mark.parametrize("kept", [0, 20, 500])
def test_truncated_numpy_files(kept, uoclust, tmp_path):
    for save, path in ((np.save, tmp_path / "x.npy"), (np.savez, tmp_path / "x.npz")):
        save(path, VECTORS)
        path.write_bytes(path.read_bytes()[:kept])
        uoclust("cluster", path, tmp_path / "out", error=[path.name, "truncated"])


def test_a_reports_copies_of_the_audio_are_no_input(uoclust, voices, tmp_path):
    shutil.copytree(voices, folder := tmp_path / "in")
    uoclust("cluster", folder, folder / "first")
    shutil.copy(voices / "v0-0.wav", folder / "first/report-audio-1.flac")
    uoclust("cluster", folder, tmp_path / "second")
    assert (tmp_path / "second/utt2spk").read_text() == (folder / "first/utt2spk").read_text()
