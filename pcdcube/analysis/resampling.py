"""The bootstrap over speakers, and confidence limits for F-ratios from it."""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr, stdtrit

from pcdcube.analysis.sides import ContextWeights, drop_selected, vowel_means
from pcdcube.analysis.variance import (
    Observations,
    band_variance,
    fratio,
    mean_squares,
    partial_scatter,
)
from pcdcube.bands import Bands, Basis, Scale
from pcdcube.errors import PcdcubeError
from pcdcube.labels import natural_order
from pcdcube.schema.cube import as_cube
from pcdcube.schema.stamps import stamp

#: A profile from fewer speakers than this gets no limits.
FEWEST_SPEAKERS = 8
#: The number of resamples behind an interval, unless another is asked for.
RESAMPLES = 1000
FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 10_000

_VALUES_PER_CHUNK = 2**20
_RESAMPLES_AT_ONCE = 100


def fratio_intervals(
    cube: xr.Dataset,
    bands: Bands = "full",
    *,
    resamples: int = RESAMPLES,
    confidence: float = 0.95,
    seed: int = 0,
    observations: Observations = "tokens",
    context_weights: ContextWeights = "equal",
    basis: Basis = "cosine",
    scale: Scale = "mean",
) -> xr.Dataset:
    """Compute, lazily, F-ratios with confidence limits from drawing speakers with replacement.

    Parameters
    ----------
    cube, bands, observations, context_weights, basis, scale
        As for `fratio`.
    resamples, seed
        How many sets of speakers are drawn, and which. Every band, vowel and channel shares them.

    Returns
    -------
    What `fratio` returns, and over (channel, vowel, band):

    - `f_ratio_low` and `f_ratio_high`, the percentile interval of each band by itself;
    - `f_ratio_floor` = F exp(-c s), a lower limit that holds for all of the result at once, so
      that a peak can be judged after it was picked. s is the standard deviation of log F over
      resamples, and c the `confidence` quantile of a resample's greatest deviation in units of s,
      widened from the normal distribution to Student's t.

    The limits are NaN for fewer than 8 speakers, or if a resample has no F-ratio.

    Examples
    --------
    >>> import pcdcube as pc
    >>> f = fratio_intervals(pc.simulate_cube(40), "1900-2400", observations="sessions")
    >>> bool(((1 < f.f_ratio_floor) & (f.f_ratio_floor < f.f_ratio)).all())
    True
    """
    if not (FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES and 0.5 <= confidence < 1):
        raise PcdcubeError(
            f"Got {resamples} resamples at a confidence of {confidence}; expected "
            f"{FEWEST_RESAMPLES} to {MOST_RESAMPLES:,} resamples, and a confidence from 0.5 to "
            "below 1."
        )
    whole = as_cube(cube)
    form: dict[str, Any] = {"basis": basis, "scale": scale}
    result = fratio(
        whole, bands, observations=observations, context_weights=context_weights, **form
    )
    tokens = vowel_means(whole, context_weights)
    scatter = _resampled_scatter(tokens, observations, resamples, seed)
    log_f = _log_f_ratios(scatter, result, whole, form).where(result.n_speakers >= FEWEST_SPEAKERS)
    # The floor is a simultaneous (max-t) limit on log F.
    spread = log_f.std("resample", skipna=False)
    deviations = (log_f - log_f.mean("resample", skipna=False)) / spread.where(spread > 0)
    greatest = abs(deviations).fillna(0).max(["channel", "vowel", "band"])
    critical = _widened(_quantile(greatest, confidence), result.n_speakers)
    result = result.assign(
        f_ratio_low=np.exp(_quantile(log_f, (1 - confidence) / 2)),
        f_ratio_high=np.exp(_quantile(log_f, (1 + confidence) / 2)),
        f_ratio_floor=result.f_ratio * np.exp(-critical * spread),
    )
    settings = {"resamples": resamples, "confidence": confidence, "resampling_seed": seed}
    return stamp(drop_selected(result, cube), "fratio", result.attrs, **settings)


def speaker_draws(speakers: np.ndarray, resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """Draw N of the N `speakers` with replacement, and return the counts (resample, speaker).

    The draws go by label, so they do not depend on the order of the speakers.
    """
    rank = pd.Index(natural_order(speakers)).get_indexer(speakers)
    rng, count = np.random.default_rng(seed), len(speakers)
    draws = np.empty((resamples, count), np.uint8)
    for row in draws:
        row[:] = np.bincount(rng.integers(count, size=count), minlength=count)[rank]
    return draws


def _resampled_scatter(
    tokens: xr.DataArray, observations: Observations, resamples: int, seed: int
) -> xr.DataArray:
    """Return the covariances between and within speakers of every resample."""
    draws = da.from_array(speaker_draws(tokens.speaker.values, resamples, seed), chunks=-1)
    width = tokens.sizes["coef"]
    scatter = da.blockwise(
        _resampled_block,
        "cvnpij",
        *(tokens.data.rechunk((-1, -1, -1, 1, 1, -1)), "sorcvk", draws, "ns"),
        observations=observations,
        new_axes={"p": 2, "i": width, "j": width},
        concatenate=True,
        meta=np.empty((0,) * 6),
    )
    coords = {dim: tokens[dim].variable for dim in ("channel", "vowel")}
    dims = (*coords, "resample", "part", "row", "column")
    return xr.DataArray(scatter, coords, dims).assign_coords(part=["between", "within"])


def _resampled_block(tokens: np.ndarray, draws: np.ndarray, observations: Observations) -> Any:
    """A resample's sums are those of its speakers, each counted as often as it was drawn."""
    # (1, session, repeat, speaker, coef): one speaker to a group, so each gets sums of their own.
    apart = np.moveaxis(tokens.squeeze(axis=(3, 4)), 0, 2)[None]
    (sums,) = partial_scatter(apart, observations)
    parts = np.array_split(draws, -(-len(draws) // _RESAMPLES_AT_ONCE))
    found = mean_squares(np.concatenate([np.tensordot(part, sums, 1) for part in parts]))
    return np.stack([found.between, found.within], axis=1)[None, None]


def _log_f_ratios(
    scatter: xr.DataArray, result: xr.Dataset, cube: xr.Dataset, form: dict[str, Any]
) -> xr.DataArray:
    edges = result.band_lo.coords.to_dataset()
    step = _VALUES_PER_CHUNK // scatter.sizes["resample"]
    rate, coefs = cube.attrs["sample_rate"], cube.coef.values
    pieces = [edges.isel(band=slice(at, at + step)) for at in range(0, edges.sizes["band"], step)]
    variances = xr.concat([band_variance(scatter, e, rate, coefs, **form) for e in pieces], "band")
    logs = xr.ufuncs.log(variances.where(variances > 0))
    return logs.sel(part="between", drop=True) - logs.sel(part="within", drop=True)


def _widened(critical: xr.DataArray, speakers: xr.DataArray) -> xr.DataArray:
    """Allow, as Student's t does, for a spread that is itself estimated from few speakers."""
    return -stdtrit(speakers - 1, ndtr(-critical))


def _quantile(values: xr.DataArray, level: float) -> xr.DataArray:
    return values.quantile(level, "resample", skipna=False).drop_vars("quantile")
