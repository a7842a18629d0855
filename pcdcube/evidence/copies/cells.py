"""Exact copies in tables of cepstra: the same cells, or the same durations."""

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

_FIRST_COEFS = 6
# Cells this close in each coefficient are copies, perhaps rounded. With few, chance comes closer.
_ROUNDED = 1e-3
_EXACT = 1e-6
_DISTINCT_DURATIONS = 3


def cells_of(cube: xr.Dataset) -> np.ndarray:
    """Return the first coefficients of every filled cell, sorted by the first."""
    first = cube.lpcc.variable.isel(coef=slice(_FIRST_COEFS)).transpose(..., "coef").values
    cells = first[~np.isnan(first[..., 0])]
    return cells[np.argsort(cells[:, 0], kind="stable")]


def share_cells(few: np.ndarray, many: np.ndarray) -> bool:
    """Tell whether two results of `cells_of` have a cell in common."""
    tolerance = _ROUNDED if few.shape[1] == _FIRST_COEFS else _EXACT
    distances, _ = KDTree(few).query(many, p=np.inf, distance_upper_bound=tolerance)
    return bool(np.isfinite(distances).any())


def same_durations(first: xr.Dataset, second: xr.Dataset) -> bool:
    """A copy through another channel has new cepstra, but each vowel lasts exactly as long."""
    others = [dim for dim in first.n_tokens.dims if dim != "vowel"]
    counts, other_counts = (
        cube[["n_frames", "n_tokens"]].sum(others).to_dataarray().values for cube in (first, second)
    )
    frames, tokens = counts
    durations = frames[tokens > 0] / tokens[tokens > 0]
    return np.array_equal(counts, other_counts) and len(set(durations)) >= _DISTINCT_DURATIONS
