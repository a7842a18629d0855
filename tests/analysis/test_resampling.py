import numpy as np
import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.analysis.resampling import speaker_draws
from pcdcube.bands import band_matrices


def plain_f_ratio(speakers, q):
    speakers = [tokens for tokens in speakers if len(tokens)]
    every = np.concatenate(speakers)
    means = np.concatenate([np.tile(tokens.mean(0), (len(tokens), 1)) for tokens in speakers])
    between, within = (
        np.einsum("tk,kl,tl", d, q, d) for d in (means - every.mean(0), every - means)
    )
    return between / (len(speakers) - 1) / (within / (len(every) - len(speakers)))


@pytest.mark.parametrize("observations", ["tokens", "sessions"])
def test_intervals_are_percentiles_over_redrawn_speakers(observations):
    cube = pc.simulate_cube(15, contexts=1, missing=0.2).compute()
    found = pc.fratio_intervals(
        cube, "kinoshita2018", resamples=100, confidence=0.8, seed=3, observations=observations
    ).sel(vowel="i", channel="phone", band="subF2")
    cells = cube.lpcc.sel(vowel="i", channel="phone").astype(float)
    cells = cells.mean("repeat") if observations == "sessions" else cells
    speakers = [x[~np.isnan(x[:, 0])] for x in cells.values.reshape(15, -1, 14)]
    q = band_matrices(1900, 2400, 8000, cube.coef.values)
    redrawn = [
        plain_f_ratio([speakers[s] for s in np.repeat(range(15), counts)], q)
        for counts in speaker_draws(cube.speaker.values, 100, 3)
    ]
    limits = [float(found.f_ratio_low), float(found.f_ratio_high)]
    assert limits == pytest.approx(np.quantile(redrawn, [0.1, 0.9]), rel=1e-4)


def test_limits_are_lazy_and_ignore_order_and_chunks():
    cube = pc.simulate_cube(12, vowels=["a", "i"])
    found = pc.fratio_intervals(cube, "sliding:300:500", resamples=100)
    assert found.f_ratio_floor.chunks
    turned = cube.isel(speaker=slice(None, None, -1)).transpose("coef", ...).chunk(speaker=5)
    xr.testing.assert_allclose(pc.fratio_intervals(turned, found, resamples=100), found)


def test_the_floor_seldom_passes_1_without_a_speaker_effect():
    def passes(seed):
        cube = pc.simulate_cube(30, channels=["mic"], contexts=1, speaker_effect=0, seed=seed)
        f = pc.fratio_intervals(cube, "sliding:300:200", resamples=200, observations="sessions")
        return (f[["f_ratio_floor", "f_ratio_low"]].max() > 1).compute().to_dataarray().values

    floor, each_band = np.sum([passes(seed) for seed in range(20)], axis=0)
    assert floor <= 3
    assert each_band >= 12


def test_too_few_speakers_get_no_limits_and_bad_options_are_refused():
    f = pc.fratio_intervals(pc.simulate_cube(7, vowels=["a"]), resamples=100).compute()
    assert f.f_ratio.notnull().all()
    assert not any(f[f"f_ratio_{limit}"].count() for limit in ("low", "high", "floor"))
    with pytest.raises(pc.PcdcubeError, match="confidence of 95"):
        pc.fratio_intervals(pc.simulate_cube(8), confidence=95)
