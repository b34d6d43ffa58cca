from dataclasses import fields

import numpy as np
import pytest
from support import embeddings, make_feats_dir, write_archive

from uoclust.core.texts import Texts
from uoclust.data.corpus import Corpus, read_corpus
from uoclust.data.handover import hand_over, take_over


@pytest.fixture
def directory(tmp_path):
    """Ids out of the recordings' order, a byte that is not UTF-8, and tables that lack some or have more."""
    (tmp_path / "wav.scp").write_bytes(b"r2 two\xff.wav\nr1 cat one.wav |\nr3 unused.wav\n")
    (tmp_path / "segments").write_text("a r2 0 1\nb r1 2 -1 1\nc r1 0 2\nd r2 1 2\n")
    (tmp_path / "utt2dur").write_text("b 3\nz 1\n")
    (tmp_path / "frame_shift").write_text("0.02\n")
    write_archive(tmp_path / "feats", {key: np.ones((3, 2), np.float32) for key in "abc"})
    write_archive(tmp_path / "vad", {key: np.ones(3, np.float32) for key in "ac"})
    return tmp_path


def contents(corpus):
    ids = corpus.segments.ids
    found = {each.name: getattr(corpus, each.name) for each in fields(Corpus) if each.name != "mapped"}
    found |= {name: (each.name, dict(each.entries.among(ids).items())) for name, each in corpus.archives().items()}
    return found | {
        "segments": list(corpus.segments.items()),
        "durations": dict(corpus.durations.among(ids).items()),
        "audio": {name: corpus.audio[name] for name in corpus.segments.recordings if corpus.audio},
    }


@pytest.mark.parametrize("is_job", [False, True])
@pytest.mark.parametrize("source", ["audio", "feats"])
def test_later_jobs_get_what_the_first_read(directory, source, is_job):
    first = read_corpus(directory, source)
    hand_over(first, directory / "handed")
    later = take_over(directory, directory / "handed", is_job)
    assert contents(later) == contents(first)
    assert later.fingerprint() == read_corpus(directory, source).fingerprint()
    for rows in (slice(1, 3), np.array([0, 2])):
        assert contents(later.part(later.segments.ids, rows)) == contents(first.part(first.segments.ids, rows))


def test_a_shard_is_cut_without_searching_all_the_ids(tmp_path, monkeypatch):
    make_feats_dir(tmp_path)
    (tmp_path / "utt2dur").write_text("".join(f"u{index:03d} 1.5\n" for index in reversed(range(24))))
    hand_over(read_corpus(tmp_path), tmp_path / "handed")
    corpus, find = take_over(tmp_path, tmp_path / "handed", True), Texts.find
    monkeypatch.setattr(Texts, "find", lambda self, others: find(self, others) if len(self) < 24 else pytest.fail())
    assert list(corpus.part(corpus.segments.ids, slice(2, 4)).feats.entries) == ["u002", "u003"]


def test_what_each_job_must_open_for_itself_is_not_handed_over(tmp_path):
    make_feats_dir(tmp_path)
    np.save(tmp_path / "vectors.npy", embeddings()[0])
    piped = read_corpus(tmp_path, feats=f"ark:cat {tmp_path}/feats.ark |")
    for corpus in (piped, read_corpus(tmp_path, "vectors", files=[tmp_path / "vectors.npy"])):
        hand_over(corpus, tmp_path / "handed")
        assert not (tmp_path / "handed").exists()
