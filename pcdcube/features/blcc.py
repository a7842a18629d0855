"""Band-limited cepstral coefficients (BLCC; Clermont 2022)."""

from typing import Any

import numpy as np
import xarray as xr

from pcdcube.bands import Bands, band_set
from pcdcube.errors import PcdcubeError
from pcdcube.schema.cube import as_cube
from pcdcube.schema.stamps import stamp_array

MAX_TERMS = 1000


def blcc(cube: xr.Dataset, bands: Bands, *, terms: int | None = None) -> xr.DataArray:
    """Describe each band of every cell's spectrum by a cosine series of its own.

    Over the band w1..w2, sum_k c_k cos(kw) = b_0 + sum_l b_l cos(l pi (w - w1) / (w2 - w1)).
    At full band b_0 = 0 and b_l = c_l.

    Parameters
    ----------
    terms
        How many coefficients to give, from b_0. By default a band gets as many as the cepstrum
        resolves in it, 1 + order * width / Nyquist rounded up, and NaN for any further ones.

    Returns
    -------
    Lazy `blcc` over (speaker, session, repeat, channel, vowel, context, band, term).

    Examples
    --------
    >>> import pcdcube as pc
    >>> pc.blcc(pc.simulate_cube(4), "1900-2400").term.values
    array([0, 1, 2])
    """
    if terms is not None and not 1 <= terms <= MAX_TERMS:
        raise PcdcubeError(f"terms is {terms}; give a number from 1 to {MAX_TERMS}.")
    cube = as_cube(cube)
    rate, coefs = cube.attrs["sample_rate"], cube.coef.values
    chosen = band_set(bands, rate, cube.vowel.values.tolist())
    lo, hi = chosen.band_lo.values, chosen.band_hi.values
    counts = resolved_terms(lo, hi, rate, coefs) if terms is None else np.full(lo.shape, terms)
    term = np.arange(counts.max())
    matrices = blcc_matrices(lo, hi, rate, coefs, len(term))
    matrices[term >= counts[..., None]] = np.nan
    transform = xr.DataArray(
        matrices.astype(np.float32),
        {**chosen.coords, "term": term},
        (*chosen.band_lo.dims, "term", "coef"),
    )
    result = xr.dot(cube.lpcc, transform, dim="coef").transpose(*cube.lpcc.dims[:-1], ...)
    return stamp_array(result.rename("blcc"), "blcc", cube.attrs)


def blcc_matrices(lo: Any, hi: Any, sample_rate: float, coefs: Any, terms: int) -> np.ndarray:
    """Return A (..., term, coef), with b = A c, for bands from `lo` to `hi` Hz."""
    k, term = np.asarray(coefs), np.arange(terms)[:, None]
    centre = (np.add(lo, hi) * np.pi / sample_rate)[..., None, None]
    width = (np.subtract(hi, lo) * 2 / sample_rate)[..., None, None]
    # A product of cosines is two cosines, whose means over the band are these.
    upper, lower = (
        np.cos(k * centre + turn * np.pi / 2) * np.sinc((k * width + turn) / 2)
        for turn in (term, -term)
    )
    return (upper + lower) / np.where(term, 1, 2)


def resolved_terms(lo: Any, hi: Any, sample_rate: float, coefs: Any) -> np.ndarray:
    """Count the terms that a band supports. Further ones would let in the rest of the spectrum."""
    width = np.subtract(hi, lo) * 2 / sample_rate
    return 1 + np.ceil(np.max(coefs) * width - 1e-9).astype(int)


def band_axes(lo: Any, hi: Any, sample_rate: float, coefs: Any) -> np.ndarray:
    """Return orthonormal axes (..., axis, coef) that span each band's BLCCs, padded with zeros.

    Feature models do not depend on the basis, and this one has no redundant term.
    """
    counts = resolved_terms(lo, hi, sample_rate, coefs)
    matrices = blcc_matrices(lo, hi, sample_rate, coefs, counts.max())
    matrices[np.arange(counts.max()) >= counts[..., None]] = 0
    _, lengths, axes = np.linalg.svd(matrices, full_matrices=False)
    return axes * (lengths > 1e-6 * lengths[..., :1])[..., None]


def whitening(covariance: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Mix the `axes` of `band_axes` so that they turn `covariance` into the identity."""
    within_band = axes @ covariance @ axes.mT
    unused = np.diagonal(within_band, axis1=-2, axis2=-1) <= 0
    within_band += unused[..., None] * np.eye(axes.shape[-2])
    return np.linalg.inv(np.linalg.cholesky(within_band)) @ axes
