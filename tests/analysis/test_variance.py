import dask
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import pcdcube as pc
from tests.oracles import context_means, quadrature_pcd

BANDS = [(0, 300), (1900, 2400), (3980, 4000), (0, 4000)]


@pytest.fixture(scope="module")
def cube():
    return pc.simulate_cube(45, vowels="ai", contexts=2, missing=0.55, seed=3).compute()


def plain_variances(tokens, band):
    groups = [x[~np.isnan(x[:, 0])] for x in tokens.reshape(len(tokens), -1, tokens.shape[-1])]
    groups = [group for group in groups if len(group)]
    every = np.concatenate(groups)
    between = sum(len(g) * quadrature_pcd(g.mean(0) - every.mean(0), *band) for g in groups)
    within = sum(quadrature_pcd(g - g.mean(0), *band).sum() for g in groups)
    return between / (len(groups) - 1), within / (len(every) - len(groups))


@pytest.mark.parametrize("observations", ["tokens", "sessions"])
def test_matches_quadrature_with_unequal_counts(cube, observations):
    result = pc.fratio(cube, BANDS, observations=observations).sel(channel="phone", vowel="i")
    tokens = context_means(cube).sel(channel="phone", vowel="i")
    tokens = tokens.mean("repeat") if observations == "sessions" else tokens
    between, within = np.transpose([plain_variances(tokens.values, band) for band in BANDS])
    np.testing.assert_allclose(result.between, between, rtol=1e-8)
    np.testing.assert_allclose(result.within, within, rtol=1e-8)
    np.testing.assert_allclose(result.f_ratio, between / within, rtol=1e-8)
    assert result.n_observations == tokens.sel(coef=1).count()


def test_one_coefficient_gives_one_way_anova(cube):
    chosen = cube.sel(channel="mic", vowel="a", coef=3)
    tokens = context_means(chosen).values.reshape(45, -1)
    groups = [row[~np.isnan(row)] for row in tokens if not np.isnan(row).all()]
    found = pc.fratio(chosen, "500-900").f_ratio.values
    assert found == pytest.approx([stats.f_oneway(*groups).statistic])


def test_contexts_can_be_weighted_by_tokens(cube):
    counted = cube.assign(n_tokens=cube.n_tokens * xr.DataArray([1, 5], dims="context"))
    means = counted.lpcc.astype(float).weighted(counted.n_tokens).mean("context")
    between, within = plain_variances(means.sel(channel="mic", vowel="a").values, (0, 4000))
    found = pc.fratio(counted, context_weights="tokens").sel(channel="mic", vowel="a")
    assert found.f_ratio.values == pytest.approx([between / within])


def test_chunking_order_and_slicing_change_nothing(cube):
    expected = pc.fratio(cube, "kinoshita2018").compute()
    awkward = cube.transpose(*reversed(cube.lpcc.dims)).chunk(speaker=7, coef=5, vowel=1, repeat=1)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = pc.fratio(awkward, "kinoshita2018")
        one = pc.fratio(awkward.sel(vowel="i", channel="mic"), "kinoshita2018")
    xr.testing.assert_allclose(lazy.compute(), expected, rtol=1e-10)
    xr.testing.assert_allclose(one.compute(), expected.sel(vowel="i", channel="mic"), rtol=1e-10)


def test_too_few_tokens_give_nan_not_zero(cube):
    assert pc.fratio(cube.sel(session="1", repeat="1")).f_ratio.isnull().all()
    assert pc.fratio(cube.sel(speaker="s1")).f_ratio.isnull().all()


def test_a_planted_effect_is_found_in_its_band_only():
    cube = pc.simulate_cube(300, vowels="a", speaker_band=(2000, 3000), session_effect=0)
    f = pc.fratio(cube.sel(channel="mic", vowel="a"), "500-800,2350-2650").f_ratio.values
    assert f[0] == pytest.approx(1, abs=0.25)
    assert f[1] > 5
