"""The encoders alone, on speech that training never heard; and what screening saves of a large network."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.stats import spearmanr

from benchmarks import harness, held_out
from benchmarks.harness import FIELD_SETS, UNHEARD_SETS, UOCLUST, speech_of, truth_of, unpacked, whole_process
from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, unit
from uoclust.core.grouping import sum_by_label
from uoclust.encoders import background, open_network
from uoclust.encoders.streams import Encoder, Stream, read_stream
from uoclust.encoders.supervector import Supervector
from uoclust.io.tables import read_utt2spk
from uoclust.metrics.clustering import score


def _speakers(name: str) -> Array:
    return np.unique(list(truth_of(name).values()), return_inverse=True)[1]


def _stream(name: str, encoder: Encoder) -> Stream:
    return read_stream(speech_of(name), encoder)


def best_cut(vectors: Array, speakers: Array) -> float:
    """The highest K at any level of cosine average linkage."""
    labels, values = np.arange(len(speakers)), []
    for node, merged in enumerate(linkage(vectors.astype(float), "average", "cosine")[:, :2], len(labels)):
        values.append(score(speakers, labels).k)
        labels[np.isin(labels, merged)] = node
    return max(*values, score(speakers, labels).k)


def cuts() -> None:
    def supervectors(name: str) -> Array:
        model = background.load() if name in FIELD_SETS else background.load(held_out.for_set(name))
        return _stream(name, Supervector(model, of_audio=True)).embeddings

    columns: dict[str, Callable[[str], Array]] = {
        "Shipped network": lambda name: _stream(name, open_network(None)).embeddings,
        "Supervectors": supervectors,
        "GE2E": lambda name: harness.peer_vectors(name, "ge2e"),
        "CAM++": lambda name: harness.peer_vectors(name, "campplus"),
    }

    def column(make: Callable[[str], Array], names: list[str]) -> list[float]:
        values = [best_cut(make(name), _speakers(name)) for name in names]
        return [*values, float(np.mean(values))]

    for names in harness.sets_at_hand(FIELD_SETS, [name for name in UNHEARD_SETS if not name.startswith("edge")]):
        cells = harness.at_hand({title: partial(column, make, names) for title, make in columns.items()})
        harness.show(["Set", *cells], zip([*names, "mean"], *cells.values(), strict=True))


def reliability() -> None:
    """How well it ranks utterances by their cosine with the rest of their speaker's, beside their length alone."""
    rows, network = [], open_network(None)
    for name in FIELD_SETS:
        stream, speakers = _stream(name, network), _speakers(name)
        vectors, kept = stream.embeddings.astype(np.float32), np.bincount(speakers)[speakers] >= 5
        cosines = np.einsum("nd,nd->n", vectors, unit(sum_by_label(vectors, speakers)[speakers] - vectors))[kept]
        guesses = stream.reliability[kept].astype(float), stream.seconds[kept].astype(float)
        rows.append(
            [name, *(float(spearmanr(each, cosines)[0]) for each in guesses), guesses[0].mean(), cosines.mean()]
        )
    harness.show(["Set", "Rank correlation", "That of the seconds", "Mean reliability", "Mean cosine"], rows)


def _campplus() -> object:
    return harness.named_path("UOCLUST_CAMPLUS", "CAM++ as an ONNX file")


def front_end() -> None:
    """Our vectors from CAM++ against those from Kaldi's filter banks, as its own toolkit makes them."""
    network = open_network(str(_campplus()))
    for name in ("ocean-24x8", "libri-10x5"):
        cosines = (_stream(name, network).embeddings * unit(harness.peer_vectors(name, "campplus"))).sum(axis=1)
        print(f"{name}: mean cosine {cosines.mean():.5f}, lowest {cosines.min():.5f}")


def screening() -> None:
    """The sets whose speakers have 20 utterances or more, as whole processes on one core."""
    rows, model = [], _campplus()
    for name in ("libri-10x20", "home-35xall", "studio-12x30", "emotion-10xall", "words-15x30", "digits-6x60"):
        data, out = unpacked(name), harness.fresh("screening")
        ours = whole_process(*UOCLUST, "cluster", data, out / "screened", "--onnx", model, repeats=2).seconds
        theirs = whole_process(*UOCLUST, "embed", data, out / "vectors", "--onnx", model, repeats=1).seconds
        given = "--vectors", out / "vectors/vectors.scp", "--source", "vectors"
        theirs += whole_process(*UOCLUST, "cluster", data, out / "all", *given, repeats=1).seconds
        values = [score(truth_of(name), read_utt2spk(out / each / "utt2spk")).k for each in ("screened", "all")]
        heard = f"{len(Registry.load(out / 'screened').labels)} of {len(truth_of(name))}"
        rows.append([name, heard, f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}×", *values])
    harness.show(["Set", "Heard", "Time", "Hearing all", "Faster", "K", "K hearing all"], rows)


if __name__ == "__main__":
    harness.main(cuts, reliability, front_end, screening)
