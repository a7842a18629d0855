"""A fingerprint of a recording, by which a copy of any two seconds of it is known again.

Each frame gives the signs of random projections of the change in the spectrum's fine structure.
How the harmonics move survives a codec, but a speaker cannot repeat it. Level, phase and the
spectral envelope are left out. The settings were chosen on half of AN4's speakers. Stored
fingerprints depend on every one of them.
"""

from collections.abc import Iterator
from functools import cache
from hashlib import shake_128

import numpy as np
import soxr
from scipy import fft

from pcdcube.kernels.fingerprints import LABELLED, LAG, SIGNS, fine_structure_changes, pack_signs
from pcdcube.schema.fingerprints import fingerprint_text

_RATE = 4000
_FRAME = 512  # 128 ms
_STEP = 96  # 24 ms
# 300-1300 Hz, where a telephone codec keeps the harmonics and noise seldom hides them.
_BINS = slice(38, 166)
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
    spans = np.reshape(spans, (-1, 2))
    starts, ends = np.sort(spans[np.isfinite(spans).all(axis=1)], axis=0).T
    words = [np.zeros(1, np.uint64)]
    for start, end in _pieces(len(samples) / sample_rate, starts, ends):
        piece = samples[round(start * sample_rate) : round((end + _REACH / _RATE) * sample_rate)]
        own = _words(soxr.resample(piece, sample_rate, _RATE, "LQ"))
        own = own[: round((end - start) * _RATE / _STEP)]
        times = start + (np.arange(len(own)) * _STEP + _REACH / 2) / _RATE
        in_token = np.searchsorted(starts, times) > np.searchsorted(ends, times)
        own[in_token & (own > 0)] |= LABELLED
        words.append(own)
    return fingerprint_text(np.concatenate(words))


def _pieces(duration: float, starts: np.ndarray, ends: np.ndarray) -> Iterator[tuple[float, float]]:
    """Cut the stretches to be taken into pieces that hold a whole number of steps."""
    stretches = [(0.0, duration)]
    if duration > _WHOLE:
        first = np.maximum(starts - _MARGIN, 0)
        last = np.minimum(ends + _MARGIN, duration)
        gaps = np.flatnonzero(first[1:] > last[:-1])
        edges = np.r_[first[:1], first[gaps + 1]], np.r_[last[gaps], last[-1:]]
        stretches = list(zip(*edges, strict=True))
    step = _STEP / _RATE
    for start, end in stretches:
        count = max(1, int(np.ceil((end - start) / _PIECE)))
        length = np.ceil((end - start) / count / step) * step
        yield from ((start + n * length, start + (n + 1) * length) for n in range(count))


def _words(samples: np.ndarray) -> np.ndarray:
    """Return a word for each frame of a signal at _RATE; 0 where it holds no speech."""
    if len(samples) < _REACH:
        return np.zeros(0, np.uint64)
    frames = np.lib.stride_tricks.sliding_window_view(samples, _FRAME)[::_STEP]
    magnitudes = np.abs(fft.rfft(frames * _WINDOW, overwrite_x=True)[:, _BINS])
    changes, speech = fine_structure_changes(magnitudes)
    words = np.zeros(len(speech), np.uint64)
    words[speech] = pack_signs(changes @ _directions())
    return words


@cache
def _directions() -> np.ndarray:
    """Return orthonormal directions over (bin, sign).

    They come from a hash, since NumPy does not promise to keep its random streams.
    """
    bins = _BINS.stop - _BINS.start
    random = np.frombuffer(shake_128(b"pcdcube").digest(bins * SIGNS), np.uint8) - 127.5
    directions, triangle = np.linalg.qr(random.reshape(bins, SIGNS))
    return (directions * np.sign(triangle.diagonal())).astype(np.float32)
