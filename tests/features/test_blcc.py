import numpy as np
import pytest
from scipy.integrate import quad

import pcdcube as pc
from pcdcube.bands import band_matrices
from pcdcube.features.blcc import band_axes, blcc, blcc_matrices

K = np.arange(1, 15)


@pytest.mark.parametrize(("lo", "hi"), [(200, 400), (1900, 2400), (0, 1000), (300, 3400)])
def test_coefficients_are_the_cosine_series_of_the_band(lo, hi):
    cube = pc.simulate_cube(1, vowels=["i"], contexts=1).compute()
    c = cube.lpcc.values.reshape(-1, 14)[0]
    w1, w2 = np.pi * lo / 4000, np.pi * hi / 4000

    def term(n):
        def product(w):
            return c @ np.cos(K * w) * np.cos(n * np.pi * (w - w1) / (w2 - w1))

        return quad(product, w1, w2)[0] * (2 if n else 1) / (w2 - w1)

    found = blcc(cube, [(lo, hi)], terms=6).values.reshape(-1, 6)[0]
    np.testing.assert_allclose(found, [term(n) for n in range(6)], atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_series_adds_up_to_the_matrix_of_the_pcd(seed):
    lo, hi = np.sort(np.random.default_rng(seed).uniform(0, 4000, 2))
    a = blcc_matrices(lo, hi, 8000, K, 1000)
    w = band_matrices(lo, hi, 8000, K) / np.outer(K, K)
    np.testing.assert_allclose(np.outer(a[0], a[0]) + a.T @ a, w, atol=1e-5)


def test_full_band_gives_the_cepstrum_back_and_narrow_bands_fewer_terms(tmp_path):
    cube = pc.simulate_cube(3)
    result = blcc(cube, "full,1900-2400")
    assert result.chunks
    full = result.sel(band="full")
    np.testing.assert_allclose(full.isel(term=slice(1, None)), cube.lpcc, atol=1e-6)
    assert (result.sel(band="1900-2400").count("term") == 3).all()
    pc.save(result, tmp_path / "b.zarr")
    assert pc.open_store(tmp_path / "b.zarr").blcc.shape == result.shape


def test_bands_may_differ_by_vowel():
    cube = pc.simulate_cube(2)
    found = blcc(cube, "kinoshita2018").sel(vowel="i", band="subF2")
    alone = blcc(cube.sel(vowel=["i"]), "1900-2400")
    np.testing.assert_allclose(found.values.ravel(), alone.values.ravel(), atol=1e-6)


def test_axes_have_no_redundant_term():
    axes = band_axes(np.array([0, 1900]), np.array([4000, 2400]), 8000, K)
    assert axes.any(axis=-1).sum(axis=-1).tolist() == [14, 3]
