"""Small imitations of the published corpora. A speaker's files hold one constant, which tells whose a sample is."""

import io
import zlib
from functools import cache

import numpy as np
import soundfile

from egs.encoder.local.prepare import held_out_speakers

RTTM = "SPEAKER {} 1 0.500 2.000 <NA> <NA> a <NA> <NA>\n"
ACCOUNTS = {"ja": ["a", "b", "c", "both"], "cy": ["d", "both"], "eu": ["e", "d"]}


def level_of(speaker):
    return 1000 + zlib.crc32(speaker.encode()) % 20000


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def encoded(samples, rate, kind):
    soundfile.write(file := io.BytesIO(), samples, rate, format=kind)
    return file.getvalue()


@cache
def speech(speaker, kind="WAV", rate=16000, seconds=0.05):
    return encoded(np.full(int(rate * seconds), level_of(speaker), np.int16), rate, kind)


def _read_speech(root):
    held_out = sorted(held_out_speakers())
    ocean = [who for who in held_out if who.startswith("SPEAKER")] + [f"SPEAKER{n:05d}" for n in range(120)]
    for index, who in enumerate(ocean):
        for take in range(20 if index < 30 else 8):
            put(root / f"speechocean762/WAVE/{who}/{who[7:]}{take:04d}.WAV", speech(who))
    for who in [who for who in held_out if who[0] in "fm"] + [f"mx{n}" for n in range(20)]:
        for take in range(9):
            put(root / f"an4/wav/an4_clstk/{who}/an{take}-{who}-b.sph", speech(who, "NIST"))
    readers, heard = [who for who in held_out if who.isdecimal()], [str(n) for n in range(9000, 9020)]
    parts = {"test-clean": (readers[:10], 15), "train-clean-100": (readers[10:], 1), "train-clean-5": ([], 1)}
    for part, (unheard, takes) in parts.items():
        for who in unheard + heard:
            for take in range(takes):
                put(root / f"LibriSpeech/{part}/{who}/7/{who}-7-{take:04d}.flac", speech(who, "FLAC", seconds=10.5))


def _field_speech(root):
    for language, accounts in ACCOUNTS.items():
        rows = [(who.ljust(128, "0"), f"common_voice_{language}_{who}{n}.mp3") for who in accounts for n in range(31)]
        lines = [f'{account}\t{clip}\t"An open quote\t2\n' for account, clip in rows]
        put(root / f"commonvoice/{language}/validated.tsv", "".join(["client_id\tpath\tsentence\tup_votes\n", *lines]))
        for _, clip in rows:
            put(root / f"commonvoice/{language}/clips/{clip}", speech("", "MP3", 48000, 0.2))
    for who in ["anonymous", "Apple_Eater", "a-b", *(f"user{n}" for n in range(33))]:
        for session, kind in (("20080101-abc", "wav"), ("20090202", "flac")):
            for take in range(40 if who == "a-b" else 5):
                put(root / f"voxforge/{who}-{session}/{kind}/a{take:04d}.{kind}", speech(who, kind.upper()))
    put(root / "voxforge/user0-20080101-abc/wav/empty.wav", b"")
    for who in (f"{n:02d}" for n in range(10)):
        for emotion in "WFNTLEA":
            put(root / f"emodb/wav/{who}a01{emotion}a.wav", speech(who, seconds=11 if emotion == "T" else 0.05))
    for part, kinds, count in (("evaluation", ("SF", "SM"), 4), ("reference", ("TF", "TM"), 2)):
        for who in (f"VCC2{kind}{n + 1}" for kind in kinds for n in range(count)):
            for take in range(35):
                put(root / f"vcc2018/vcc2018_{part}/{who}/{30001 + take}.wav", speech(who, rate=22050))
    for who in ("george", "jackson", "lucas", "nicolas", "theo", "yweweler"):
        for take in range(70):
            put(
                root / f"free-spoken-digit-dataset/recordings/{take % 10}_{who}_{take // 10}.wav",
                speech(who, rate=8000),
            )
    for who in (f"{n:08d}" for n in range(16)):
        for word in ("zero", "one", "zoom in"):
            for take in range(10):
                put(root / f"arabic-speech-commands-dataset/dataset/{word}/{who}_NO_{take:02d}.wav", speech(who))


def _extras(root):
    hiss = np.random.default_rng(0).uniform(-0.3, 0.3, (8000, 2))
    for name in ("city", "coffee-shop", "train", "birds"):
        put(root / f"blanket/data/resources/sounds/{name}.ogg", encoded(hiss, 44100, "OGG"))
    for name in (
        "arabic-speech-commands-dataset/background_noise/boiler",
        *(f"ESC-50/audio/1-9-A-{n}" for n in (1, 14)),
    ):
        put(root / f"{name}.wav", encoded(hiss, 44100, "WAV"))
    for name in ("introzik", "frozen-mainzik-1p", "applause"):
        put(root / f"frozen-bubble-data/usr/share/games/frozen-bubble/snd/{name}.ogg", encoded(hiss, 44100, "OGG"))
    for name in ("Musics/batcave", "Sounds/Engine"):
        put(root / f"xmoto-data/usr/share/games/xmoto/Textures/{name}.ogg", encoded(hiss, 44100, "OGG"))
    for name in ("AK-SPKRS/AK-SPKRS/AK-SPKRS_Radio_001", "AK-SROOMS/AK-SROOMS_006", "AK-SROOMS/AK-SROOMS_002"):
        put(root / f"{name}.wav", encoded(np.eye(1, 400)[0] / 2, 16000, "WAV"))
    for name in (
        "voxconverse/dev/abjxc",
        "voxconverse/test/aepyx",
        "AMI-diarization-setup/only_words/rttms/dev/IB4001",
    ):
        put(root / f"{name}.rttm", RTTM.format(name.rpartition("/")[2]))
    for name in ("exp/ES2005a.ark", "exp/ES2005a.seg", "exp/ES2005a.rttm", "example/rttm/ES2005a.rttm"):
        put(root / "VBx" / name, name)
    for name in ("trn02", "trn03"):
        put(root / f"pyannote-audio/tests/data/{name}.wav", speech(name))
    put(root / "pyannote-audio/tests/data/debug.train.rttm", RTTM.format("trn02") + RTTM.format("trn03"))


def make_corpora(root):
    for make in (_read_speech, _field_speech, _extras):
        make(root)
    return root
