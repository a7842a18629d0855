"""Multivariate kernel density natural-log likelihood ratios (Aitken & Lucy 2004).

Samples lie on axes where a token varies about its speaker with covariance I, and the kernel's
covariance is diagonal. Factors of 2 pi cancel in the ratio, and are left out.
"""

import numpy as np

from pcdcube.kernels.jit import kernel
from pcdcube.kernels.scores import EXP2, horner

_HALF_LOG2_E = np.float32(0.5 / np.log(2))
_LEAST_POWER = np.float32(-100)


@kernel
def score_pairs(
    known: np.ndarray,
    known_tokens: np.ndarray,
    questioned: np.ndarray,
    questioned_tokens: np.ndarray,
    background: np.ndarray,
    bandwidths: np.ndarray,
) -> np.ndarray:
    """Score samples (sample, axis) given float32 speaker means (axis, speaker); NaN if absent."""
    out = np.full((len(known), len(questioned)), np.nan, np.float32)
    work = np.empty(background.shape[1], np.float32)
    rarity = np.full(len(questioned), np.nan)
    for j, n in enumerate(questioned_tokens):
        if n > 0:
            rarity[j] = -_log_density(questioned[j], n, background, bandwidths, work)
    pooled = np.empty(len(bandwidths))
    for i, m in enumerate(known_tokens):
        if m > 0:
            typical = _log_density(known[i], m, background, bandwidths, work)
            for j, n in enumerate(questioned_tokens):
                if n > 0:
                    variance, distance = 1 / m + 1 / n, 0.0
                    for axis in range(len(pooled)):
                        distance += (known[i, axis] - questioned[j, axis]) ** 2
                        pooled[axis] = (m * known[i, axis] + n * questioned[j, axis]) / (m + n)
                    similar = -(distance / variance + len(pooled) * np.log(variance)) / 2
                    both = _log_density(pooled, m + n, background, bandwidths, work)
                    out[i, j] = similar + both - typical + rarity[j]
    return out


@kernel
def _log_density(
    mean: np.ndarray,
    tokens: float,
    background: np.ndarray,
    bandwidths: np.ndarray,
    powers: np.ndarray,
) -> float:
    """The density of a mean of this many tokens, averaged over the background's kernels."""
    powers[:] = 0
    volume = 1.0
    for axis in range(len(mean)):
        variance = bandwidths[axis] + 1 / tokens
        volume *= variance
        value, scale = np.float32(mean[axis]), _HALF_LOG2_E / np.float32(variance)
        for speaker in range(len(powers)):
            miss = value - background[axis, speaker]
            powers[speaker] += scale * miss * miss
    # Positive floats sort as their bits do, and a search of integers vectorises.
    bits, least = powers.view(np.int32), np.int32(2**31 - 1)
    for speaker in range(len(bits)):
        least = min(least, bits[speaker])
    nearest, total = np.int32(least).view(np.float32), np.float32(0)
    for speaker in range(len(powers)):
        power = max(nearest - powers[speaker], _LEAST_POWER)
        whole = np.floor(power)
        scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
        total += scale * horner(EXP2, power - whole)
    return np.log(total / (len(powers) * np.sqrt(volume))) - nearest * np.log(2)
