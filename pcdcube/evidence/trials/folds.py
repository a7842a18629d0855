"""Folds of speakers, for validation in which no model has seen the speakers that it scores."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from pcdcube.labels import natural_order
from pcdcube.schema.dimensions import label_array

FOLDS = 10


def assign_folds(speakers: Iterable[str], folds: int = FOLDS) -> xr.DataArray:
    """Deal the distinct speakers into folds of nearly equal size, numbered from 0.

    The deal is a fixed shuffle of the sorted labels: it does not depend on their order or data.

    >>> np.bincount(assign_folds(f"s{n}" for n in range(25))).tolist()
    [3, 3, 3, 3, 3, 2, 2, 2, 2, 2]
    """
    labels = label_array(natural_order(map(str, speakers)))
    # NumPy keeps the stream of RandomState the same in every version, unlike Generator's.
    shuffled = np.random.RandomState(0).permutation(len(labels))
    return xr.DataArray(shuffled % folds, {"speaker": labels}, "speaker", name="fold")


def fold_pairs(folds: int) -> tuple[np.ndarray, np.ndarray]:
    """Describe one model for each unordered pair of folds.

    Returns the model that scores each (known fold, questioned fold), and for each model the
    (known fold, questioned fold) blocks of trials that it may train on.
    """
    first, second = np.triu_indices(folds)
    model = np.empty((folds, folds), np.intp)
    model[first, second] = model[second, first] = np.arange(len(first))
    free = (np.arange(folds) != first[:, None]) & (np.arange(folds) != second[:, None])
    return model, free[:, :, None] & free[:, None, :]
