"""Audio fingerprints: a 64-bit word for each frame, and the search for stretches that agree."""

from collections.abc import Mapping

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel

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

#: A stretch has at least the frames that fit into two seconds, so one syllable that is repeated
#: well has its neighbours against it. It lies within _AROUND frames of where it was found.
SHORTEST = 72
_AROUND = 100
# Frames are looked up by runs of signs that start at this many places in the word.
_KEYS = 8
# A key that many frames have says little, and would make repetitive speech slow.
_MOST_A_KEY = 16
# Frames that share a key are followed up if no more signs than this differ, and if they score
# enough together with a few on either side.
_PROMISING_FRAME = 19
_NEIGHBOURS = 3
_NEIGHBOUR_TOLERANCE = 25
_PROMISING_NEIGHBOURS = 35


def fine_structure_changes(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how spectra (frame, bin) change where they hold speech, and a mask of those frames."""
    return _fine_structure_changes(contiguous(magnitudes, np.float32))


def pack_signs(projections: np.ndarray) -> np.ndarray:
    """Turn (frame, SIGNS) into a word for each frame."""
    signs = np.packbits(projections > 0, axis=1, bitorder="little")
    return signs.view("<u8")[:, 0]


def matching_stretches(
    words: np.ndarray,
    owners: np.ndarray,
    other_words: np.ndarray,
    other_owners: np.ndarray,
    limits: Mapping[int, int],
    least_labelled: int = 0,
) -> np.ndarray:
    """Return a row (owner, other owner) for each pair that share a stretch.

    A pair of frames scores a tolerance, less the signs that differ. `limits` gives the score that
    a stretch needs at each tolerance; any one suffices.

    Owners number the samples, in rising order. Only pairs with owner < other owner are tried.
    `least_labelled` frames of the stretch must lie inside a token on both sides. The first words
    are indexed, so they should be the fewer.
    """
    # Keys grow with the search, so that chance hits stay in proportion to its length.
    pairs = max(1, np.count_nonzero(words)) * max(1, np.count_nonzero(other_words))
    key_bits = int(np.clip(np.log2(pairs) / 2 + 2, 8, 24))
    return _matching_stretches(
        contiguous(words, np.uint64),
        contiguous(owners, np.int32),
        contiguous(other_words, np.uint64),
        contiguous(other_owners, np.int32),
        key_bits,
        contiguous(list(limits.items()), np.int64),
        least_labelled,
    )


@kernel
def _fine_structure_changes(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames, bins = magnitudes.shape
    power, flatness = np.zeros(frames, np.float32), np.zeros(frames, np.float32)
    for frame in range(frames):
        power[frame] = _dot(magnitudes[frame], magnitudes[frame])
        flatness[frame] = magnitudes[frame].sum() ** 2 / (bins * power[frame])
    order = np.argsort(power)
    quiet = order[: int(_QUIET_SHARE * frames) + 1]
    floor = np.zeros(bins, np.float32)
    for frame in quiet:
        floor += magnitudes[frame]
    floor *= np.float32(_ABOVE_BACKGROUND / len(quiet))
    background, loud = power[quiet[-1]], power[order[frames * 19 // 20]]

    heard = np.zeros(frames, np.bool_)
    peak = max(_PEAK_OVER_BACKGROUND * background, _PEAK_UNDER_LOUD * loud)
    for frame in np.flatnonzero((power > peak) & (flatness < _NOISE_FLATNESS)):
        heard[max(0, frame - _SYLLABLE) : frame + _SYLLABLE + 1] = True
    heard &= power > _OVER_BACKGROUND * background
    speech = heard[:-LAG] & heard[LAG:]
    for frame in np.flatnonzero(speech):
        longest = _CADENCE if flatness[frame] < _TONE_FLATNESS else LAG
        for later in range(frame + LAG, min(frames, frame + longest + 1)):
            product = _dot(magnitudes[frame], magnitudes[later])
            if product > _STEADY * np.sqrt(power[frame]) * np.sqrt(power[later]):
                speech[max(0, frame - _TONE_EDGE) : later + _TONE_EDGE] = False

    fine, sums = np.zeros((frames, bins), np.float32), np.zeros(bins + 1, np.float32)
    for frame in np.flatnonzero(heard):
        _fine_structure(magnitudes[frame], floor, sums, fine[frame])
    changes = np.empty((speech.sum(), bins), np.float32)
    for row, frame in enumerate(np.flatnonzero(speech)):
        for k in range(bins):
            changes[row, k] = fine[frame + LAG, k] - fine[frame, k]
    return changes, speech


@kernel
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@kernel
def _fine_structure(
    magnitudes: np.ndarray, floor: np.ndarray, sums: np.ndarray, fine: np.ndarray
) -> None:
    """Fill `fine` with root magnitudes above the floor, less their envelope, at unit length."""
    bins = len(fine)
    for k in range(bins):
        fine[k] = np.sqrt(max(magnitudes[k], floor[k])) - np.sqrt(floor[k])
    for k in range(bins):
        sums[k + 1] = sums[k] + fine[k]
    for k in range(bins):
        lo, hi = max(0, k - _ENVELOPE_BINS), min(bins, k + _ENVELOPE_BINS + 1)
        fine[k] -= (sums[hi] - sums[lo]) / np.float32(hi - lo)
    fine *= np.float32(1 / np.sqrt(_dot(fine, fine) + 1e-30))


@kernel
def _matching_stretches(
    words: np.ndarray,
    owners: np.ndarray,
    others: np.ndarray,
    other_owners: np.ndarray,
    key_bits: int,
    limits: np.ndarray,
    least_labelled: int,
) -> np.ndarray:
    found = set()
    for key in range(_KEYS):
        shift = np.uint64(key * (SIGNS - key_bits) // (_KEYS - 1))
        mask = np.uint64(2**key_bits - 1)
        bounds, frames = _index(words, shift, mask)
        indexed = words[frames]
        for j in range(len(others)):
            if not others[j]:
                continue
            bucket = np.int64(others[j] >> shift & mask)
            first = bounds[bucket]
            for place in range(first, min(bounds[bucket + 1], first + _MOST_A_KEY)):
                if _differing(indexed[place], others[j]) > _PROMISING_FRAME:
                    continue
                i = frames[place]
                if owners[i] >= other_owners[j]:
                    continue
                if _neighbours_score(words, others, i, j) < _PROMISING_NEIGHBOURS:
                    continue
                pair = owners[i], other_owners[j]
                if pair in found:
                    continue
                sums = _running_sums(words, owners, others, other_owners, i, j)
                if _holds_stretch(sums, limits, least_labelled):
                    found.add(pair)
    pairs = np.empty((len(found), 2), np.int32)
    for row, (owner, other) in enumerate(found):
        pairs[row, 0], pairs[row, 1] = owner, other
    return pairs


@kernel
def _index(words: np.ndarray, shift: np.uint64, mask: np.uint64) -> tuple[np.ndarray, np.ndarray]:
    """Sort the frames of speech by key, counting: key k has frames[bounds[k] : bounds[k + 1]]."""
    bounds = np.zeros(np.int64(mask) + 3, np.int32)
    for word in words:
        if word:
            bounds[np.int64(word >> shift & mask) + 2] += 1
    for key in range(1, len(bounds)):
        bounds[key] += bounds[key - 1]
    frames = np.empty(bounds[-1], np.int64)
    for frame, word in enumerate(words):
        if word:
            key = np.int64(word >> shift & mask) + 1
            frames[bounds[key]] = frame
            bounds[key] += 1
    return bounds, frames


@kernel
def _neighbours_score(words: np.ndarray, others: np.ndarray, i: int, j: int) -> int:
    score = 0
    for step in range(
        -min(i, j, _NEIGHBOURS), min(len(words) - i, len(others) - j, _NEIGHBOURS + 1)
    ):
        if words[i + step] and others[j + step]:
            score += _NEIGHBOUR_TOLERANCE - _differing(words[i + step], others[j + step])
    return score


@kernel
def _running_sums(
    words: np.ndarray,
    owners: np.ndarray,
    others: np.ndarray,
    other_owners: np.ndarray,
    i: int,
    j: int,
) -> np.ndarray:
    """Count frames of speech, differing signs and frames in tokens, cumulatively about (i, j)."""
    sums = np.zeros((3, 2 * _AROUND + 1), np.int64)
    frames = differing = labelled = 0
    for n in range(2 * _AROUND):
        at, other = i + n - _AROUND, j + n - _AROUND
        inside = 0 <= at < len(words) and 0 <= other < len(others)
        own = inside and owners[at] == owners[i] and other_owners[other] == other_owners[j]
        if own and words[at] and others[other]:
            frames += 1
            differing += _differing(words[at], others[other])
            labelled += words[at] & others[other] >= LABELLED
        sums[0, n + 1], sums[1, n + 1], sums[2, n + 1] = frames, differing, labelled
    return sums


@kernel
def _holds_stretch(sums: np.ndarray, limits: np.ndarray, least_labelled: int) -> bool:
    frames, differing, labelled = sums[0], sums[1], sums[2]
    for row in range(len(limits)):
        scores, start = limits[row, 0] * frames - differing, 0
        for end in range(SHORTEST, len(scores)):
            if scores[end - SHORTEST] <= scores[start]:
                start = end - SHORTEST
            enough = scores[end] - scores[start] >= limits[row, 1]
            if enough and labelled[end] - labelled[start] >= least_labelled:
                return True
    return False


@kernel
def _differing(word: np.uint64, other: np.uint64) -> int:
    differing, count = (word ^ other) & ~LABELLED, 0
    while differing:  # the compiler turns this into one instruction
        differing &= differing - np.uint64(1)
        count += 1
    return count
