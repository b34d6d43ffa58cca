"""The default method's embeddings: which encoders an input calls for, and their streams side by side."""

from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import Array, ArrayDict
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.data.flags import Flag
from uoclust.data.speech import Shard, Speech
from uoclust.encoders import SpeakerNetwork, open_network
from uoclust.encoders import background as backgrounds
from uoclust.encoders.background import Background
from uoclust.encoders.change import WithChange
from uoclust.encoders.flags import copies_in, flags_of
from uoclust.encoders.network import SHIPPED, Network
from uoclust.encoders.streams import LARGEST_HALF, Encoder, GivenVectors, SpeechTime, Stream, streams_of
from uoclust.encoders.supervector import Supervector, adapt_background, learn_background
from uoclust.io.hashing import digest_of
from uoclust.runtime.shards import Rows


class Encoding(NamedTuple):
    """How embeddings were made. They can be compared only if this is the same."""

    source: str  # of the supervector: "audio", "feats" or "" for none
    background: Background | None
    vectors: str  # "" for none, "given", or the digest of the network that made them

    @property
    def width(self) -> int:
        """The columns that the supervector's stream takes. Any others are the vector's."""
        return self.background.means.size + 2 if self.background else 0

    @property
    def is_shipped(self) -> bool:
        return self.vectors == digest_of(SHIPPED)

    def __str__(self) -> str:
        network = "the shipped network" if self.is_shipped else f"the --onnx model {self.vectors[:8]}"
        vectors = {"": "", "given": "--vectors"}.get(self.vectors, network)
        if vectors == network and not self.source:
            return f"audio through {network}"
        return " and ".join(filter(None, [{"feats": "features"}.get(self.source, self.source), vectors]))


class Embeddings(NamedTuple):
    rows: Rows  # the streams side by side
    encoding: Encoding


def choose_encoding(
    speech: Speech, options: AutoOptions, earlier: Encoding | None, by_recording: bool = False
) -> tuple[Encoding, SpeakerNetwork | None]:
    """The encoding that this input calls for, which must be the `earlier` one if embeddings are to be added to its.

    `by_recording` is for diarization, which fits the background to each recording and uses audio or vectors, not both.
    """
    if options.onnx and (speech.has_vectors or not speech.has_audio):
        raise InputError("--onnx makes vectors from audio, so it needs audio and cannot go with --vectors")
    if options.background and not speech.has_audio:
        raise InputError("--background is a model of audio, and this input has none")
    has_supervector = bool(earlier.source == "audio" if earlier else options.background)
    has_network = bool(options.onnx) or not (speech.has_vectors or (earlier and not earlier.vectors))
    of_audio = speech.has_audio and has_supervector and not (by_recording and speech.has_vectors)
    network = open_network(options.onnx) if speech.has_audio and has_network else None
    vectors = network.identity if network else "given" * speech.has_vectors
    # Features add nothing to the vectors that were computed from them.
    source = "audio" if of_audio else "feats" if speech.has_features and not vectors else ""
    encoding = Encoding(source, None, vectors)
    if earlier:
        if (earlier.source, earlier.vectors) != (source, vectors):
            raise InputError(
                f"the stored model was made from {earlier}, and this input offers {encoding}; give the same kind"
            )
        return earlier, network
    if source == "audio":
        background = backgrounds.load(options.background)
        encoding = encoding._replace(background=background if by_recording else adapt_background(background, speech))
    elif source == "feats":
        encoding = encoding._replace(background=learn_background(speech))
    return encoding, network


def read_embeddings(
    speech: Speech, encoding: Encoding, network: SpeakerNetwork | None, phases: str = "", may_stay_on_disk: bool = False
) -> tuple[Embeddings, Array]:
    """Every utterance's embedding and flags. Without audio there are no flags. `phases` starts the phases' names."""
    encoders: list[Encoder] = []
    if encoding.background:
        encoders.append(Supervector(encoding.background, encoding.source == "audio"))
    if encoding.vectors:
        encoders.append(WithChange(network) if isinstance(network, Network) else network or GivenVectors())
    if speech.has_audio and not isinstance(network, Network):
        encoders.append(SpeechTime())

    def compute(shard: Shard) -> ArrayDict:
        streams, change, part = streams_of(shard, encoders), None, {}
        if not shard.keys:
            return {"rows": np.zeros((0, 0))}
        if heard := streams.get(Network.stream):
            streams[Network.stream], change = Stream(heard.rows[:, :-1]), heard.rows[:, -1]
        if timed := streams.pop(SpeechTime.stream, None) or streams.get(Network.stream):
            part["flags"] = flags_of(timed, change)
            for stream in streams.values():
                stream.seconds[:] = timed.seconds
        elif encoding.vectors:
            streams[GivenVectors.stream].seconds[:] = shard.stated_seconds().clip(max=LARGEST_HALF)
        return part | {"rows": np.hstack([stream.rows for stream in streams.values()])}

    identities = [encoder.identity for encoder in encoders]
    rows, parts = speech.rows(f"{phases}embeddings", compute, identities, may_stay_on_disk)
    flags = np.concatenate([part.get("flags", np.zeros(part["read"], np.uint8)) for part in parts])
    if isinstance(network, Network):
        found = speech.runner.phase(
            f"{phases}copies", 1, lambda _: {"all": copies_in(rows, encoding.width)}, identities
        )
        flags[found[0]["all"] & (flags != Flag.NOSPEECH)] |= np.uint8(Flag.DUPLICATE)
    return Embeddings(rows, encoding), flags
