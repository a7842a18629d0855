"""Trials in blocks: each pair of folds is scored by a model that has seen neither."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pcdcube.evidence.trials.folds import FoldPairs
from pcdcube.evidence.trials.tiles import Tile, Trials
from pcdcube.features.pooling import Samples
from pcdcube.features.population import Population

#: From some bands' axes (1, band, axis, feature), what fills those bands' tiles with scores.
BandScorer = Callable[[np.ndarray], Callable[[Tile], None]]


class FoldedVowel(NamedTuple):
    """All that a sweep knows of one vowel."""

    population: Population
    pairs: FoldPairs
    #: The trials, and the samples of their rows and of their columns, all in order of fold.
    trials: Trials
    known: Samples
    questioned: Samples


class FoldBlock(NamedTuple):
    """The rows of one fold and the columns of another."""

    known_fold: int
    questioned_fold: int
    rows: np.ndarray
    columns: np.ndarray


def fold_blocks(row_folds: np.ndarray, column_folds: np.ndarray) -> Iterator[FoldBlock]:
    """Split a matrix of trials by the folds of its rows and of its columns."""
    columns = {fold: np.flatnonzero(column_folds == fold) for fold in np.unique(column_folds)}
    for known_fold in np.unique(row_folds):
        rows = np.flatnonzero(row_folds == known_fold)
        for questioned_fold, own in columns.items():
            yield FoldBlock(known_fold, questioned_fold, rows, own)
