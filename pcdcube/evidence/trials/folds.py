"""Folds of speakers, for validation in which no model has seen the speakers that it scores."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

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


def training_sets(left_out: Iterable[Collection[int]], folds: int = FOLDS) -> np.ndarray:
    """Mark over (set, fold) the folds to train on: all but those that each set leaves out.

    >>> training_sets([[0, 2], []], folds=3).tolist()
    [[False, True, False], [True, True, True]]
    """
    return np.array([[fold not in own for fold in range(folds)] for own in left_out])


class FoldPairs(NamedTuple):
    """One model for each unordered pair of folds."""

    #: (known fold, questioned fold): the model that scores those trials.
    model_of: np.ndarray
    #: (model, fold): its `training_sets`.
    training: np.ndarray


def fold_pairs(folds: int) -> FoldPairs:
    """Train each pair's model on the other folds. A lone fold is pooled: it trains on itself."""
    first, second = np.triu_indices(folds)
    model_of = np.empty((folds, folds), np.intp)
    model_of[first, second] = model_of[second, first] = np.arange(len(first))
    left_out = np.column_stack([first, second]).tolist() if folds > 1 else [[]]
    return FoldPairs(model_of, training_sets(left_out, folds))
