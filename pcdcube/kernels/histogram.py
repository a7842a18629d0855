"""Histograms whose bins are the top bits of a float32: 512 to an octave, for either sign."""

import numpy as np

from pcdcube.kernels.jit import kernel

_DROPPED_BITS = 14
_OCTAVE = 1 << (23 - _DROPPED_BITS)
_EXPONENTS = 256
BINS = 2 * _EXPONENTS * _OCTAVE


def bin_centres(values: np.ndarray, dropped_bits: int = _DROPPED_BITS) -> np.ndarray:
    """Move float32 values to the centres of their bins; zero, infinity and NaN stay."""
    return _bin_centres(values.ravel().view(np.uint32), dropped_bits).reshape(values.shape)


@kernel
def _centre(bits: np.int64, dropped_bits: int) -> np.float32:
    exponent = (bits >> 23) & 255
    if exponent == 0:
        return np.float32(0)
    if exponent < 255:
        bits = (bits >> dropped_bits << dropped_bits) | (1 << (dropped_bits - 1))
    return np.uint32(bits).view(np.float32)


@kernel
def _bin_centres(bits: np.ndarray, dropped_bits: int) -> np.ndarray:
    centres = np.empty(len(bits), np.float32)
    for index in range(len(bits)):
        centres[index] = _centre(np.int64(bits[index]), dropped_bits)
    return centres


@kernel
def count(scores: np.ndarray, bins: np.ndarray) -> None:
    """Add C-ordered float32 scores to `bins`."""
    for bits in scores.reshape(-1).view(np.uint32):
        bins[np.uintp(bits >> _DROPPED_BITS)] += 1


@kernel
def drain(bins: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    """Empty `bins`, which hold `total` scores, into the centres and counts of those in use."""
    octaves = bins.reshape(2, _EXPONENTS, _OCTAVE)
    used = np.zeros((2, _EXPONENTS), np.bool_)
    # Search outward from 1, after infinity and NaN, and stop once every score is accounted for.
    for step in range(-1, _EXPONENTS - 1):
        exponent = 255 if step < 0 else 127 + (step // 2 if step % 2 == 0 else -(step + 1) // 2)
        for sign in range(2):
            held = np.int64(0)
            for offset in range(_OCTAVE):
                held += np.int64(octaves[sign, exponent, offset])
            used[sign, exponent] = held > 0
            total -= int(held)
        if total == 0:
            break
    room = used.sum() * _OCTAVE + 1
    indices, counts = np.empty(room, np.uint32), np.empty(room)
    found = np.uintp(0)
    for octave in np.flatnonzero(used):
        for index in range(np.uintp(octave * _OCTAVE), np.uintp((octave + 1) * _OCTAVE)):
            indices[found], counts[found] = index << np.uintp(_DROPPED_BITS), bins[index]
            found += np.uintp(bins[index] > 0)
            bins[index] = 0
    return _bin_centres(indices[:found], _DROPPED_BITS), counts[:found]


@kernel
def take_out(
    scores: np.ndarray, rows: np.ndarray, columns: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Move scores[:, rows, columns] to out[:, places], leaving NaN."""
    for index in range(len(scores)):
        for trial in range(len(rows)):
            out[index, places[trial]] = scores[index, rows[trial], columns[trial]]
            scores[index, rows[trial], columns[trial]] = np.nan
