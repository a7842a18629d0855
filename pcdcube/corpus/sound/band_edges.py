"""The edges of the band that holds speech, from its long-term spectrum."""

import numpy as np
from scipy.ndimage import median_filter

# Speech is about level up to this frequency, and falls by 6 dB an octave above it.
_CORNER = 500.0
# The usual level is the median over this band, which any line passes.
_CORE = (500.0, 2500.0)
# The band ends for good 15 dB below the usual level. An edge lies 6 dB below the usual level, or
# below that of the band's last 1000 Hz if this is less, so that a dull voice is not a narrow line.
# These were chosen on AN4 and LibriSpeech, as recorded and through simulated filters.
_END_FALL, _EDGE_FALL, _LAST_HZ = 10**-1.5, 10**-0.6, 1000.0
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
    low = np.where(_smoothed(level, _LOW_BINS) > _EDGE_FALL * usual, hz, np.nan)
    smooth = _smoothed(level, _HIGH_BINS)
    end = _highest(hz, smooth > _END_FALL * usual)
    last_level = np.where((hz >= end - _LAST_HZ) & (hz <= end), smooth, 0).max(1, keepdims=True)
    high = _highest(hz, (smooth > _EDGE_FALL * np.minimum(usual, last_level)) & (hz <= end))
    return np.fmin.reduce(low, axis=1), high[:, 0]


def _highest(hz: np.ndarray, holds: np.ndarray) -> np.ndarray:
    """Return the highest frequency that holds, over (sample, 1); NaN if none does."""
    return np.fmax.reduce(np.where(holds, hz, np.nan), axis=1, keepdims=True)


def _smoothed(level: np.ndarray, bins: int) -> np.ndarray:
    return median_filter(level, size=(1, bins), mode="mirror")
