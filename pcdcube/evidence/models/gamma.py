"""The gamma model of distances (Kinoshita, Osanai & Clermont 2018), as a part of a system."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from pcdcube.bands import band_matrices
from pcdcube.evidence.models.density_ratios import CrossValidatedGamma, fit_gamma, ratio_curves
from pcdcube.evidence.trials.tiles import Batch, Tile, Trials, by_fold
from pcdcube.features.population import Population, Samples
from pcdcube.kernels.distance import factor
from pcdcube.kernels.jit import contiguous
from pcdcube.kernels.scores import gamma_log_lr


class Gamma(NamedTuple):
    """A trained model. As in the paper, it knows nothing of channels or numbers of tokens."""

    projections: np.ndarray
    curves: np.ndarray

    @staticmethod
    def dims() -> list[tuple[str, ...]]:
        return [("vowel", "band", "axis", "feature"), ("vowel", "band", "curve_term")]

    @classmethod
    def train(cls, population: Population, training: np.ndarray, axes: np.ndarray) -> list["Gamma"]:
        """Train one model for each row of `training` (set, fold). `axes` is from `pcd_axes`."""
        batch = _batch(population, axes)
        sums = CrossValidatedGamma().summarise(batch)
        folds = training[:, : batch.trials.folds].astype(float)
        same, different = fit_gamma(np.einsum("ta,tb,csabk->ctsk", folds, folds, sums))
        curves = ratio_curves("gamma", same, different, flat=True)
        return [cls(axes, curve.reshape(*axes.shape[:2], -1)) for curve in curves]

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Return natural-log LRs (vowel, band, known, questioned); NaN where a vowel is absent."""
        slices = list(np.ndindex(self.curves.shape[:2]))
        distances = np.array([_pcd(known, questioned, self.projections, *at) for at in slices])
        curves = contiguous(self.curves, np.float32).reshape(len(slices), -1)
        scores = gamma_log_lr(contiguous(distances, np.float32).reshape(len(slices), -1), curves)
        return scores.reshape(*self.curves.shape[:2], *distances.shape[1:])


def pcd_axes(lo: Any, hi: Any, sample_rate: float, coefs: np.ndarray) -> np.ndarray:
    """Return axes on which the PCD of index-weighted cepstra is a squared Euclidean distance."""
    return factor(band_matrices(lo, hi, sample_rate, coefs)) / coefs


def _pcd(
    known: Samples, questioned: Samples, axes: np.ndarray, vowel: int, band: int
) -> np.ndarray:
    first, second = (
        np.where(side.tokens[:, vowel, None] > 0, side.means[:, vowel], np.nan)
        @ axes[vowel, band].T
        for side in (known, questioned)
    )
    return cdist(first, second, "sqeuclidean")


def _batch(population: Population, axes: np.ndarray) -> Batch:
    known, questioned = population.compared()
    speakers = population.sample_speakers
    rows = by_fold(population.folds[speakers])
    numbers = np.arange(len(population.folds))
    trials = Trials(numbers, population.folds, speakers[rows], speakers, binned=False)

    def fill(tile: Tile) -> None:
        sides = known.take(rows[tile.rows]), questioned.take(tile.columns)
        for index, scores in enumerate(tile.scores, tile.slices.start):
            scores[...] = _pcd(*sides, axes, *divmod(index, axes.shape[1]))

    return Batch(axes.shape[0] * axes.shape[1], trials, fill)
