"""Means that skip missing cells."""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel


def average_cells(cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Average (..., cell, feature) over its filled cells, in float64; NaN where none is filled."""
    *outer, count, width = cells.shape
    dtype = np.float32 if cells.dtype == np.float32 else np.float64
    flat = contiguous(cells, dtype).reshape(-1, count, width)
    shares = (
        np.empty((0, 0)) if weights is None else contiguous(weights, np.float64).reshape(-1, count)
    )
    return _average_cells(flat, shares).reshape(*outer, width)


@kernel
def _average_cells(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows, count, width = cells.shape
    means = np.zeros((rows, width))
    for row in range(rows):
        total = 0.0
        for cell in range(count):
            weight = weights[row, cell] if weights.size else 1.0
            if weight > 0 and not np.isnan(cells[row, cell, 0]):
                total += weight
                for k in range(width):
                    means[row, k] += weight * cells[row, cell, k]
        scale = 1 / total if total > 0 else np.nan
        for k in range(width):
            means[row, k] *= scale
    return means
