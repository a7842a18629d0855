"""A model of distances (Kinoshita, Osanai & Clermont 2018): LR = f_same(d) / f_different(d)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pcdcube.evidence.models.density_ratios import cross_validated, log_ratio
from pcdcube.evidence.models.protocol import Model, StoredArray
from pcdcube.evidence.trials.tiles import Batch, Tile, Trials, by_fold
from pcdcube.features.pooling import Samples
from pcdcube.features.population import Population
from pcdcube.kernels.distance import distances
from pcdcube.kernels.jit import contiguous


@dataclass(frozen=True)
class DistanceRatio(Model):
    """A trained model. As in the paper, it knows nothing of channels or numbers of tokens."""

    projections: np.ndarray
    curves: np.ndarray
    #: The distribution of both classes' distances.
    family: str

    ARRAYS: ClassVar[Mapping[str, StoredArray]] = {
        "projections": StoredArray(
            "projections",
            ("vowel", "band", "axis", "feature"),
            "From features to axes on which the distance d is the squared Euclidean one.",
        ),
        "curves": StoredArray(
            "curves",
            ("vowel", "band", "curve_term"),
            "Gamma: a, b and c of log LR = a + b log d + c d. Other families: the two same-speaker "
            "and the two different-speaker parameters. Then the least and the most d that count.",
        ),
    }

    @classmethod
    def train(
        cls, population: Population, training: np.ndarray, axes: np.ndarray, family: str = "gamma"
    ) -> list[Self]:
        """Fit both densities to the trials whose two speakers are in a set's folds."""
        batch, steps = _all_trials(population, axes), cross_validated(family)
        summary: Any = steps.summarise(batch)
        curves = steps.fit_sets(summary, training[:, : batch.trials.folds])
        vowels, bands = axes.shape[:2]
        return [cls(axes, own.reshape(vowels, bands, -1), family) for own in curves.swapaxes(0, 1)]

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        vowels, bands = self.curves.shape[:2]
        scores = np.empty((vowels, bands, len(known.tokens), len(questioned.tokens)), np.float32)
        for vowel, out in enumerate(scores):
            _fill_distances(known, questioned, vowel, self.projections[vowel], out)
        slices = vowels * bands
        log_lr = log_ratio(self.family, scores.reshape(slices, -1), self.curves.reshape(slices, -1))
        return log_lr.reshape(scores.shape)


def _fill_distances(
    known: Samples, questioned: Samples, vowel: int, axes: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` (band, known, questioned) for one vowel; NaN where a sample lacks it."""
    rows, columns = (
        contiguous(np.where(side.tokens[:, vowel] > 0, side.means[:, vowel].T, np.nan), float)
        for side in (known, questioned)
    )
    radius = np.fmax.reduce(np.linalg.norm(np.hstack([rows, columns]), axis=0), initial=0)
    distances(rows, columns, float(radius), contiguous(axes, float), 0, 0, out)


def _all_trials(population: Population, axes: np.ndarray) -> Batch:
    """Return the distances of the compared samples, with a slice for each vowel and band."""
    known, questioned = population.compared()
    speakers = population.sample_speakers
    rows = by_fold(population.folds[speakers])
    numbers = np.arange(len(population.folds))
    trials = Trials(numbers, population.folds, speakers[rows], speakers, binned=True)
    vowels, bands = axes.shape[:2]

    def fill(tile: Tile) -> None:
        down, across = known.take(rows[tile.rows]), questioned.take(tile.columns)
        for index, scores in enumerate(tile.scores, tile.slices.start):
            vowel, band = divmod(index, bands)
            _fill_distances(down, across, vowel, axes[vowel, band, None], scores[None])

    return Batch(vowels * bands, trials, fill)
