"""The segmentation network is fetched once, and diarization works without it."""

import socket
import sys

import pytest
import soundfile
from support import ROOT, conversation, hub_environment, local_hub, shell, summary

from uoclust.io import hub


@pytest.fixture
def stand_in(tmp_path):
    """A hub on this machine, an empty cache, and a recording."""
    (tmp_path / "in").mkdir()
    for name in "ab":
        soundfile.write(tmp_path / f"in/{name}.wav", conversation([0, 3], 4)[0], 16000)
    with local_hub("segmentation", hub.fetch("segmentation").read_bytes(), tmp_path / "cache") as served:
        yield served


def test_without_the_hub_the_detector_serves_and_says_so(stand_in, tmp_path):
    command = sys.executable, "-m", "uoclust", "diarize", tmp_path / "in", tmp_path / "out"
    said = shell(*command, env=stand_in[2]).stderr
    assert said.count("\n") == 1 and "the shipped detector found the speech" in said
    assert summary(tmp_path / "out")["activity"].keys() == {"source", "fallback"}
    assert "Offline, download" in shell(*command, "--activity", "segmentation", env=stand_in[2], status=1).stderr
    stand_in[1].clear()
    for choice, source in (("detector", "detector"), (hub.fetch("segmentation"), "segmentation")):
        assert not shell(*command, "--activity", choice, env=stand_in[2]).stderr
        assert summary(tmp_path / "out")["activity"] == {"source": source}
    assert not stand_in[1]


def test_a_step_asks_the_hub_once_and_its_jobs_never(stand_in, tmp_path):
    server, requests, environment = stand_in
    step = ROOT / "steps/diarize.sh", "--nj", 2, tmp_path / "in", tmp_path / "out"
    shell(sys.executable, "-m", "uoclust", "fetch", "segmentation", env=environment, status=1)
    once = len(requests)
    assert "the shipped detector" in shell(*step, env=environment).stderr
    assert len(requests) == 2 * once
    server.is_up = True
    shell(*step, env=environment)
    assert summary(tmp_path / "out")["activity"] == {"source": "segmentation"}


def test_a_hub_that_never_answers_is_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment = hub_environment(server.getsockname()[1], tmp_path)
        code = "from uoclust import activity, io; io.hub.PATIENCE = 0.2; print(activity.open_activity(None).name)"
        done = shell(sys.executable, "-c", code, env=environment, timeout=50)
    assert (done.stdout, done.stderr) == ("detector\n", "")
