"""Audio fingerprints: a 64-bit word for each frame, and the search for stretches that agree."""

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
_ABOVE_BACKGROUND = 2.0
# Speech has at least this power, relative to the background and to the loud frames.
_OVER_BACKGROUND = 6.0
_UNDER_LOUD = 1e-3
# Spectra LAG apart with a cosine above this are a tone. Frames nearby hold its start and end.
_STEADY = 0.998
_TONE_EDGE = 7

# A pair of frames scores this, less the signs that differ: about -6 by chance.
_EVEN = 25
# A stretch ends once its score has fallen so far, or so many frames from where it was found.
_DROP = 80
_LONGEST = 200
# Frames are looked up by runs of signs that start at this many places in the word.
_KEYS = 8
# Frames that share a key are followed up if they score this much.
_PROMISING = 6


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
    least_score: int,
    least_labelled: int = 0,
) -> np.ndarray:
    """Return a row (owner, other owner) for each pair that share a stretch of `least_score`.

    Owners number the samples, in rising order. Only pairs with owner < other owner are tried.
    `least_labelled` frames of the stretch must lie inside a token on both sides. The first words
    are indexed, so they should be the fewer.
    """
    # Keys grow with the search, so that chance hits stay in proportion to its length.
    pairs = max(1, np.count_nonzero(words)) * max(1, np.count_nonzero(other_words))
    key_bits = int(np.clip(np.log2(pairs) / 2 + 1, 8, 24))
    return _matching_stretches(
        contiguous(words, np.uint64),
        contiguous(owners, np.int32),
        contiguous(other_words, np.uint64),
        contiguous(other_owners, np.int32),
        key_bits,
        least_score,
        least_labelled,
    )


@kernel
def _fine_structure_changes(magnitudes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames, bins = magnitudes.shape
    power = np.zeros(frames, np.float32)
    for frame in range(frames):
        power[frame] = _dot(magnitudes[frame], magnitudes[frame])
    order = np.argsort(power)
    quiet = order[: int(_QUIET_SHARE * frames) + 1]
    floor = np.zeros(bins, np.float32)
    for frame in quiet:
        floor += magnitudes[frame]
    floor *= np.float32(_ABOVE_BACKGROUND / len(quiet))
    least = max(_OVER_BACKGROUND * power[quiet[-1]], _UNDER_LOUD * power[order[frames * 19 // 20]])

    speech = (power[:-LAG] > least) & (power[LAG:] > least)
    for frame in np.flatnonzero(speech):
        product = _dot(magnitudes[frame], magnitudes[frame + LAG])
        if product > _STEADY * np.sqrt(power[frame]) * np.sqrt(power[frame + LAG]):
            speech[max(0, frame - _TONE_EDGE) : frame + _TONE_EDGE + 1] = False

    fine, sums = np.zeros((frames, bins), np.float32), np.zeros(bins + 1, np.float32)
    for frame in np.flatnonzero(power > least):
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
    least_score: int,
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
            for place in range(bounds[bucket], bounds[bucket + 1]):
                if _score(indexed[place], others[j]) < _PROMISING:
                    continue
                i = frames[place]
                pair = owners[i], other_owners[j]
                if owners[i] >= other_owners[j] or pair in found:
                    continue
                ahead, labelled_ahead = _extend(words, owners, others, other_owners, i, j, 1)
                behind, labelled_behind = _extend(words, owners, others, other_owners, i, j, -1)
                score = behind + _score(words[i], others[j]) + ahead
                if score >= least_score and labelled_behind + labelled_ahead >= least_labelled:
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
def _extend(
    words: np.ndarray,
    owners: np.ndarray,
    others: np.ndarray,
    other_owners: np.ndarray,
    i: int,
    j: int,
    step: int,
) -> tuple[int, int]:
    """Return the best score of the frames on one side of (i, j), and how many were in tokens."""
    score = labelled = best = best_labelled = 0
    for distance in range(1, _LONGEST):
        at, other = i + step * distance, j + step * distance
        if not (0 <= at < len(words) and 0 <= other < len(others)):
            break
        if owners[at] != owners[i] or other_owners[other] != other_owners[j]:
            break
        if words[at] and others[other]:
            score += _score(words[at], others[other])
            labelled += words[at] & others[other] >= LABELLED
            if score > best:
                best, best_labelled = score, labelled
            elif score < best - _DROP:
                break
    return best, best_labelled


@kernel
def _score(word: np.uint64, other: np.uint64) -> int:
    differing, count = (word ^ other) & ~LABELLED, 0
    while differing:  # the compiler turns this into one instruction
        differing &= differing - np.uint64(1)
        count += 1
    return _EVEN - count
