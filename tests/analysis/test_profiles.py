import numpy as np
import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.bands import band_matrices


def test_variances_match_sums_over_speaker_and_vowel_means():
    cube = pc.simulate_cube(9, contexts=1, missing=0.6).compute()
    means = cube.lpcc.sel(channel="phone").astype(float).mean(["session", "repeat", "context"])
    filled = means.notnull().all("coef")
    assert not filled.all()
    q = band_matrices(1000, 1700, 8000, cube.coef.values)
    shuffled = cube.transpose("vowel", "coef", ...).chunk(speaker=4, vowel=2)
    found = pc.variance_profiles(shuffled.sel(channel="phone"), "1000-1700").squeeze()
    assert found.speaker_variance.chunks is not None
    for varied, fixed in (("speaker", "vowel"), ("vowel", "speaker")):
        deviations = (means - means.mean(varied)).fillna(0).values
        total = np.einsum("svk,kl,svl", deviations, q, deviations)
        expected = total / int(filled.sum() - means.sizes[fixed])
        assert float(found[f"{varied}_variance"]) == pytest.approx(expected, rel=1e-9)


def test_bands_that_differ_by_vowel_are_refused():
    with pytest.raises(pc.PcdcubeError, match="cannot differ by vowel"):
        pc.variance_profiles(pc.simulate_cube(4), "kinoshita2018")


def profile(shape):
    bands = pc.band_set("sliding:100:10", 8000)
    return xr.DataArray(shape(bands.band_centre.values), bands.coords, "band")


def test_regions_are_the_half_widths_of_peaks_highest_first():
    def triangles(x):
        peaks = [(1000, 4, 410), (3000, 9, 610), (3950, 2, 210)]
        return 1 + sum(h * np.clip(1 - abs(x - at) / w, 0, None) for at, h, w in peaks)

    found = pc.best_regions(profile(triangles).isel(band=slice(None, None, -1)))
    assert found.values.tolist() == [
        [1, 2700, 3300, "2950-3050", 10],
        [2, 800, 1200, "950-1050", 5],
        [3, 3850, 4000, "3900-4000", 3],
    ]


def test_a_ripple_within_a_region_is_no_region_and_gaps_give_none():
    hill = profile(lambda x: np.clip(9 - abs(x - 2000) / 100, 0, None) + (x == 2100) / 2)
    assert len(pc.best_regions(hill)) == 1
    assert pc.best_regions(hill * np.nan).empty
    with pytest.raises(pc.PcdcubeError, match="one width"):
        pc.best_regions(pc.fratio(pc.simulate_cube(4), "cumulative:300:100"))
