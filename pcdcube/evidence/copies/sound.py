"""Copies found from the fingerprints of recordings."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import xarray as xr

from pcdcube.kernels.stretches import SHORTEST, matching_stretches
from pcdcube.schema.dimensions import SAMPLE_DIMS
from pcdcube.schema.fingerprints import FINGERPRINTS, fingerprint_words
from pcdcube.schema.samples import entries_of, sample_coord


class _Limit(NamedTuple):
    """What makes a stretch a copy, if a frame scores `tolerance` less the signs that differ."""

    tolerance: int
    #: For two samples of about 15 s.
    score: int
    #: For each factor of e in the pairs of frames searched: the best chance score grows so too.
    growth: int


# A short copy that agrees closely, as through a codec; a longer one through noise or a room.
# Chosen on half of AN4's speakers and on synthetic read lists, which repeat far more closely.
_LIMITS = (_Limit(19, 130, 10), _Limit(25, 480, 15))
_USUAL_PAIRS = 400**2


def sound_of(cube: xr.Dataset) -> np.ndarray:
    """Return the fingerprints of a cube's recordings end to end; all 0 for a table."""
    texts = sample_coord(cube, FINGERPRINTS)
    return _joined([] if texts is None else texts.values.ravel())


def has_sound(cube: xr.Dataset) -> bool:
    """Tell whether every sample of a cube that has tokens has a fingerprint too."""
    texts = sample_coord(cube, FINGERPRINTS)
    if texts is None:
        return False
    filled = cube.variables["n_tokens"].any(["vowel", "context"]).transpose(*SAMPLE_DIMS).values
    return all(map(entries_of, _by_sample(cube, texts)[filled]))


def share_sound(sound: np.ndarray, longer: np.ndarray) -> bool:
    """Tell whether two results of `sound_of` hold a stretch in common, with a token of either."""
    owners, other_owners = np.zeros(len(sound), np.int32), np.ones(len(longer), np.int32)
    limits = _limits(sound, longer)
    return (
        len(matching_stretches(sound, owners, longer, other_owners, limits, on_both_sides=False))
        > 0
    )


def sessions_sharing_sound(cube: xr.Dataset) -> np.ndarray:
    """Return the pairs of sessions whose tokens share sound, numbered over (speaker, session)."""
    texts = sample_coord(cube, FINGERPRINTS)
    if texts is None:
        return np.empty((0, 2), int)
    samples = _by_sample(cube, texts)
    sounds = [_joined(own) for own in samples.reshape(-1, np.prod(samples.shape[2:]))]
    words = np.concatenate(sounds)
    owners = np.arange(len(sounds), dtype=np.int32).repeat([len(own) for own in sounds])
    limits = _limits(words, words)
    # Two speakers of a dialogue share a recording, but not the frames inside their tokens.
    return matching_stretches(words, owners, words, owners, limits, on_both_sides=True)


def _by_sample(cube: xr.Dataset, texts: xr.DataArray) -> np.ndarray:
    return texts.variable.set_dims({dim: cube.sizes[dim] for dim in SAMPLE_DIMS}).values


def _limits(sound: np.ndarray, other: np.ndarray) -> dict[int, int]:
    pairs = float(np.count_nonzero(sound)) * np.count_nonzero(other)
    excess = np.log(max(1, pairs / _USUAL_PAIRS))
    return {limit.tolerance: round(limit.score + limit.growth * excess) for limit in _LIMITS}


def _joined(texts: Iterable[str]) -> np.ndarray:
    """Join each recording's words once, in an order that names nobody."""
    entries = sorted({entry for text in texts for entry in entries_of(text)})
    # Without gaps, the next recording would count against a copy of the end of this one.
    gap = np.zeros(SHORTEST, np.uint64)
    return np.concatenate([gap, *(part for e in entries for part in (fingerprint_words(e), gap))])
