import itertools
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
from support import ROOT, embeddings, shell, snapshot

from uoclust.io import stored
from uoclust.io.summary import read_summary
from uoclust.io.tables import read_table
from uoclust.pipelines import continuation
from uoclust.pipelines.job import Input
from uoclust.pipelines.speakers import Forget, edit_speakers
from uoclust.pipelines.stored import Version
from uoclust.pipelines.update import update
from uoclust.runtime import locking


@pytest.fixture
def week(uoclust, tmp_path):
    """Monday's result, and the vectors of two more days."""
    days = [tmp_path / f"{day}.npy" for day in ("mon", "tue", "wed")]
    for draw, path in enumerate(days):
        np.save(path, embeddings(3, 4, draw=draw)[0])
    uoclust("cluster", days[0], tmp_path / "out")
    return tmp_path / "out", *days[1:]


def tables(out):
    return {path.name: path.read_bytes() for path in out.iterdir() if path.name[0] != "." and not path.suffix}


def test_in_place_is_the_same_as_elsewhere(week, uoclust, tmp_path):
    out, tuesday, wednesday = week
    uoclust("update", out, tuesday, "--seed", 0, other := tmp_path / "other")
    uoclust("update", out, tuesday)
    assert tables(out) == tables(other)
    uoclust("speakers", out, "--rename", "spk0001", "Ann", other)
    uoclust("speakers", out, out, "--rename", "spk0001", "Ann")
    assert tables(out) == tables(other)
    before = snapshot(out)
    assert "nothing to add" in uoclust("update", out, tuesday, out).err
    uoclust("update", out, wednesday, "--identify", error="need an OUT of their own")
    uoclust("update", out, wednesday, tmp_path / "typo.npy", error="must be the only input")
    uoclust("speakers", out, "--forget", "Ann", "--forget", "Bo", error="no speaker Bo")
    assert snapshot(out) == before


def is_killed(action, changes):
    """Run it in a child that dies, as by SIGKILL, just before its `changes`-th change to a directory."""
    if not (child := os.fork()):
        counter, status = itertools.count(), 1
        events = ("os.rename", "os.remove", "os.rmdir", "os.mkdir")
        sys.addaudithook(lambda event, _: event in events and next(counter) == changes and os._exit(9))
        try:
            action()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9


@pytest.mark.parametrize("forgets", [False, True])
def test_a_kill_at_any_point_gives_the_old_result_or_the_new(forgets, week, tmp_path):
    def act(out):
        edit_speakers(out, out, [Forget("spk0002")]) if forgets else update(out, Input.of([week[1]]), out)

    act(finished := shutil.copytree(week[0], tmp_path / "finished"))
    old, new, seen = tables(week[0]), tables(finished), []
    for changes in itertools.count():
        out = shutil.copytree(week[0], tmp_path / str(changes))
        if not is_killed(lambda out=out: act(out), changes):
            break
        assert tables(out) in (old, new) or not (out / "summary.json").exists()
        read_summary(out)
        assert tables(out) in (old, new)
        seen.append(tables(out) == new)
        if not (forgets and seen[-1]):
            act(out)
        assert tables(out) == new
        assert sorted(os.listdir(out)) == sorted(os.listdir(finished))
    assert seen == sorted(seen) and len(set(seen)) == 2


@pytest.mark.parametrize("has_locks", [True, False])
def test_a_second_writer_never_loses_work(has_locks, week, uoclust, monkeypatch):
    (out, tuesday, wednesday), extend = week, continuation.growth.extend
    second = threading.Thread(target=update, args=(out, Input.of([wednesday]), out))

    def meanwhile(*arguments):
        if not second.ident:
            second.start()
            second.join(0.5 if has_locks else None)
        return extend(*arguments)

    def unsupported(*_):
        raise OSError("no locks here")

    monkeypatch.setattr(continuation.growth, "extend", meanwhile)
    if not has_locks:
        monkeypatch.setattr(locking.fcntl, "flock", unsupported)
    uoclust("update", out, tuesday, error=None if has_locks else "changed by another run")
    second.join()
    days = {key[:3] for key in read_table(out / "utt2spk")}
    assert days == ({"mon", "tue", "wed"} if has_locks else {"mon", "wed"})


def test_two_steps_at_once(week, tmp_path):
    out, *days = week
    commands = [[ROOT / "steps/update.sh", out, days[0]], [ROOT / "steps/update.sh", out, days[1], out]]
    assert [job.wait() for job in [subprocess.Popen(each, cwd=tmp_path) for each in commands]] == [0, 0]
    assert len(read_table(out / "utt2spk")) == 36


def test_forgetting_in_place_leaves_no_trace(voices, uoclust, tmp_path):
    files, out = sorted(voices.iterdir()), tmp_path / "out"
    uoclust("cluster", *files[2:], out)
    uoclust("speakers", out, "--rename", read_table(out / "utt2spk")["v0-2"], "Annabel Lee")
    (out / "labels").write_text("v0-2 Annabel\n")
    shell(ROOT / "steps/update.sh", out, *files[:2], cwd=tmp_path)
    uoclust("report", out, "--no-audio")
    for leftover in (".work/embeddings.0123456789abcdef", ".new.01234567.tmp"):
        (out / leftover).mkdir(parents=True)
        (out / leftover / "0.npz").write_text("Annabel")
    (out / "log/train.log").write_text("the user's own\n")
    named = {path.relative_to(out).parts[0] for path, data in snapshot(out).items() if b"v0-" in data}
    assert {".backup", "log", "report.html", "model.npz"} <= named
    assert "also holds log" in uoclust("speakers", out, "--forget", "Annabel Lee").err
    assert not [path for path, data in snapshot(out).items() if b"Annabel" in data or b"v0-" in data]
    assert (out / "log/train.log").exists()
    assert "added 0" in uoclust("update", out, *files).out
    (out / "rttm").write_text("their own\n")
    uoclust("speakers", out, "--forget", read_table(out / "utt2spk")["v1-0"], error="would keep rttm")


def test_a_change_far_from_the_end_of_a_large_model_is_another_version(tmp_path):
    versions, values = set(), np.zeros(2**19)
    for first in (0, 1, 0):
        values[0] = first
        stored.save(tmp_path / "model.npz", "speaker model", 2, {"confidence": values})
        versions.add(Version.of(tmp_path))
    assert len(versions) == 2
