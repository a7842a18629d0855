"""Matrices of trials, visited in tiles small enough to stay in the processor's cache.

A slice is one vowel and band: a matrix with a row for each known token and a column for each
questioned one. Scores are made tile by tile, so no slice is ever held whole.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.kernels.histogram import take_out
from pcdcube.kernels.scores import MOST_COLUMNS

#: Up to this many trials in a slice are ranked one by one; more go through a histogram.
EXACT_TRIALS = 2**14

_TILE_TRIALS = 400_000


class Window(NamedTuple):
    """A tile's rows and columns, and its same-speaker trials: row, column and place among all."""

    rows: slice
    columns: slice
    same: tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Trials:
    """Who speaks on each row and column, as positions in `speakers`, and each speaker's fold."""

    speakers: np.ndarray
    speaker_fold: np.ndarray
    row_speaker: np.ndarray
    column_speaker: np.ndarray
    #: Decided for the whole slice, so that its parts agree.
    binned: bool

    @classmethod
    def between(
        cls, layout: xr.DataArray | xr.Dataset, folds: xr.DataArray | None = None
    ) -> "Trials":
        """Read the four trial coordinates of `layout`. Without `folds`, there is one fold."""
        known = np.repeat(layout.known_speaker.values, layout.sizes["known_repeat"])
        questioned = np.repeat(layout.questioned_speaker.values, layout.sizes["questioned_repeat"])
        if folds is None:
            labels = pd.unique(np.concatenate([known, questioned]))
            folds = xr.DataArray(np.zeros(len(labels), int), {"speaker": labels})
        rows, columns = map(folds.indexes["speaker"].get_indexer, (known, questioned))
        binned = len(rows) * len(columns) > EXACT_TRIALS
        return cls(folds.speaker.values, folds.values, rows, columns, binned)

    @classmethod
    def in_one_fold(cls, speakers: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> "Trials":
        """Take the speaker of each row and column as a position in `speakers`."""
        binned = len(rows) * len(columns) > EXACT_TRIALS
        return cls(speakers, np.zeros(len(speakers), int), rows, columns, binned)

    def take(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> "Trials":
        """Keep these rows and columns, in this order."""
        return replace(
            self, row_speaker=self.row_speaker[rows], column_speaker=self.column_speaker[columns]
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_speaker), len(self.column_speaker)

    @property
    def is_same(self) -> np.ndarray:
        """(row, column): whether a trial is a same-speaker one."""
        return self.row_speaker[:, None] == self.column_speaker

    @cached_property
    def folds(self) -> int:
        return int(self.speaker_fold.max()) + 1

    @cached_property
    def row_fold(self) -> np.ndarray:
        return self.speaker_fold[self.row_speaker]

    @cached_property
    def column_fold(self) -> np.ndarray:
        return self.speaker_fold[self.column_speaker]

    @cached_property
    def same(self) -> tuple[np.ndarray, np.ndarray]:
        """What ``np.nonzero(is_same)`` gives, without making that matrix."""
        order = np.argsort(self.column_speaker, kind="stable")
        first, last = (
            np.searchsorted(self.column_speaker[order], self.row_speaker, side)
            for side in ("left", "right")
        )
        rows = np.repeat(np.arange(len(first)), last - first)
        offsets = np.arange(len(rows)) - np.searchsorted(rows, rows)
        return rows, order[first[rows] + offsets]

    @cached_property
    def windows(self) -> list[Window]:
        """The tiles of one slice."""
        same_rows, same_columns = self.same
        column_parts = _even_parts(len(self.column_speaker), MOST_COLUMNS)
        height = _TILE_TRIALS // column_parts[0].stop if column_parts else 1
        windows = []
        for rows in _even_parts(len(self.row_speaker), height):
            within = np.arange(*np.searchsorted(same_rows, [rows.start, rows.stop]))
            for columns in column_parts:
                offsets = same_columns[within] - columns.start
                inside = (offsets >= 0) & (offsets < columns.stop - columns.start)
                places = within[inside]
                same = (same_rows[places] - rows.start, offsets[inside], places)
                windows.append(Window(rows, columns, same))
        return windows


class Tile(NamedTuple):
    """float32 `scores` (slice, row, column), valid until the next tile, and where they lie."""

    scores: np.ndarray
    slices: slice
    rows: slice
    columns: slice


@dataclass(frozen=True)
class Batch:
    """`size` slices with the same trials, whose scores `fill` writes into a tile on demand.

    Rows are grouped by fold. NaN marks a trial that does not exist.
    """

    size: int
    trials: Trials
    fill: Callable[[Tile], None]

    def then(self, change: Callable[[Tile], None]) -> "Batch":
        """Return the batch whose tiles are these after `change` has rewritten them in place."""

        def fill(tile: Tile) -> None:
            self.fill(tile)
            change(tile)

        return replace(self, fill=fill)

    def empty_same(self) -> np.ndarray:
        """Make room for the same-speaker scores of every slice."""
        return np.empty((self.size, len(self.trials.same[0])), np.float32)

    def tiles(self, same: np.ndarray | None = None) -> Iterator[Tile]:
        """Yield every tile, slice after slice. Given `same`, move same-speaker scores there."""
        slice_size = math.prod(self.trials.shape)
        buffer = np.empty(min(_TILE_TRIALS, self.size * slice_size), np.float32)
        together = max(1, _TILE_TRIALS // max(1, slice_size))
        for slices in _even_parts(self.size, together if len(self.trials.windows) == 1 else 1):
            for rows, columns, places in self.trials.windows:
                sizes = [part.stop - part.start for part in (slices, rows, columns)]
                scores = buffer[: math.prod(sizes)].reshape(sizes)
                tile = Tile(scores, slices, rows, columns)
                self.fill(tile)
                if same is not None:
                    take_out(scores, *places, same[slices])
                yield tile


def split_classes(scores: np.ndarray, is_same: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the same- and the different-speaker scores, flat and without NaN."""
    same, different = scores[is_same], scores[~is_same]
    return same[~np.isnan(same)], different[~np.isnan(different)]


def by_fold(folds: np.ndarray, filled: np.ndarray | bool = True) -> np.ndarray:
    """Order the filled rows or columns by fold."""
    positions = np.flatnonzero(np.broadcast_to(filled, folds.shape))
    return positions[np.argsort(folds[positions], kind="stable")]


def stored_batch(scores: np.ndarray, trials: Trials) -> Batch:
    """Make a batch of scores (slice, row, column) that are already in memory."""
    order = by_fold(trials.row_fold)

    def fill(tile: Tile) -> None:
        tile.scores[...] = scores[tile.slices, order[tile.rows], tile.columns]

    return Batch(len(scores), trials.take(order, slice(None)), fill)


def _even_parts(count: int, most: int) -> list[slice]:
    size = -(-count // -(-count // most)) if count else 1
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
