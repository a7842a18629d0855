"""A fingerprint of a recording, by which a copy of any two seconds of it is known again.

Each frame gives the signs of random projections of the change in the spectrum's fine structure.
How the harmonics move survives a codec, but a speaker cannot repeat it. Level, phase and the
spectral envelope are left out. The settings were chosen on half of AN4's speakers. Stored
fingerprints depend on every one of them.
"""

import math
from collections.abc import Iterator
from functools import cache
from hashlib import shake_128

import numpy as np
import soxr
from scipy import fft

from pcdcube.kernels.fingerprints import LAG, SIGNS, frame_words, mark_tokens
from pcdcube.kernels.frames import windowed_frames
from pcdcube.schema.fingerprints import fingerprint_text

_RATE = 4000
_FRAME = 512  # 128 ms
_STEP = 96  # 24 ms
# 300-1300 Hz, where a telephone codec keeps the harmonics and noise seldom hides them.
_FIRST_BIN, _BINS = 38, 128
_WINDOW = np.hanning(_FRAME).astype(np.float32)
# The samples that one frame and the one LAG later cover.
_REACH = _FRAME + LAG * _STEP

# A recording is taken in pieces of at most this many seconds, each with its own background.
_PIECE = 30.0
# Of a recording longer than _WHOLE seconds, only what lies within _MARGIN of a token is taken.
_WHOLE = 120.0
_MARGIN = 2.0


def fingerprint(samples: np.ndarray, sample_rate: int, spans: np.ndarray) -> str:
    """Return a recording's fingerprint as one line of text.

    `spans` holds the start and end of its tokens in seconds, over (token, 2).
    """
    spans = np.array(spans, float, order="C", ndmin=2)
    words = [np.zeros(1, np.uint64)]  # so that there is text for a recording with no frames
    for start, end in _pieces(len(samples) / sample_rate, spans):
        piece = samples[round(start * sample_rate) : round((end + _REACH / _RATE) * sample_rate)]
        own = _words(soxr.resample(piece, sample_rate, _RATE, "LQ"))
        own = own[: round((end - start) * _RATE / _STEP)]
        mark_tokens(own, start + _REACH / 2 / _RATE, _STEP / _RATE, spans)
        words.append(own)
    return fingerprint_text(np.concatenate(words))


def _pieces(duration: float, spans: np.ndarray) -> Iterator[tuple[float, float]]:
    """Cut the stretches to be taken into pieces that hold a whole number of steps."""
    step = _STEP / _RATE
    for start, end in [(0.0, duration)] if duration <= _WHOLE else _near_tokens(duration, spans):
        count = max(1, math.ceil((end - start) / _PIECE))
        length = math.ceil((end - start) / count / step) * step
        yield from ((start + n * length, start + (n + 1) * length) for n in range(count))


def _near_tokens(duration: float, spans: np.ndarray) -> list[tuple[float, float]]:
    """Return the stretches that lie within _MARGIN of a token."""
    # Starts and ends may be sorted apart: a gap is where as many tokens have ended as have begun.
    starts, ends = np.sort(spans, axis=0).T
    first, last = np.maximum(starts - _MARGIN, 0), np.minimum(ends + _MARGIN, duration)
    gaps = np.flatnonzero(first[1:] > last[:-1])
    edges = np.r_[first[:1], first[gaps + 1]], np.r_[last[gaps], last[-1:]]
    return list(zip(*edges, strict=True))


def _words(samples: np.ndarray) -> np.ndarray:
    """Return a word for each frame of a signal at _RATE; 0 where it holds no speech."""
    if len(samples) < _REACH:
        return np.zeros(0, np.uint64)
    frames = windowed_frames(samples, np.arange(0, len(samples) - _FRAME + 1, _STEP), _WINDOW)
    return frame_words(fft.rfft(frames), _FIRST_BIN, _directions())


@cache
def _directions() -> np.ndarray:
    """Return orthonormal directions over (sign, bin).

    They come from a hash, since NumPy does not promise to keep its random streams.
    """
    random = np.frombuffer(shake_128(b"pcdcube").digest(_BINS * SIGNS), np.uint8) - 127.5
    directions, triangle = np.linalg.qr(random.reshape(_BINS, SIGNS))
    return np.ascontiguousarray((directions * np.sign(triangle.diagonal())).T, np.float32)
