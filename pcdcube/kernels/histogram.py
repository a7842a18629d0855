"""Histograms whose bins are the top bits of a float32: 512 to an octave, for either sign."""

import numpy as np

from pcdcube.kernels.jit import brief_kernel, kernel

_DROPPED_BITS = 14
_OCTAVE = 1 << (23 - _DROPPED_BITS)
_EXPONENTS = 256
_GROUP = 32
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
def add_to_bins(
    scores: np.ndarray, bins: np.ndarray, total: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Add each slice of C-ordered float32 scores (slice, row, column) to `bins`.

    If that completes a slice of `total` scores, `bins` is emptied into the centres and counts of
    those in use. A `total` of 0 means that more of the slice is to come.
    """
    points = []
    for index in range(len(scores)):
        for bits in scores[index].reshape(-1).view(np.uint32):
            bins[np.uintp(bits >> _DROPPED_BITS)] += 1
        if total:
            points.append(_drain(bins, total))
    return points


@kernel
def _drain(bins: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    groups = bins.reshape(-1, _GROUP)
    used = np.flatnonzero(_octaves_in_use(bins, total))
    indices = np.empty(len(used) * _OCTAVE + 1, np.uint32)
    counts = np.empty(len(indices), bins.dtype)
    found = np.uintp(0)
    for octave in used:
        for group in range(octave * _OCTAVE // _GROUP, (octave + 1) * _OCTAVE // _GROUP):
            first, occupied = np.uintp(group * _GROUP), 0
            for offset in range(_GROUP):
                occupied += groups[np.uintp(group), offset] > 0
            if occupied == _GROUP:  # the usual case, which vectorises
                for place in range(np.uintp(_GROUP)):
                    indices[found + place], counts[found + place] = (
                        first + place,
                        bins[first + place],
                    )
                found += np.uintp(_GROUP)
            elif occupied:
                for index in range(first, first + np.uintp(_GROUP)):
                    indices[found], counts[found] = index, bins[index]
                    found += np.uintp(bins[index] > 0)
        bins[octave * _OCTAVE : (octave + 1) * _OCTAVE] = 0
    return _bin_centres(indices[:found] << np.uint32(_DROPPED_BITS), _DROPPED_BITS), counts[:found]


@kernel
def _octaves_in_use(bins: np.ndarray, total: int) -> np.ndarray:
    """Search infinity and NaN, then outward from 1, until every score is accounted for."""
    octaves = bins.reshape(2, _EXPONENTS, _OCTAVE)
    used = np.zeros((2, _EXPONENTS), np.bool_)
    for step in range(-1, _EXPONENTS - 1):
        exponent = 255 if step < 0 else 127 + (step // 2 if step % 2 == 0 else -(step + 1) // 2)
        for sign in range(2):
            held = np.int64(0)
            for offset in range(_OCTAVE):
                held += np.int64(octaves[sign, np.uintp(exponent), offset])
            used[sign, exponent] = held > 0
            total -= int(held)
        if total == 0:
            break
    return used


@brief_kernel
def take_out(
    scores: np.ndarray, rows: np.ndarray, columns: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Move scores[:, rows, columns] to out[:, places], leaving NaN."""
    for index in range(len(scores)):
        for trial in range(len(rows)):
            out[index, places[trial]] = scores[index, rows[trial], columns[trial]]
            scores[index, rows[trial], columns[trial]] = np.nan
