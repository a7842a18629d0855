"""Simulated channels: the telephone band, real codecs and noise, each without delay."""

import io
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import soundfile
import soxr
import xxhash

from pcdcube.bands import TELEPHONE_BAND
from pcdcube.errors import PcdcubeError, listing

TELEPHONE_RATE = 8000

_BLOCK = 2**18
_NOISE = re.compile(r"noise:(-?\d{1,2}(?:\.\d+)?)")
_AMR_DELAY = 40
# A codec's noise depends on the level, so every recording enters it with the same peak.
_PEAK = 0.5
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_MP3_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)


def parse_channels(simulate: str | Sequence[str], sample_rate: int) -> tuple[str, ...]:
    """Check the names of simulated channels, such as ``gsm`` or the chain ``noise:15+gsm``."""
    items = [simulate] if isinstance(simulate, str) else simulate
    names = [name.replace(" ", "").lower() for item in items for name in item.split(",")]
    for step in {step for name in names if name for step in name.split("+")}:
        if step not in _STEPS and not _NOISE.fullmatch(step):
            raise PcdcubeError(
                f"Cannot simulate {step!r}; choose from {listing(_STEPS)} and noise:SNR, in dB. "
                "Join steps with +, as in noise:15+gsm."
            )
        rates, _ = _STEPS.get(step, ([sample_rate], None))
        if sample_rate > (top := max(rates)):
            raise PcdcubeError(
                f"The {step} channel runs at {top} Hz, so at an analysis rate of {sample_rate} Hz "
                f"its upper bands would hold nothing. Use --sample-rate {top}."
            )
        if step == "amr":
            _sox(["-t", "amr-nb"], bytes(320))
    return tuple(dict.fromkeys(filter(None, names)))


def through_channel(name: str, samples: np.ndarray, sample_rate: int, seed: str) -> np.ndarray:
    """Pass float32 samples through a channel. The result has the same length and timing.

    >>> tone = np.sin(np.arange(800, dtype=np.float32))
    >>> through_channel("noise:20+gsm", tone, 8000, seed="0").shape
    (800,)
    """
    for position, step in enumerate(name.split("+")):
        if noise := _NOISE.fullmatch(step):
            key = xxhash.xxh3_64_intdigest(f"{seed} {position}".encode())
            samples = _with_noise(samples, float(noise[1]), np.random.default_rng(key))
            continue
        rates, transmit = _STEPS[step]
        rate = next(rate for rate in rates if rate >= sample_rate)
        heard = _resampled(
            transmit(_resampled(samples, sample_rate, rate), rate), rate, sample_rate
        )
        missing = len(samples) - len(heard)
        samples = np.pad(heard, (0, missing)) if missing > 0 else heard[: len(samples)]
    return samples


def _resampled(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def _blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Give views of a long signal, so that no step copies all of it."""
    return (samples[start : start + _BLOCK] for start in range(0, len(samples), _BLOCK))


def _with_noise(samples: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise `snr` dB below the mean power of the whole recording."""
    power = sum(np.square(block, dtype=float).sum() for block in _blocks(samples)) / len(samples)
    noisy = rng.standard_normal(len(samples), np.float32)
    noisy *= np.sqrt(power / 10 ** (snr / 10))
    noisy += samples
    return noisy


@cache
def _telephone_filter() -> np.ndarray:
    from scipy.signal import butter

    return butter(4, TELEPHONE_BAND, "bandpass", fs=TELEPHONE_RATE, output="sos")


def _telephone_band(samples: np.ndarray, rate: int) -> np.ndarray:
    from scipy.signal import sosfilt

    filtered = samples.copy()
    state = np.zeros((len(_telephone_filter()), 2))
    for block in _blocks(filtered):
        block[:], state = sosfilt(_telephone_filter(), block, zi=state)
    return filtered


def _levelled(samples: np.ndarray) -> Iterator[np.ndarray]:
    peak = max(samples.max(), -samples.min())
    gain = _PEAK / peak if peak else 1
    return (block * gain for block in _blocks(samples))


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
    blocks = _levelled(_telephone_band(samples, rate))
    pcm = b"".join([*((block * 32767).astype("<i2") for block in blocks), bytes(2 * _AMR_DELAY)])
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


#: For each step: the rates at which it can run, and what it does to samples at such a rate.
_STEPS: dict[str, tuple[Sequence[int], Callable[[np.ndarray, int], np.ndarray]]] = {
    "telephone": ([TELEPHONE_RATE], _telephone_band),
    "g711": ([TELEPHONE_RATE], partial(_telephone_codec, "ALAW")),
    "alaw": ([TELEPHONE_RATE], partial(_telephone_codec, "ALAW")),
    "ulaw": ([TELEPHONE_RATE], partial(_telephone_codec, "ULAW")),
    "gsm": ([TELEPHONE_RATE], partial(_telephone_codec, "GSM610")),
    "amr": ([TELEPHONE_RATE], _amr),
    "opus": (_OPUS_RATES, partial(_coded, format="OGG", subtype="OPUS", compression_level=0.96)),
    "mp3": (_MP3_RATES, partial(_coded, format="MP3", compression_level=0.7)),
}
