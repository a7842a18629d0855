import numpy as np
import pytest
import xarray as xr

from pcdcube.analysis.resampling import speaker_draws
from pcdcube.evidence.system.performance import bounds_and_curves, reported_figures
from pcdcube.schema.dimensions import TRIAL_DIMS

SPEAKERS = [f"s{n}" for n in range(12)]


@pytest.fixture(scope="module")
def log10_lr():
    rng = np.random.default_rng(0)
    values = rng.normal(-1, 1, (12, 2, 12, 2)) + 2 * np.eye(12)[:, None, :, None]
    values[rng.random(values.shape) < 0.1] = np.nan
    coords = list(zip(TRIAL_DIMS, [SPEAKERS, ["1", "2"]] * 2, strict=True))
    return xr.DataArray(values.astype(np.float32), coords, name="log10_lr")


def test_the_interval_is_of_cllr_over_redrawn_speakers(log10_lr):
    lr = 10 ** log10_lr.values.astype(float).swapaxes(1, 2)

    def cllr(counts):
        drawn = np.repeat(range(12), counts)
        same, different = lr[drawn, drawn], lr[drawn][:, drawn][drawn[:, None] != drawn]
        return (np.nanmean(np.log2(1 + 1 / same)) + np.nanmean(np.log2(1 + different))) / 2

    expected = np.quantile([cllr(counts) for counts in speaker_draws(SPEAKERS)], [0.025, 0.975])
    found = reported_figures(log10_lr)
    np.testing.assert_allclose([found.cllr_low, found.cllr_high], expected, rtol=1e-5)


def test_order_of_speakers_and_chunks_change_nothing(log10_lr):
    back = slice(None, None, -1)
    turned = log10_lr.isel(known_speaker=back, questioned_speaker=back)
    turned = turned.chunk(known_speaker=5, known_repeat=1, questioned_speaker=7)
    xr.testing.assert_allclose(
        reported_figures(turned).isel(speaker=back), reported_figures(log10_lr)
    )
    xr.testing.assert_allclose(bounds_and_curves(turned, 12), bounds_and_curves(log10_lr, 12))
