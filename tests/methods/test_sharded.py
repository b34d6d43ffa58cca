import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import ROOT, embeddings, make_vectors_dir, scored, shell, snapshot

from uoclust import SpeakerClustering, score
from uoclust.core.arrays import unit
from uoclust.core.grouping import sum_by_label
from uoclust.encoders.streams import Stream
from uoclust.engine import odds
from uoclust.engine.inverted_lists import nearest_rows
from uoclust.engine.regrouping import regrouped
from uoclust.evidence.embedding import adoption
from uoclust.evidence.embedding.calibration import shipped
from uoclust.evidence.embedding.scoring import fit_scoring
from uoclust.runtime.runner import Runner

SMALL_SHARDS = """import os, sys, time
from uoclust.data import speech
from uoclust.evidence.embedding import sharded
from uoclust.runtime import checkpoints
checkpoints.CHECKPOINT_AFTER_SECONDS, speech.HELD_IN_MEMORY, speech._VECTORS_IN_SHARD = 0, 0, 1000
sharded.SHARD, sharded.BRIEF = 1000, 2048
rows_in, seen = sharded.rows_in, []
def watched(places):
    seen.append(os.write(1, b"part\\n"))
    time.sleep(600 if len(seen) == int(os.environ.get("HANG_AT", 0)) else 0)
    return rows_in(places)
sharded.rows_in = watched
import uoclust.cli
sys.exit(uoclust.cli.main())"""


def test_one_result_whether_killed_and_resumed_or_spread_over_jobs_that_never_see_the_input(tmp_path):
    (data, *options), truth = make_vectors_dir(tmp_path / "data", *embeddings(300, 25, noise=0.9))
    command = [sys.executable, "-c", SMALL_SHARDS, "cluster", *options, data]
    parts = shell(*command, tmp_path / "unbroken").stdout.count("part\n")
    assert scored(truth, tmp_path / "unbroken").k > 0.95

    hanging = ["env", "HANG_AT=4", *command, tmp_path / "resumed", "--threads=1"]
    with subprocess.Popen(hanging, stdout=subprocess.PIPE, text=True) as process:
        assert [process.stdout.readline() for _ in range(4)] == ["part\n"] * 4
        time.sleep(0.1)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "resumed/utt2spk").exists()
    assert shell(*command, tmp_path / "resumed").stdout.count("part\n") == parts - 3

    (tmp_path / "main.py").write_text(SMALL_SHARDS)
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\ncase $1 in */main.py) shift; set -- {tmp_path}/main.py "$@";; esac\nexec {sys.executable} "$@"\n'
    )
    python.chmod(0o755)
    shell("env", f"UOCLUST_PYTHON={python}", ROOT / "steps/cluster.sh", "--nj", 2, *options, data, tmp_path / "spread")
    for phase in ("placing2", "splitting"):
        log = (tmp_path / f"spread/log/{phase}.2.log").read_text()
        assert "finished part 2" in log
        assert "Peak memory" in log
        assert str(data) not in log
    for name in ("utt2spk", "confidence", "count_posterior"):
        assert len({(tmp_path / out / name).read_bytes() for out in ("unbroken", "resumed", "spread")}) == 1
    assert not [path for path in snapshot(tmp_path / "resumed") if ".work" in path.parts]


def scored_items(speakers, each, noise):
    vectors, truth = embeddings(speakers, each, noise=noise)
    rows = Stream.of(unit(vectors)).rows
    scoring = fit_scoring(rows, 0, shipped(), truth)[0]
    return scoring.plda, scoring.items(rows), truth


def test_inverted_lists_find_what_comparing_everything_does_from_a_small_share_of_the_pairs(monkeypatch):
    model, items, truth = scored_items(4000, 3, 0.5)
    speakers, met = odds.SpeakerTable(model, sum_by_label(items, truth)), []
    exact, meetings = speakers.choices(items[:2000]), odds.SpeakerTable._meetings

    def counted(*arguments):
        for meeting in meetings(*arguments):
            met.append(len(meeting[0]) * len(meeting[1]))
            yield meeting

    monkeypatch.setattr(odds.SpeakerTable, "_meetings", counted)
    monkeypatch.setattr(odds, "EXHAUSTIVE", 100)
    found = speakers.choices(items[:2000])
    assert (found.best == exact.best).mean() > 0.995
    assert (found.slots[:, odds.RIVAL] != found.slots[:, odds.NEXT_RIVAL]).all()
    assert sum(met) < 0.15 * 2000 * 4000


def test_a_wrong_merge_is_undone_though_no_utterance_would_leave_by_itself():
    model, items, truth = scored_items(20, 40, 1.0)
    labels = truth // 2
    table = sum_by_label(items, labels)
    assert (odds.SpeakerTable(model, table).choices(items, labels).best == labels).mean() > 0.9
    some = np.argsort(labels, kind="stable").reshape(10, -1)[:, 1:].ravel()
    assert score(truth[some], regrouped(model, items[some], labels[some], table)).k > 0.97


@pytest.mark.parametrize(("are_strangers", "least", "most"), [(False, 150, 220), (True, 330, 450)])
def test_poor_utterances_are_adopted_and_newcomers_are_not(sharded, monkeypatch, are_strangers, least, most):
    vectors, _ = embeddings(150, 15, 128, noise=0.6)
    extra, _ = (
        embeddings(300, 1, 128, seed=1, noise=0.6) if are_strangers else embeddings(150, 2, 128, noise=2.4, draw=1)
    )
    count = SpeakerClustering().fit(vectors=np.vstack([vectors, extra])).n_speakers_
    assert least <= count <= most
    monkeypatch.setattr(adoption, "FEWEST_SPEAKERS", 10**6)
    without = SpeakerClustering().fit(vectors=np.vstack([vectors, extra])).n_speakers_
    assert without - count < 5 if are_strangers else without - count > 50


def test_close_voices_that_met_early_do_not_stay_merged():
    vectors, truth = embeddings(1500, 100, 48, noise=0.8)
    assert score(truth, SpeakerClustering().fit_predict(vectors=vectors)).k > 0.99


def test_what_an_adoption_left_goes_by_its_gap_and_by_none_of_its_own():
    model, items, truth = scored_items(150, 15, 0.6)
    poor = np.flatnonzero(truth < 5)[:20]
    table, members = np.vstack([sum_by_label(items, truth), items[poor]]), np.unique(truth, return_index=True)[1]
    table[150:, odds.DIRECTION :] = np.random.default_rng(5).normal(size=(20, 64))
    table[150, odds.DIRECTION :] = items[poor[0], odds.DIRECTION :]
    given = model.dimensions, table, np.ones(170, bool), adoption.LONE, np.append(members, poor), items.__getitem__
    assert (adoption.adopters(*given, Runner(1))[0] == -1).all()
    into = adoption.adopters(*given, Runner(1), earlier_gap=9)[0]
    assert (np.flatnonzero(into >= 0).tolist(), into[150]) == ([150], truth[poor[0]])


@pytest.mark.parametrize(("length", "count"), [(9000, 5), (3, 5), (4097, 1)])
def test_the_nearest_rows_are_those_that_sorting_gives(length, count):
    vectors = unit(np.random.default_rng(0).normal(size=(200 + length, 16))).astype(np.float32)
    queries, others = vectors[:200], vectors[200:]
    found, cosines = nearest_rows(queries, others.__getitem__, length, count, Runner(2)), queries @ others.T
    assert np.allclose(np.take_along_axis(cosines, found, 1), -np.sort(-cosines)[:, :count], atol=1e-6)
