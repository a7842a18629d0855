"""Simulated lines: the telephone band and real codecs, each without delay."""

import io
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import soundfile
import soxr

from pcdcube.bands import TELEPHONE_BAND
from pcdcube.errors import PcdcubeError
from pcdcube.simulate.signals import blocks

TELEPHONE_RATE = 8000

_AMR_DELAY = 40
# A codec's noise depends on the level, so every recording enters it with the same peak.
_PEAK = 0.5
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_MP3_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)


def check_line(name: str, sample_rate: int) -> None:
    """Refuse a line that cannot carry this rate, or whose program is missing."""
    rates, _ = LINES[name]
    if sample_rate > (top := max(rates)):
        raise PcdcubeError(
            f"The {name} channel runs at {top} Hz, so at an analysis rate of {sample_rate} Hz "
            f"its upper bands would hold nothing. Use --sample-rate {top}."
        )
    if name == "amr":
        _sox(["-t", "amr-nb"], bytes(320))


def through_line(name: str, samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Pass float32 samples through one of the `LINES`, keeping their length and timing."""
    rates, transmit = LINES[name]
    rate = next(rate for rate in rates if rate >= sample_rate)
    heard = _resampled(transmit(_resampled(samples, sample_rate, rate), rate), rate, sample_rate)
    missing = len(samples) - len(heard)
    return np.pad(heard, (0, missing)) if missing > 0 else heard[: len(samples)]


def _resampled(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


@cache
def _telephone_filter() -> np.ndarray:
    from scipy.signal import butter

    return butter(4, TELEPHONE_BAND, "bandpass", fs=TELEPHONE_RATE, output="sos")


def _telephone_band(samples: np.ndarray, rate: int) -> np.ndarray:
    from scipy.signal import sosfilt

    filtered = samples.copy()
    state = np.zeros((len(_telephone_filter()), 2))
    for block in blocks(filtered):
        block[:], state = sosfilt(_telephone_filter(), block, zi=state)
    return filtered


def _levelled(samples: np.ndarray) -> Iterator[np.ndarray]:
    peak = max(samples.max(), -samples.min())
    gain = _PEAK / peak if peak else 1
    return (block * gain for block in blocks(samples))


def _coded(samples: np.ndarray, rate: int, **encoding: object) -> np.ndarray:
    """Encode and decode with libsndfile, which takes the codec's own delay out."""
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", rate, 1, **encoding) as file:
        for block in _levelled(samples):
            file.write(block)
    buffer.seek(0)
    return soundfile.read(buffer, dtype="float32")[0]


def _telephone_codec(subtype: str, samples: np.ndarray, rate: int) -> np.ndarray:
    return _coded(_telephone_band(samples, rate), rate, format="WAV", subtype=subtype)


def _amr(samples: np.ndarray, rate: int) -> np.ndarray:
    levelled = _levelled(_telephone_band(samples, rate))
    pcm = b"".join([*((block * 32767).astype("<i2") for block in levelled), bytes(2 * _AMR_DELAY)])
    coded = _sox(["-t", "amr-nb", "-C", "7"], pcm)  # 12.2 kbit/s
    heard = np.frombuffer(_sox(_PCM, coded, source=["-t", "amr-nb"]), "<i2")[_AMR_DELAY:]
    return heard / np.float32(32768)


_PCM = ("-t", "s16", "-L", "-r", str(TELEPHONE_RATE), "-c", "1")


def _sox(target: Sequence[str], data: bytes, source: Sequence[str] = _PCM) -> bytes:
    advice = "Install sox with AMR-NB support: apt install sox libsox-fmt-base."
    if not shutil.which("sox"):
        raise PcdcubeError(f"The amr channel needs the program sox. {advice}")
    done = subprocess.run(
        ["sox", "-D", *source, "-", *target, "-"], input=data, capture_output=True
    )
    if done.returncode:
        raise PcdcubeError(f"{done.stderr.decode(errors='replace').strip()}. {advice}")
    return done.stdout


#: For each line: the rates at which it can run, and what it does to samples at such a rate.
LINES: dict[str, tuple[Sequence[int], Callable[[np.ndarray, int], np.ndarray]]] = {
    "telephone": ([TELEPHONE_RATE], _telephone_band),
    "g711": ([TELEPHONE_RATE], partial(_telephone_codec, "ALAW")),
    "alaw": ([TELEPHONE_RATE], partial(_telephone_codec, "ALAW")),
    "ulaw": ([TELEPHONE_RATE], partial(_telephone_codec, "ULAW")),
    "gsm": ([TELEPHONE_RATE], partial(_telephone_codec, "GSM610")),
    "amr": ([TELEPHONE_RATE], _amr),
    "opus": (_OPUS_RATES, partial(_coded, format="OGG", subtype="OPUS", compression_level=0.96)),
    "mp3": (_MP3_RATES, partial(_coded, format="MP3", compression_level=0.7)),
}
