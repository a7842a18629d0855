"""Exact copies in tables of cepstra: the same cells, or the same durations."""

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from pcdcube.evidence.copies.takes import Takes, is_measured

_FIRST_COEFS = 6
# Cells this close in each coefficient are copies, perhaps rounded. With few, chance comes closer.
_ROUNDED = 1e-3
_EXACT = 1e-6
_DISTINCT_DURATIONS = 3


def cells_of(cube: xr.Dataset) -> np.ndarray:
    """Return the first coefficients of every filled cell, sorted by the first."""
    first = cube.lpcc.variable.isel(coef=slice(_FIRST_COEFS)).transpose(..., "coef").values
    cells = first[is_measured(first)]
    return cells[np.argsort(cells[:, 0], kind="stable")]


def share_cells(few: np.ndarray, many: np.ndarray) -> bool:
    """Tell whether two results of `cells_of`, the smaller first, have a cell in common."""
    tolerance = _ROUNDED if few.shape[1] == _FIRST_COEFS else _EXACT
    starts, stops = np.searchsorted(many[:, 0], [few[:, 0] - tolerance, few[:, 0] + tolerance])
    return any(
        (abs(many[start : stop + 1] - cell) <= tolerance).all(axis=1).any()
        for cell, start, stop in zip(few, starts, stops, strict=True)
    )


def sessions_sharing_cells(cube: xr.Dataset) -> np.ndarray:
    """Return the pairs of sessions with a cell in common, numbered over (speaker, session)."""
    takes = Takes.of(cube).flat()
    filled = takes.tokens > 0
    # Among so many, fewer coefficients would agree by chance.
    if cube.sizes["coef"] < _FIRST_COEFS or not filled.any():
        return np.empty((0, 2), int)
    sessions = np.nonzero(filled)[0] // (cube.sizes["repeat"] * cube.sizes["channel"])
    tree = KDTree(takes.cepstra[..., :_FIRST_COEFS][filled], balanced_tree=False)
    pairs = sessions[tree.query_pairs(_ROUNDED, p=np.inf, output_type="ndarray")]
    return pairs[pairs[:, 0] != pairs[:, 1]]


def same_durations(first: xr.Dataset, second: xr.Dataset) -> bool:
    """A copy through another channel has new cepstra, but each vowel lasts exactly as long."""
    counts, other_counts = _vowel_counts(first), _vowel_counts(second)
    frames, tokens = counts
    durations = frames[tokens > 0] / tokens[tokens > 0]
    return np.array_equal(counts, other_counts) and len(set(durations)) >= _DISTINCT_DURATIONS


def _vowel_counts(cube: xr.Dataset) -> np.ndarray:
    """Return the frames, then the tokens, of each vowel."""
    others = [dim for dim in cube.n_tokens.dims if dim != "vowel"]
    return np.array([cube.variables[name].sum(others).values for name in ("n_frames", "n_tokens")])
