"""Results of release 0.1.0 go on working. Only commands are used, so this holds however they are migrated."""

import shutil
from types import SimpleNamespace

import pytest
from data.format_1.inputs import INPUTS, STRANGER, names_by_voice
from data.format_1.make import unpack
from support import snapshot

from uoclust.io.tables import read_table


@pytest.fixture(scope="module", params=INPUTS)
def stored(request, tmp_path_factory):
    """A result of the release, and later speech of its voices and of a stranger."""
    directory = tmp_path_factory.mktemp(request.param)
    old, names = unpack(request.param, directory)
    later, truth = INPUTS[request.param](directory / "later", later=True)
    names = {voice: name for voice, name in names.items() if voice in truth.values()}
    before = snapshot(old)
    yield SimpleNamespace(old=old, names=names, speakers=read_table(old / "utt2spk"), later=later, truth=truth)
    assert snapshot(old) == before


def test_update(stored, uoclust, tmp_path):
    uoclust("update", stored.old, *stored.later, out := tmp_path / "out")
    assert stored.speakers.items() < read_table(out / "utt2spk").items()
    names = names_by_voice(out, stored.truth)
    assert names.pop(STRANGER) not in stored.speakers.values()
    assert names == stored.names
    assert len(read_table(out / "spk2utt")) == len(set(stored.speakers.values())) + 1


def test_identify(stored, uoclust, tmp_path):
    uoclust("update", stored.old, *stored.later, out := tmp_path / "out", "--identify")
    assert names_by_voice(out, stored.truth) == stored.names | {STRANGER: "new"}


def test_speakers(stored, uoclust, tmp_path):
    first, second, third = (stored.names[voice] for voice in "023")
    uoclust("speakers", stored.old, merged := tmp_path / "merged", "--merge", second, first)
    assert read_table(merged / "utt2spk") == {
        key: first if name == second else name for key, name in stored.speakers.items()
    }

    uoclust("speakers", stored.old, edited := tmp_path / "edited", "--rename", second, "Bob", "--forget", third)
    assert read_table(edited / "utt2spk") == {
        key: "Bob" if name == second else name for key, name in stored.speakers.items() if name != third
    }
    uoclust("update", edited, *stored.later, out := tmp_path / "out", "--identify")
    assert names_by_voice(out, stored.truth) == stored.names | {"2": "Bob", "3": "new", STRANGER: "new"}


def test_report(stored, uoclust, tmp_path):
    uoclust("report", out := shutil.copytree(stored.old, tmp_path / "out"))
    page = (out / "report.html").read_text()
    assert all(f'"{name}"' in page for name in stored.names.values())
