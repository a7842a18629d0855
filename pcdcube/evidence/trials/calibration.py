"""Logistic calibration of one score, and fusion of several, on plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from pcdcube.errors import PcdcubeError

# Decides between scores that say the same thing; too weak to move any other fit.
_RIDGE = 1e-6
_MAX_STEPS = 100


class Fusion(NamedTuple):
    """log10 LR = the sum, over the scores that a trial has, of weight * score + offset.

    A fusion that was fitted with `amounts` multiplies each offset by its score's `amount`.
    """

    weights: np.ndarray
    offsets: np.ndarray

    def shares(self, scores: Any, amount: Any = 1) -> np.ndarray:
        """Return what each of the scores (..., score) adds to the log10 LR; NaN if missing."""
        return np.asarray(scores) * self.weights + amount * self.offsets

    def log10_lr(self, scores: Any, amount: Any = 1) -> np.ndarray:
        """Fuse scores (..., score), or calibrate (...) if one plain score was fitted.

        A trial with no score at all gets NaN.
        """
        shares = self.shares(scores, amount)
        if not self.weights.ndim:
            return shares
        return np.where(np.isnan(shares).all(axis=-1), np.nan, np.nansum(shares, axis=-1))


def fit_fusion(
    same: Any,
    different: Any,
    *,
    increasing: bool = False,
    pull: float = 0.0,
    amounts: tuple[Any, Any] = (1, 1),
) -> Fusion:
    """Fit logistic regression with both classes weighted equally, which minimises Cllr.

    Half a trial of each class is counted as belonging to the other. That keeps the weights finite
    when the classes are separable and, unlike a penalty, does not depend on the scores' scale.

    Parameters
    ----------
    same, different
        Scores of same- and different-speaker trials: (trial,) to calibrate one score, or
        (trial, score) to fuse several. NaN marks a missing score, which then adds nothing.
    increasing
        Allow no negative weight: for scores, such as log LRs, that must not be turned round.
    pull
        For scores in one unit, such as log LRs: how strongly their weights, and their offsets,
        are drawn together. A strong pull calibrates their plain sum.
    amounts
        For each class, shaped like its scores: how much evidence, from 0 to 1, lies behind each.
        Offsets are scaled by it, so that little evidence gives an LR near 1.

    Examples
    --------
    >>> calibration = fit_fusion([2.0, 1.0, 0.5, -0.5], [-2.0, -1.0, -0.3, 0.7, -1.5, -3.0])
    >>> calibration.log10_lr([-2.0, 2.0]).round(1)
    array([-0.9,  1. ])
    """
    shape = np.shape(same)[1:]
    classes, sizes = zip(
        _scored_trials(same, amounts[0], "same"),
        _scored_trials(different, amounts[1], "different"),
        strict=True,
    )
    counts = [len(trials) for trials in classes]
    centre, spread = _location_and_scale(*classes)
    usable = spread > 0
    if pull and usable.any():
        centre[:], spread[:] = centre[usable].mean(), spread[usable].mean()
    spread = np.where(usable, spread, 1.0)
    amount = np.concatenate(sizes)
    standard = (np.concatenate(classes) - amount * centre) / spread
    design = np.hstack([np.nan_to_num(standard), amount * ~np.isnan(standard)])
    doubt = 0.5 / (np.array(counts) + 1)
    targets = np.repeat([1 - doubt[0], doubt[1]], counts)
    trial_weights = np.repeat(0.5 / np.array(counts), counts)
    while True:
        fitted = np.zeros((2, len(usable)))
        columns, penalty = design[:, np.tile(usable, 2)], _penalty(usable.sum(), pull)
        fitted[:, usable] = _logistic(columns, targets, trial_weights, penalty).reshape(2, -1)
        if not (increasing and fitted[0].min() < 0):
            break
        usable[fitted[0].argmin()] = False
    fitted /= np.log(10)
    weights = fitted[0] / spread
    return Fusion(weights.reshape(shape), (fitted[1] - weights * centre).reshape(shape))


def _scored_trials(scores: Any, amount: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    table = np.asarray(scores, dtype=np.float64)
    table = table[:, None] if table.ndim == 1 else table
    if np.isinf(table).any():
        raise PcdcubeError(f"A {name}-speaker score is infinite; calibration needs finite scores.")
    if not (scored := ~np.isnan(table).all(axis=1)).any():
        raise PcdcubeError(f"Calibration needs {name}-speaker trials, but none has a score.")
    return table[scored], np.broadcast_to(amount, np.shape(scores)).reshape(table.shape)[scored]


def _location_and_scale(same: np.ndarray, different: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardise with equal class weights. A score that is constant or in one class gets 0."""
    centre = (_column_means(same) + _column_means(different)) / 2
    variance = (_column_means((same - centre) ** 2) + _column_means((different - centre) ** 2)) / 2
    varies = np.sqrt(variance) > 1e-12 * abs(centre)
    return np.nan_to_num(centre), np.where(varies, np.sqrt(variance), 0.0)


def _column_means(table: np.ndarray) -> np.ndarray:
    counts = (~np.isnan(table)).sum(axis=0)
    return np.nansum(table, axis=0) / np.where(counts, counts, np.nan)


def _penalty(scores: int, pull: float) -> np.ndarray:
    deviations = np.eye(scores) - 1 / max(scores, 1)
    return np.kron(np.eye(2), pull * deviations + _RIDGE * np.eye(scores))


def _logistic(
    design: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Minimise the weighted cross-entropy by Newton's method, halving steps that overshoot."""

    def cost(beta: np.ndarray) -> float:
        logits = design @ beta
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-abs(logits)))
        return weights @ (softplus - targets * logits) + beta @ penalty @ beta / 2

    beta = np.zeros(design.shape[1])
    current = cost(beta)
    for _ in range(_MAX_STEPS):
        chance = expit(design @ beta)
        gradient = (weights * (chance - targets)) @ design + penalty @ beta
        hessian = (design.T * (weights * chance * (1 - chance))) @ design
        step = np.linalg.solve(hessian + penalty, gradient)
        if gradient @ step < 1e-13:
            return beta - step
        while (lowered := cost(beta - step)) > current:
            step /= 2
        beta, current = beta - step, lowered
    return beta
