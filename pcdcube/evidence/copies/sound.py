"""Copies found from the fingerprints of recordings."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from pcdcube.kernels.fingerprints import matching_stretches
from pcdcube.schema.dimensions import SAMPLE_DIMS
from pcdcube.schema.fingerprints import FINGERPRINTS, fingerprint_words
from pcdcube.schema.samples import entries_of, sample_coord

#: The score of a shared stretch. See docs/copies.md for how far other speech stays below it.
LEAST_SCORE = 250
# Two speakers of a dialogue share a recording, but not the frames inside their tokens.
_LEAST_LABELLED = 4


def sound_of(cube: xr.Dataset) -> np.ndarray:
    """Return the fingerprints of a cube's recordings end to end; empty if it came from a table."""
    texts = sample_coord(cube, FINGERPRINTS)
    return _joined([] if texts is None else texts.values.ravel())


def share_sound(sound: np.ndarray, longer: np.ndarray) -> bool:
    """Tell whether two results of `sound_of` hold a stretch in common."""
    owners, other_owners = np.zeros(len(sound), np.int32), np.ones(len(longer), np.int32)
    return len(matching_stretches(sound, owners, longer, other_owners, LEAST_SCORE)) > 0


def sessions_sharing_sound(cube: xr.Dataset) -> np.ndarray:
    """Return the pairs of sessions whose tokens share sound, numbered over (speaker, session)."""
    texts = sample_coord(cube, FINGERPRINTS)
    if texts is None:
        return np.empty((0, 2), int)
    samples = texts.variable.set_dims({dim: cube.sizes[dim] for dim in SAMPLE_DIMS}).values
    sounds = [_joined(own) for own in samples.reshape(-1, np.prod(samples.shape[2:]))]
    words = np.concatenate(sounds)
    owners = np.arange(len(sounds), dtype=np.int32).repeat([len(own) for own in sounds])
    return matching_stretches(words, owners, words, owners, LEAST_SCORE, _LEAST_LABELLED)


def _joined(texts: Iterable[str]) -> np.ndarray:
    """Join each recording's words once, in an order that names nobody."""
    entries = sorted({entry for text in texts for entry in entries_of(text)})
    return np.concatenate([np.empty(0, np.uint64), *map(fingerprint_words, entries)])
