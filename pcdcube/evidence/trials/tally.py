"""A small, mergeable summary of trials from which every metric follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcdcube.evidence.trials.tiles import Batch
from pcdcube.kernels.histogram import BINS, add_to_bins, bin_centres

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Tally:
    """For each slice: every same-speaker score, and different-speaker scores with their counts.

    Scores are float32 (slice, point), padded with NaN. If `binned`, the different-speaker scores
    are the centres of bins that are 0.2% wide at most. If not, one row of counts serves all.
    """

    same: np.ndarray
    different: np.ndarray
    counts: np.ndarray
    binned: bool

    @property
    def same_as_ranked(self) -> np.ndarray:
        """The same-speaker scores as coarse as the others, so that ties stay ties."""
        return bin_centres(self.same) if self.binned else self.same

    @property
    def points(self) -> list[Points]:
        """Each slice's different-speaker scores and their counts."""
        counts = np.broadcast_to(self.counts, self.different.shape)
        return list(zip(self.different, counts, strict=True))

    def __add__(self, other: "Tally") -> "Tally":
        points = [merge_points(pair) for pair in zip(self.points, other.points, strict=True)]
        return Tally(np.hstack([self.same, other.same]), *_padded(points), self.binned)


def tally(batch: Batch) -> Tally:
    """Visit every trial of a batch once."""
    same = batch.empty_same()
    rows, columns = batch.trials.shape
    if not (batch.trials.binned and rows * columns):
        different = np.empty((batch.size, rows, columns), np.float32)
        for tile in batch.tiles(same):
            different[tile.slices, tile.rows, tile.columns] = tile.scores
        return exact_tally(same, different.reshape(batch.size, -1))
    bins = np.zeros(BINS, np.uint32 if rows * columns < 2**32 else np.int64)
    points: list[Points] = []
    for tile in batch.tiles(same):
        last = (tile.rows.stop, tile.columns.stop) == (rows, columns)
        points += add_to_bins(tile.scores, bins, total=rows * columns if last else 0)
    return Tally(same, *_padded(points), binned=True)


def exact_tally(same: np.ndarray, different: np.ndarray) -> Tally:
    """Keep every score of two float32 arrays (slice, trial). Sorts `different` in place."""
    different.sort()
    return Tally(same, different, once_each(different), binned=False)


def once_each(scores: np.ndarray) -> np.ndarray:
    """Return counts of 1 for scores (slice, trial)."""
    return np.ones((1, scores.shape[1]), np.uint32)


def merge_points(parts: Sequence[Points]) -> Points:
    """Add up the counts of equal values."""
    values, counts = map(np.concatenate, zip(*parts, strict=True))
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, counts)


def _padded(points: Sequence[Points]) -> Points:
    shape = (len(points), max(len(values) for values, _ in points))
    all_values, all_counts = np.empty(shape, np.float32), np.empty(shape, points[0][1].dtype)
    for row, (values, counts) in enumerate(points):
        all_values[row, : len(values)], all_values[row, len(values) :] = values, np.nan
        all_counts[row, : len(values)], all_counts[row, len(values) :] = counts, 0
    return all_values, all_counts
