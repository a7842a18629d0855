"""What the validated samples were like, so that a case's can be told to be unlike them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xarray as xr

from pcdcube.evidence.models.protocol import StoredArray
from pcdcube.evidence.models.two_covariance import TwoCovariance
from pcdcube.evidence.trials.folds import FOLDS, training_sets
from pcdcube.features.pooling import Samples
from pcdcube.features.population import KNOWN, QUESTIONED, Population

#: Enough coefficients to know a cell again.
FINGERPRINT_COEFS = 6

OTHER_SIDE = {KNOWN: QUESTIONED, QUESTIONED: KNOWN}

_LIMIT_QUANTILE = 0.99
_LIMIT_MARGIN = 1.25
# Where the two sides are alike, chance alone makes a sample fit the other a little better.
_LEAST_OTHER_SIDE_LIMIT = np.log(3)


@dataclass(frozen=True)
class Screen(TwoCovariance):
    """A model of one kind's features, all in one band, and how far its unseen speakers strayed."""

    squared_z_limit: np.ndarray
    other_side_limit: np.ndarray

    ARRAYS: ClassVar[Mapping[str, StoredArray]] = {
        **TwoCovariance.ARRAYS,
        "squared_z_limit": StoredArray(
            "squared_z_limit", ("side",), "The mean squared standard score that flags a sample."
        ),
        "other_side_limit": StoredArray(
            "other_side_limit",
            ("side",),
            "The natural-log LR for the other side that flags a sample.",
        ),
    }


def train_screen(population: Population) -> Screen:
    """Fit all speakers, and set the limits by models that had not seen the samples' own fold."""
    vowels, _, width = population.known.cells.shape[3:]
    training = training_sets([*([fold] for fold in range(FOLDS)), []])
    axes = np.broadcast_to(np.eye(width), (vowels, 1, width, width))
    *without_fold, whole = TwoCovariance.train(population, training, axes)
    folds = population.folds[population.sample_speakers]
    squared_z, other_side = [], []
    for side, samples in enumerate(population.compared()):
        filled = samples.tokens.any(axis=1)
        tested = [(m, samples.take((folds == f) & filled)) for f, m in enumerate(without_fold)]
        squared_z.append(_limit([mean_squared_z(model, own, side) for model, own in tested]))
        other_side.append(_limit([other_side_log_lr(model, own, side) for model, own in tested]))
    return Screen(
        **vars(whole),
        squared_z_limit=np.array(squared_z),
        other_side_limit=np.maximum(other_side, _LEAST_OTHER_SIDE_LIMIT),
    )


def mean_squared_z(model: TwoCovariance, samples: Samples, side: int) -> np.ndarray:
    """Return each sample's squared Mahalanobis distance for each dimension; about 1 is usual."""
    squares, _ = _standardised(model, samples, side)
    counted = model.projections[:, 0, side].any(axis=-1, keepdims=True) & ~np.isnan(squares)
    return np.nansum(squares, axis=(0, 1)) / np.maximum(counted.sum(axis=(0, 1)), 1)


def other_side_log_lr(model: TwoCovariance, samples: Samples, side: int) -> np.ndarray:
    """Return the natural-log LR that each sample is of the other side's kind, not its own."""

    def deviance(assumed: int) -> np.ndarray:
        """Return -2 log density, up to a constant: sum(z^2 + log variance) - log det(P'P)."""
        squares, variances = _standardised(model, samples, assumed)
        projections = model.projections[:, 0, assumed].astype(float)
        log_det = np.linalg.slogdet(projections.mT @ projections).logabsdet
        return (squares + np.log(variances)).sum(axis=1) - log_det[:, None]

    return np.nansum(deviance(side) - deviance(OTHER_SIDE[side]), axis=0) / 2


def fingerprints(cube: xr.Dataset) -> np.ndarray:
    """Return the first coefficients of every filled cell, in an order that names nobody."""
    first = cube.lpcc.isel(coef=slice(FINGERPRINT_COEFS)).transpose(..., "coef").values
    cells = first[~np.isnan(first[..., 0])]
    return cells[np.argsort(cells[:, 0], kind="stable")]


def _standardised(
    model: TwoCovariance, samples: Samples, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return squared standard scores, and their variances, over (vowel, axis, sample)."""
    features, inverse_tokens = np.split(model.compensate(samples, side), [-1], axis=1)
    between, within = np.moveaxis(model.variances[:, 0, side, ..., None], 1, 0)
    variances = between + within * inverse_tokens
    return (model.projections[:, 0, side] @ features) ** 2 / variances, variances


def _limit(folds: list[np.ndarray]) -> float:
    return _LIMIT_MARGIN * float(np.quantile(np.concatenate(folds), _LIMIT_QUANTILE))
