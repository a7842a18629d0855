"""The two-covariance model (PLDA), for two channels and any numbers of tokens.

With the model of `covariances`, two compensated samples x and y are jointly normal if they share
a speaker, and independent if not: LR = N([x, y]; 0, S) / (N(x; 0, S_kk) N(y; 0, S_qq)). Canonical
correlation analysis (CCA) of S turns that into a product of bivariate ratios, one for each axis.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pcdcube.evidence.models.blocks import block_diagonal
from pcdcube.evidence.models.covariances import (
    SIDE_AXIS,
    Covariances,
    estimate,
    fitted_in_batches,
    fold_sums,
)
from pcdcube.evidence.models.folded import BandScorer, FoldedVowel
from pcdcube.evidence.models.protocol import Model, StoredArray
from pcdcube.evidence.trials.tiles import Tile
from pcdcube.features.blcc import whitening
from pcdcube.features.pooling import Samples
from pcdcube.features.population import KNOWN, QUESTIONED, Population
from pcdcube.kernels.jit import contiguous
from pcdcube.kernels.two_covariance import GROUP, score_folds

# No speaker repeats themself exactly, and float32 could not tell if one did.
_MOST_CORRELATION = 1 - 1e-5


class CanonicalAxes(NamedTuple):
    """The last three arrays of `TwoCovariance`, under a leading axis of training sets."""

    projections: np.ndarray
    correlations: np.ndarray
    variances: np.ndarray


@dataclass(frozen=True)
class TwoCovariance(Model):
    """A trained model of each vowel alone."""

    context_effects: np.ndarray
    centres: np.ndarray
    projections: np.ndarray
    correlations: np.ndarray
    variances: np.ndarray

    ARRAYS: ClassVar[Mapping[str, StoredArray]] = {
        "context_effects": StoredArray(
            "context_effects",
            ("side", "vowel", "context", "feature"),
            "What each context adds to a vowel's features, on each side.",
        ),
        "centres": StoredArray(
            "centres",
            ("side", "vowel", "feature"),
            "The mean features of each side's session and channel.",
        ),
        "projections": StoredArray(
            "projections",
            ("vowel", "band", "side", "axis", "feature"),
            "From centred features to the canonical axes of one speaker's two samples.",
        ),
        "correlations": StoredArray(
            "correlations", ("vowel", "band", "axis"), "Of one speaker's two samples, on each axis."
        ),
        "variances": StoredArray(
            "variances",
            ("vowel", "band", "side", "variance_part", "axis"),
            "On each axis: between and within. A sample of n tokens has between + within / n.",
        ),
    }

    @classmethod
    def train(cls, population: Population, training: np.ndarray, axes: np.ndarray) -> list[Self]:
        batches = fitted_in_batches(population, training)
        return [model for fitted in batches for model in cls.of(fitted, axes)]

    @classmethod
    def of(cls, fitted: Covariances, axes: np.ndarray) -> list[Self]:
        """View each fitted population through the bands' `axes` (vowel, band, axis, feature)."""
        canonical = canonical_axes(fitted, axes)
        models = zip(fitted.context_effects, fitted.centres, *canonical, strict=True)
        return [cls(*arrays) for arrays in models]

    def prepare(self, samples: Samples, side: int) -> Samples:
        """Remove the side's contexts and mean."""
        table = compensated(samples, self.context_effects[side], self.centres[side])
        return samples.without_contexts()._replace(means=np.moveaxis(table[:, :-1], -1, 0))

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        rows, columns = (_table(np.moveaxis(s.means, 0, -1), s.tokens) for s in (known, questioned))
        height, width = len(known.tokens), len(questioned.tokens)
        scores = np.empty((*self.correlations.shape[:2], height, width), np.float32)
        one_fold = np.array([0, height]), np.array([0, width]), np.zeros((1, 1), np.intp)
        # The kernel scores one vowel, with an axis for its folds' models.
        down, across, projections, correlations, variances = (
            contiguous(array[:, None], np.float32)
            for array in (rows, columns, self.projections, self.correlations, self.variances)
        )
        for vowel, out in enumerate(scores):
            model = projections[vowel], correlations[vowel], variances[vowel]
            score_folds(down[vowel], across[vowel], *one_fold, *model, out)
        return scores


def compensated(samples: Samples, context_effects: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Remove one side's contexts and mean: (..., vowel, features and then 1 / tokens, sample)."""
    expected = samples.contexts.swapaxes(0, 1) @ context_effects + centres[..., None, :]
    return _table((samples.means.swapaxes(0, 1) - expected).mT, samples.tokens)


def _table(features: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    *outer, width, count = features.shape
    table = np.empty((*outer, width + 1, count), np.float32)
    table[..., :width, :] = features
    table[..., width, :] = 1 / np.where(tokens > 0, tokens, np.nan).T
    return table


def canonical_axes(fitted: Covariances, axes: np.ndarray) -> CanonicalAxes:
    """Find the axes on which samples of the usual length are independent, with variance 1.

    Other lengths keep those axes and change their variances. That is exact when sessions vary as
    tokens do, and otherwise leaves out small correlations between the axes.
    """
    width = axes.shape[-1]
    axes = np.pad(axes, [(0, 0), (0, 0), (0, -axes.shape[2] % GROUP), (0, 0)])
    # S = B + diag(W_k, W_q) E[1/n]
    noise = block_diagonal(fitted.within * fitted.inverse_tokens[..., None, None], SIDE_AXIS)
    total = (fitted.between + noise)[:, :, None]
    # CCA: the SVD of S_kk^(-1/2) S_kq S_qq^(-1/2), in the span of each band's axes.
    known = whitening(total[..., :width, :width], axes)
    questioned = whitening(total[..., width:, width:], axes)
    left, correlations, right = np.linalg.svd(known @ total[..., :width, width:] @ questioned.mT)
    projections = np.stack([left.mT @ known, right @ questioned], axis=3)
    # On an axis p, within = p' W p, and between + within E[1/n] = 1.
    by_side = np.moveaxis(fitted.within, 1, 2)[:, :, None]
    within = ((projections @ by_side) * projections).sum(axis=-1)
    between = 1 - within * fitted.inverse_tokens.mT[:, :, None, :, None]
    return CanonicalAxes(
        projections.astype(np.float32),
        np.minimum(correlations, _MOST_CORRELATION).astype(np.float32),
        np.stack([between, within], axis=4).astype(np.float32),
    )


def fast_sweep(vowel: FoldedVowel) -> BandScorer:
    """Fit a vowel once, over all its features. A band's model is that fit seen through its axes."""
    trials, width = vowel.trials, vowel.known.means.shape[-1]
    fitted = estimate(fold_sums(vowel.population, trials.folds), vowel.pairs.training, width)

    def edges(folds: np.ndarray) -> np.ndarray:
        return np.searchsorted(folds, np.arange(trials.folds + 1))

    def compensated_for_each_fold(samples: Samples, folds: np.ndarray, side: int) -> np.ndarray:
        """Return (the other side's fold, features and then 1 / tokens, sample)."""
        parts = []
        for fold, models in enumerate(vowel.pairs.model_of):
            effects, centres = fitted.context_effects[models, side], fitted.centres[models, side]
            parts.append(compensated(samples.take(folds == fold), effects, centres)[:, 0])
        return np.concatenate(parts, axis=-1)

    known = compensated_for_each_fold(vowel.known, trials.row_fold, KNOWN)
    questioned = compensated_for_each_fold(vowel.questioned, trials.column_fold, QUESTIONED)
    model_of = vowel.pairs.model_of

    def band_scorer(axes: np.ndarray) -> Callable[[Tile], None]:
        canonical = canonical_axes(fitted, axes)

        def fill(tile: Tile) -> None:
            projections, correlations, variances = (
                contiguous(array[:, 0, tile.slices], np.float32) for array in canonical
            )
            score_folds(
                contiguous(known[..., tile.rows], np.float32),
                contiguous(questioned[..., tile.columns], np.float32),
                edges(trials.row_fold[tile.rows]),
                edges(trials.column_fold[tile.columns]),
                model_of,
                projections,
                correlations,
                variances,
                tile.scores,
            )

        return fill

    return band_scorer
