"""The two-covariance model (PLDA), for two channels and any numbers of tokens."""

from typing import NamedTuple

import numpy as np

from pcdcube.evidence.models.covariances import Covariances, fitted_in_batches, joint
from pcdcube.features.blcc import whitening
from pcdcube.features.population import Population, Samples
from pcdcube.kernels.jit import contiguous
from pcdcube.kernels.two_covariance import GROUP, score_folds

# No voice repeats itself exactly, and float32 could not tell if one did.
_MOST_CORRELATION = 1 - 1e-5


class TwoCovariance(NamedTuple):
    """A trained model. Its axes are the canonical correlates of one speaker's two samples."""

    context_effects: np.ndarray
    centres: np.ndarray
    projections: np.ndarray
    correlations: np.ndarray
    variances: np.ndarray

    @staticmethod
    def dims() -> list[tuple[str, ...]]:
        return [
            ("side", "vowel", "context", "feature"),
            ("side", "vowel", "feature"),
            ("vowel", "band", "side", "axis", "feature"),
            ("vowel", "band", "axis"),
            ("vowel", "band", "side", "variance_part", "axis"),
        ]

    @classmethod
    def train(
        cls, population: Population, training: np.ndarray, axes: np.ndarray
    ) -> list["TwoCovariance"]:
        """Train one model for each row of `training` (set, fold), which marks its folds."""
        batches = fitted_in_batches(population, training)
        return [model for _, fitted in batches for model in cls.of(fitted, axes)]

    @classmethod
    def of(cls, fitted: Covariances, axes: np.ndarray) -> list["TwoCovariance"]:
        """View each fitted population through the bands' `axes` (vowel, band, axis, feature)."""
        parts = zip(fitted.context_effects, fitted.centres, *canonical(fitted, axes), strict=True)
        return [cls(*model) for model in parts]

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Return natural-log LRs (vowel, band, known, questioned); NaN where a vowel is absent."""
        tables = self._compensated(known, 0), self._compensated(questioned, 1)
        counts = len(known.tokens), len(questioned.tokens)
        scores = np.empty((*self.correlations.shape[:2], *counts), np.float32)
        one_fold = np.array([0, counts[0]]), np.array([0, counts[1]]), np.zeros((1, 1), np.intp)
        for vowel, out in enumerate(scores):
            parts = [contiguous(part[vowel, None], np.float32) for part in (*tables, *self[2:])]
            score_folds(parts[0], parts[1], *one_fold, parts[2], parts[3], parts[4], out)
        return scores

    def oddness(self, samples: Samples, side: int) -> np.ndarray:
        """Return each sample's mean squared standard score in the first band; about 1 is usual."""
        squares, _ = self._standardised(samples, side)
        counted = self.projections[:, 0, side].any(axis=-1, keepdims=True) & ~np.isnan(squares)
        return np.nansum(squares, axis=(0, 1)) / np.maximum(counted.sum(axis=(0, 1)), 1)

    def misplacement(self, samples: Samples, side: int) -> np.ndarray:
        """Return the natural-log LR that each sample is of the other side's kind, not its own."""
        costs = []
        for kind in (side, 1 - side):
            squares, variances = self._standardised(samples, kind)
            projections = self.projections[:, 0, kind].astype(float)
            _, volumes = np.linalg.slogdet(projections.mT @ projections)
            costs.append((squares + np.log(variances)).sum(axis=1) - volumes[:, None])
        return np.nansum(costs[0] - costs[1], axis=0) / 2

    def _standardised(self, samples: Samples, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return squared standard scores, and their variances, over (vowel, axis, sample)."""
        table = self._compensated(samples, side)
        endless, token = np.moveaxis(self.variances[:, 0, side, ..., None], 1, 0)
        variances = endless + token * table[:, -1:]
        return (self.projections[:, 0, side] @ table[:, :-1]) ** 2 / variances, variances

    def _compensated(self, samples: Samples, side: int) -> np.ndarray:
        return compensated(samples, self.context_effects[side], self.centres[side])


def compensated(samples: Samples, context_effects: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Remove one side's contexts and mean: (..., vowel, features and then 1 / tokens, sample)."""
    expected = samples.contexts.swapaxes(0, 1) @ context_effects + centres[..., None, :]
    *outer, count, width = expected.shape
    table = np.empty((*outer, width + 1, count), np.float32)
    table[..., :width, :] = (samples.means.swapaxes(0, 1) - expected).mT
    table[..., width, :] = 1 / np.where(samples.tokens > 0, samples.tokens, np.nan).T
    return table


def canonical(fitted: Covariances, axes: np.ndarray) -> list[np.ndarray]:
    """Find the axes on which samples of the usual length are independent, with variance 1.

    Other lengths keep those axes and change their variances. That is exact when sessions vary as
    tokens do, and otherwise leaves out small correlations between the axes.
    """
    width = axes.shape[-1]
    axes = np.pad(axes, [(0, 0), (0, 0), (0, -axes.shape[2] % GROUP), (0, 0)])
    usual = (fitted.voices + joint(fitted.tokens * fitted.scarcity[..., None, None]))[:, :, None]
    known = whitening(usual[..., :width, :width], axes)
    questioned = whitening(usual[..., width:, width:], axes)
    left, correlations, right = np.linalg.svd(known @ usual[..., :width, width:] @ questioned.mT)
    projections = np.stack([left.mT @ known, right @ questioned], axis=3)
    tokens = np.moveaxis(fitted.tokens, 1, 2)[:, :, None]
    token = ((projections @ tokens) * projections).sum(axis=-1)
    endless = 1 - token * fitted.scarcity.mT[:, :, None, :, None]
    variances = np.stack([endless, token], axis=4)
    parts = projections, np.minimum(correlations, _MOST_CORRELATION), variances
    return [part.astype(np.float32) for part in parts]
