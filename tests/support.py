"""Test data and plain oracles."""

import http.server
import itertools
import json
import math
import os
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from scipy.special import gammaln, softmax

from egs.demo.local.synthesise import Voice
from uoclust import score
from uoclust.core.arrays import first_seen_order
from uoclust.io import hub
from uoclust.io.archives import ArchiveIndex, ArchiveReader, write_entry
from uoclust.io.tables import read_table, write_table

ROOT = Path(__file__).resolve().parent.parent


def shell(*arguments, status=0, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def make_audio_folder(folder, speakers, each, seed=0):
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(speakers):
        voice = Voice.nth(index, speakers, rng)
        for take in range(each):
            soundfile.write(folder / f"v{index}-{take}.wav", voice.utterance(rng), 16000, "PCM_16")
    return folder


def gaussian_speakers(speakers=4, each=6, frames=150, size=6, seed=0):
    """Well-separated utterances, and who spoke them."""
    rng = np.random.default_rng(seed)
    truth, centres = rng.permutation(np.repeat(range(speakers), each)), rng.normal(0, 4, (speakers, size))
    return [(centres[who] + rng.normal(size=(frames, size))).astype(np.float32) for who in truth], truth


def write_archive(stem, entries):
    stem.parent.mkdir(parents=True, exist_ok=True)
    with stem.with_suffix(".ark").open("wb") as file:
        index = {key: f"{file.name}:{write_entry(file, key, values)}" for key, values in entries.items()}
    write_table(stem.with_suffix(".scp"), index)
    return stem.with_suffix(".scp")


def make_feats_dir(directory, **shape):
    utterances, truth = gaussian_speakers(**shape)
    keys = [f"u{index:03d}" for index in range(len(truth))]
    write_archive(directory / "feats", dict(zip(keys, utterances, strict=True)))
    return dict(zip(keys, map(str, truth), strict=True))


def read_all(specifier):
    table, reader = ArchiveIndex(str(specifier)), ArchiveReader()
    assert table.damage is None
    return {key: reader.read(entry) for key, entry in table.entries.items()}


def summary(out):
    return json.loads((out / "summary.json").read_text())


def scored(reference, out):
    return score(reference if isinstance(reference, dict) else read_table(reference), read_table(out / "utt2spk"))


def snapshot(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def log_evidence(frames, xi, eta, mean, scale):
    """The Normal-Gamma marginal likelihood, straight from the frames."""
    n = len(frames)
    posterior_mean = (xi * mean + frames.sum(0)) / (xi + n)
    posterior_scale = scale + (frames**2).sum(0) + xi * mean**2 - (xi + n) * posterior_mean**2
    terms = -n / 2 * math.log(math.pi) + math.log(xi / (xi + n)) / 2 + gammaln((eta + n) / 2) - gammaln(eta / 2)
    return np.sum(terms + eta / 2 * np.log(scale) - (eta + n) / 2 * np.log(posterior_scale))


def log_dirichlet_multinomial(counts, weights):
    weights = np.broadcast_to(weights, len(counts))
    return (
        gammaln(weights.sum())
        - gammaln(weights.sum() + sum(counts))
        + (gammaln(weights + counts) - gammaln(weights)).sum()
    )


def partitions(count):
    every = itertools.product(*(range(index + 1) for index in range(count)))
    return [labels for labels in every if tuple(first_seen_order(np.array(labels))) == labels]


def log_crp(labels, concentration):
    """The product of the seating probabilities."""
    return sum(
        math.log((labels[:index].count(label) or concentration) / (index + concentration))
        for index, label in enumerate(labels)
    )


def log_finite(labels, speakers, weight):
    counts = np.bincount(labels, minlength=speakers)
    if len(counts) > speakers:
        return -np.inf
    return math.log(math.perm(speakers, max(labels) + 1)) + log_dirichlet_multinomial(counts, weight)


def distance_from(log_joints, samples):
    """Total variation between the sampled partitions and the posterior given by {partition: log joint}."""
    exact = dict(zip(log_joints, softmax(list(log_joints.values())), strict=True))
    assert max(exact.values()) < 0.5, "a posterior this peaked would prove little"
    seen = Counter()
    for labels, count in Counter(map(tuple, np.asarray(samples).tolist())).items():
        seen[tuple(first_seen_order(np.array(labels)))] += count / len(samples)
    return sum(abs(seen[labels] - exact.get(labels, 0)) for labels in {*seen, *exact}) / 2


def table_rows(text, method):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if f"| {method} |" in line]


def embeddings(speakers=5, each=8, size=64, seed=0, noise=0.5, draw=0):
    """Vectors around unit centres that depend on `seed` alone, and their speakers."""
    centres, rng = np.random.default_rng(seed).normal(size=(speakers, size)), np.random.default_rng([seed, draw])
    truth = rng.permutation(np.repeat(range(speakers), each))
    return (centres[truth] + noise * rng.normal(size=(len(truth), size))) / size**0.5, truth


def make_vectors_dir(directory, vectors, truth, prefix="u"):
    """Returns the arguments that read it, and the true utt2spk."""
    keys = [f"{prefix}{index:05d}" for index in range(len(truth))]
    scp = write_archive(directory / "vectors", dict(zip(keys, vectors, strict=True)))
    write_table(directory / "utt2spk", {key: key for key in keys})
    return [directory, "--vectors", scp], dict(zip(keys, map(str, truth), strict=True))


def conversation(voices, turns, seed=0):
    """Synthetic voices (of four) taking turns. Returns the samples, and (start, end, voice) for each turn."""
    rng, pieces, spans, now = np.random.default_rng(seed), [], [], 0.0
    cast = [Voice.nth(index, 4, np.random.default_rng(index)) for index in range(4)]
    for turn in range(turns):
        speech, pause = cast[who := voices[turn % len(voices)]].utterance(rng), rng.normal(0, 3e-4, 12_000 * (turn % 2))
        spans.append((now, now + len(speech) / 16000, f"v{who}"))
        pieces, now = [*pieces, speech, pause], now + (len(speech) + len(pause)) / 16000
    return np.concatenate(pieces), spans


def write_model(path, bins=80, **metadata):
    """Stands in for a large network: each bin's mean absolute value."""
    from onnx import TensorProto, helper, save

    nodes = [
        helper.make_node("Abs", ["feats"], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], ["embs"], axes=[1], keepdims=0),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("feats", ["B", "T", bins]), ("embs", ["B", bins]))
    ]
    graph = helper.make_graph(nodes, "g", *ends)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    save(model, path)
    return path


@contextmanager
def local_hub(name, model, cache):
    """A hub on this machine that serves `model` as the named network. Yields it, its requests, and an environment."""
    network, requests = hub.NETWORKS[name], []

    class Hub(http.server.BaseHTTPRequestHandler):
        is_up = False

        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(200 if Hub.is_up and self.path.endswith(f"{network.revision}/{network.file}") else 403)
            commit = "a" * 40 if network.revision == "main" else network.revision
            for header, value in {"X-Repo-Commit": commit, "ETag": '"toy"', "Content-Length": len(model)}.items():
                self.send_header(header, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(model)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Hub, requests, hub_environment(server.server_port, cache)
        server.shutdown()


def hub_environment(port, cache):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(cache)}
    return environment | {"NO_PROXY": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
