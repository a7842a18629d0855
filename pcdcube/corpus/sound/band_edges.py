"""The edges of the band that holds speech, from its long-term spectrum."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Speech is about level up to this frequency, and falls by 6 dB an octave above it.
_CORNER = 500.0
# The usual level is the median over this band, which any line passes.
_CORE = (500.0, 2500.0)
# An edge lies where the level falls this far below the usual. Speech is strong at the low edge.
# Both were chosen on AN4 and LibriSpeech, as recorded and through simulated filters.
_LOW_FALL, _HIGH_FALL = 10**-0.6, 10**-1.5
# Less than this share of the noise is left by chance when the noise is taken away.
_LEAST_OVER_NOISE = 0.25
# Medians over this many bins ignore a hum or a whistle, and leave a steep edge where it is.
_LOW_BINS, _HIGH_BINS = 3, 9


def band_edges(
    speech: np.ndarray, noise: np.ndarray, sample_rate: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and high edges in Hz; NaN where no speech stands out of the noise.

    The power spectra of the speech and of its noise lie over (sample, bin), from 0 Hz to half the
    sample rate.

    >>> hz = np.arange(0, 4001, 25)
    >>> speech = ((hz >= 300) & (hz <= 3400)) / (1 + (hz / 500) ** 2)
    >>> band_edges(speech[None], np.zeros((1, 161)), 8000)
    (array([300.]), array([3400.]))
    """
    hz = np.linspace(0, sample_rate / 2, speech.shape[1])
    alone = np.where(speech - noise > _LEAST_OVER_NOISE * noise, speech - noise, 0)
    level = alone * (1 + (hz / _CORNER) ** 2)
    usual = np.median(level[:, (hz >= _CORE[0]) & (hz <= _CORE[1])], axis=1, keepdims=True)
    above_low = _mostly(level > _LOW_FALL * usual, _LOW_BINS)
    above_high = _mostly(level > _HIGH_FALL * usual, _HIGH_BINS)
    low, high = hz[above_low.argmax(axis=1)], hz[::-1][above_high[:, ::-1].argmax(axis=1)]
    is_found = above_low.any(axis=1) & above_high.any(axis=1)
    return np.where(is_found, low, np.nan), np.where(is_found, high, np.nan)


def _mostly(holds: np.ndarray, bins: int) -> np.ndarray:
    """Return where most of the surrounding bins hold."""
    padded = np.pad(holds, ((0, 0), (bins // 2, bins // 2)), "reflect")
    return sliding_window_view(padded, bins, axis=1).sum(axis=2) > bins // 2
