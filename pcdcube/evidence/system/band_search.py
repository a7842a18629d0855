"""Choosing the bands to fuse, from the scores of training trials."""

import numpy as np


def best_bands(
    same: np.ndarray, different: np.ndarray, shape: tuple[int, ...], count: int
) -> np.ndarray:
    """Mark `count` bands for each vowel, among the flat (vowel, band) columns."""
    chosen = np.zeros(shape, bool)
    for vowel in range(shape[0]):
        own, others = (scores.reshape(-1, *shape)[:, vowel] for scores in (same, different))
        scored = np.flatnonzero(~np.isnan(own).all(axis=0))
        own, others = (c[:, scored][~np.isnan(c[:, scored]).any(axis=1)] for c in (own, others))
        if len(scored) and min(len(own), len(others)) > 1:
            chosen[vowel, scored[_forward_selection(own, others, count)]] = True
    return chosen.ravel()


def _forward_selection(same: np.ndarray, different: np.ndarray, count: int) -> list[int]:
    """Add, one by one, the score that most widens the Mahalanobis gap between the classes."""
    gap = same.mean(axis=0, dtype=float) - different.mean(axis=0, dtype=float)
    residuals = np.vstack([(c - c.mean(axis=0)) / len(c) ** 0.5 for c in (same, different)])
    least = 1e-4 * (residuals**2).sum(axis=0)
    chosen: list[int] = []
    for _ in range(count):
        variances = (residuals**2).sum(axis=0)
        gains = np.where(variances > least, gap / np.sqrt(np.maximum(variances, 1e-30)), 0)
        if gains[best := int(gains.argmax())] <= 0:
            break
        chosen.append(best)
        slopes = residuals[:, best] @ residuals / variances[best]
        gap, residuals = gap - slopes * gap[best], residuals - np.outer(residuals[:, best], slopes)
    return chosen
