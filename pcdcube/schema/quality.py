"""What a cube knows of the quality of each sample's audio."""

import numpy as np
import xarray as xr

from pcdcube.schema.samples import sample_coord

#: The measures that are one number for each sample.
MEASURES = ("net_speech", "snr", "band_low", "band_high", "clipping")
#: The mean cepstrum of a sample's pauses.
PAUSE_LPCC = "pause_lpcc"


def sample_quality(cube: xr.Dataset) -> dict[str, float]:
    """Pool the `MEASURES` of a slice with one speaker and channel; NaN where they are unknown.

    Only samples that still have tokens count. Their net speech is added up, and is unknown if
    that of any is. The others are means weighted by net speech, of the samples that have them.
    For the SNR that is the mean ratio of noise to speech, so a noisy part is not averaged away.

    >>> import pcdcube as pc
    >>> sample_quality(pc.simulate_cube(2).isel(speaker=0, channel=0))["snr"]
    nan
    """
    measured = _of_filled_samples(cube)
    seconds = measured["net_speech"]
    noise = _weighted_mean(10 ** (-measured["snr"] / 10), seconds)
    return {
        "net_speech": float(seconds.sum()) if len(seconds) else np.nan,
        "snr": float(-10 * np.log10(noise)),
        "band_low": _weighted_mean(measured["band_low"], seconds),
        "band_high": _weighted_mean(measured["band_high"], seconds),
        "clipping": _weighted_mean(measured["clipping"], seconds),
    }


def quality_summary(cube: xr.Dataset) -> list[dict[str, str | float]]:
    """Give a row for each measure that any sample has, with its median and range over samples."""
    rows: list[dict[str, str | float]] = []
    for name in MEASURES:
        values = np.ravel(cube.coords.get(name, np.nan))
        if len(known := values[np.isfinite(values)]):
            least, median, most = np.quantile(known, [0, 0.5, 1]).astype(float).round(4).tolist()
            rows.append({"measure": name, "median": median, "least": least, "most": most})
    return rows


def _of_filled_samples(cube: xr.Dataset) -> dict[str, np.ndarray]:
    within = [dim for dim in ("vowel", "context") if dim in cube.n_tokens.dims]
    is_filled = (cube.n_tokens.variable > 0).any(within).compute()
    measured = {}
    for name in MEASURES:
        coord = sample_coord(cube, name)
        values = xr.Variable((), np.nan) if coord is None else coord.variable
        measured[name] = values.set_dims(is_filled.sizes).values[is_filled.values].astype(float)
    return measured


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    known = np.isfinite(values) & (weights > 0)
    return float(np.average(values[known], weights=weights[known])) if known.any() else np.nan
