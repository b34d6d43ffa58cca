import numpy as np
import pytest
import soundfile
from support import conversation, embeddings

import uoclust as api


@pytest.mark.parametrize("each", [8, 60])
def test_the_right_speaker_comes_first_and_a_stranger_has_no_chance(each, sharded, tmp_path):
    (vectors, truth), (samples, whose) = embeddings(6, each), embeddings(6, 2, draw=1)
    model = api.SpeakerClustering().fit(vectors[truth < 5], known={np.flatnonzero(truth[truth < 5] == 2)[0]: "Ann Lee"})
    model.save(tmp_path)
    best, *others = api.find(tmp_path, samples[whose == 2], top=3)
    assert (best.speaker, len(best.places), len(others)) == ("Ann Lee", each, 2)
    assert best.probability > 0.9 > 0.1 > others[0].probability >= others[1].probability
    assert api.find(tmp_path, samples[whose == 5])[0].probability < 0.2


def test_an_unlinked_diarization_gives_each_recording_with_its_times(uoclust, tmp_path):
    (tmp_path / "in").mkdir()
    for seed, (name, voices) in enumerate({"in/a": [0, 3], "in/b": [2, 3], "sample": [3]}.items()):
        samples, spans = conversation(voices, 4 * len(voices), seed)
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    uoclust("diarize", tmp_path / "in", out := tmp_path / "out")
    rows = [line.split("\t") for line in uoclust("find", out, tmp_path / "sample.wav").out.splitlines()[1:]]
    assert [float(row[0]) > 0.5 for row in rows] == [True, True, False, False]
    assert {row[3] for row in rows[:2]} == {str(tmp_path / "in/a.wav"), str(tmp_path / "in/b.wav")}
    starts = [float(span.partition("-")[0]) for row in rows[:2] if row[2] == "a" for span in row[4].split()]
    assert starts == pytest.approx([start for start, _, who in conversation([0, 3], 8)[1] if who == "v3"], abs=0.4)
    soundfile.write(tmp_path / "sample.wav", np.zeros(9000), 16000)
    uoclust("find", out, tmp_path / "sample.wav", error="no speech")
