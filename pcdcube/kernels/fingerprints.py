"""Audio fingerprints: a 64-bit word for each frame."""

import numpy as np
from numba import uint64

from pcdcube.kernels.jit import brief_kernel, kernel

#: The low bits of a word are signs. The top one marks a frame inside a token. 0 is not speech.
SIGNS = 63
LABELLED = np.uint64(1 << SIGNS)
#: A word describes the change from one frame to the one this many later.
LAG = 2

# The envelope that is taken out is the mean over this many bins on either side.
_ENVELOPE_BINS = 20
# The background is the mean of the quietest frames; a bin counts above this multiple of it.
_QUIET_SHARE = 0.1
_ABOVE_BACKGROUND = 1.5
# A syllable's peak has at least this power, relative to the background and to the loud frames.
_PEAK_OVER_BACKGROUND = 8.0
_PEAK_UNDER_LOUD = 1e-2
_LOUD_QUANTILE = 0.95
# Speech lies within so many frames of such a peak, and is still over the background.
_SYLLABLE = 5
_OVER_BACKGROUND = 2.5
# Flatness, the squared mean of a spectrum over its mean square, is 0.79 for noise.
_NOISE_FLATNESS = 0.66
_TONE_FLATNESS = 0.15
# Spectra with a cosine above this are a tone, if LAG apart or, for beeps, up to _CADENCE frames.
# Frames nearby hold its start and end.
_STEADY = 0.998
_CADENCE = 25
_TONE_EDGE = 7


@kernel
def frame_words(spectra: np.ndarray, first_bin: int, directions: np.ndarray) -> np.ndarray:
    """Return a word for each of the complex `spectra` (frame, bin) but the last LAG.

    Its signs are those of the change in fine structure along `directions` (sign, bin), whose bins
    begin at `first_bin`.
    """
    magnitudes = _magnitudes(spectra, first_bin, directions.shape[1])
    frames, bins = magnitudes.shape
    power = np.empty(frames, np.float32)
    for frame in range(frames):
        power[frame] = _dot(magnitudes, frame, magnitudes, frame)
    order = np.argsort(power)
    quiet, loud = order[: int(_QUIET_SHARE * frames) + 1], order[int(_LOUD_QUANTILE * frames)]
    is_speech = _speech(magnitudes, power, power[quiet[-1]], power[loud])
    floor = magnitudes[quiet].sum(axis=0) * np.float32(_ABOVE_BACKGROUND / len(quiet))
    is_needed = np.zeros(frames, np.bool_)
    is_needed[:-LAG] |= is_speech
    is_needed[LAG:] |= is_speech
    fine = _fine_structure(magnitudes, floor, np.flatnonzero(is_needed))

    words, change = np.zeros(frames - LAG, np.uint64), np.empty((1, bins), np.float32)
    for now in np.flatnonzero(is_speech):
        for k in range(bins):
            change[0, k] = fine[now + LAG, k] - fine[now, k]
        for sign in range(SIGNS):
            words[now] |= np.uint64(_dot(change, 0, directions, sign) > 0) << np.uint64(sign)
    return words


@brief_kernel
def mark_tokens(words: np.ndarray, first: float, step: float, spans: np.ndarray) -> None:
    """Set LABELLED in the words of speech inside `spans`. Word n lies at `first` + n `step`."""
    for token in range(len(spans)):
        start = int(np.floor((spans[token, 0] - first) / step)) + 1
        stop = int(np.floor((spans[token, 1] - first) / step)) + 1
        for frame in range(max(start, 0), min(stop, len(words))):
            if words[frame]:
                words[frame] |= LABELLED


@kernel
def _magnitudes(spectra: np.ndarray, first_bin: int, bins: int) -> np.ndarray:
    magnitudes = np.empty((len(spectra), bins), np.float32)
    for frame in range(len(spectra)):
        for k in range(bins):
            value = spectra[frame, uint64(first_bin + k)]
            magnitudes[frame, k] = np.sqrt(value.real * value.real + value.imag * value.imag)
    return magnitudes


@kernel
def _speech(magnitudes: np.ndarray, power: np.ndarray, quiet: float, loud: float) -> np.ndarray:
    """Mark the frames that hold speech, as does the one LAG later, and are not part of a tone.

    `quiet` is the power of the background, and `loud` that of the loud frames.
    """
    frames, bins = magnitudes.shape
    flatness = np.empty(frames, np.float32)
    for frame in range(frames):
        total = np.float32(0)
        for k in range(bins):
            total += magnitudes[frame, k]
        flatness[frame] = total**2 / (bins * power[frame])
    is_heard = np.zeros(frames, np.bool_)
    peak = max(_PEAK_OVER_BACKGROUND * quiet, _PEAK_UNDER_LOUD * loud)
    for frame in range(frames):
        if power[frame] > peak and flatness[frame] < _NOISE_FLATNESS:
            is_heard[max(0, frame - _SYLLABLE) : frame + _SYLLABLE + 1] = True
    is_heard &= power > _OVER_BACKGROUND * quiet
    is_speech = is_heard[:-LAG] & is_heard[LAG:]
    for now in np.flatnonzero(is_speech):
        longest = _CADENCE if flatness[now] < _TONE_FLATNESS else LAG
        for later in range(now + LAG, min(frames, now + longest + 1)):
            product = _dot(magnitudes, int(now), magnitudes, later)
            if product > _STEADY * np.sqrt(power[now]) * np.sqrt(power[later]):
                is_speech[max(0, int(now) - _TONE_EDGE) : later + _TONE_EDGE] = False
    return is_speech


@kernel
def _fine_structure(magnitudes: np.ndarray, floor: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return root magnitudes above the floor, less their envelope, at unit length.

    Only the rows of `frames` are filled.
    """
    bins, width = len(floor), 2 * _ENVELOPE_BINS + 1
    fine, root_floor = np.empty_like(magnitudes), np.sqrt(floor)
    # The envelope is a running mean of the bins that exist; beyond them lie zeros.
    shares = np.empty(bins, np.float32)
    for k in range(bins):
        shares[k] = 1 / (min(bins, k + _ENVELOPE_BINS + 1) - max(0, k - _ENVELOPE_BINS))
    sums = np.zeros(bins + width, np.float32)
    for frame in frames:
        for k in range(bins):
            fine[frame, k] = np.sqrt(max(magnitudes[frame, k], floor[k])) - root_floor[k]
        total = np.float32(0)
        for k in range(bins + _ENVELOPE_BINS):
            total += fine[frame, k] if k < bins else np.float32(0)
            sums[k + _ENVELOPE_BINS + 1] = total
        for k in range(bins):
            fine[frame, k] -= (sums[uint64(k + width)] - sums[k]) * shares[k]
        scale = np.float32(1 / np.sqrt(_dot(fine, frame, fine, frame) + 1e-30))
        for k in range(bins):
            fine[frame, k] *= scale
    return fine


@kernel
def _dot(first: np.ndarray, row: int, second: np.ndarray, other_row: int) -> np.float32:
    """Multiply two rows. They are given by number, since a slice costs a reference count."""
    total = np.float32(0)
    for k in range(first.shape[1]):
        total += first[row, k] * second[other_row, k]
    return total
