import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcdcube as pc
from pcdcube.bands import band_matrices
from tests.oracles import quadrature_pcd

K = np.arange(1, 15)


def formant_cepstrum(f2):
    decays = np.exp(-np.pi * np.outer(K, [60, 90, 150, 200]) / 8000)
    return 2 / K * (decays * np.cos(2 * np.pi * np.outer(K, [300, f2, 2850, 3500]) / 8000)).sum(1)


@pytest.mark.parametrize(
    ("band", "expected"),
    [
        ((200, 400), (0.62834, 0.37343, 0.03142)),
        ((1900, 2400), (32.91847, 30.13629, 4.11481)),
        ((2600, 3100), (1.73382, 1.45875, 0.21673)),
        ((0, 4000), (5.99818, 5.99818, 5.99818)),
    ],
)
def test_moving_f2_gives_the_check_values(band, expected):
    d = formant_cepstrum(2100) - formant_cepstrum(2200)
    forms = [{}, {"basis": "sine"}, {"scale": "area"}]
    found = [d @ band_matrices(*band, 8000, K, **form) @ d for form in forms]
    assert found == pytest.approx(expected, abs=6e-6)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(0, 3990), st.floats(0.001, 1), st.integers(0, 999))
def test_any_band_matches_quadrature_and_areas_add(lo, share, seed):
    hi = lo + share * (4000 - lo)
    d = np.random.default_rng(seed).normal(size=14) / K
    for basis, wave in (("cosine", np.cos), ("sine", np.sin)):
        found = d @ band_matrices(lo, hi, 8000, K, basis=basis) @ d
        assert found == pytest.approx(quadrature_pcd(d, lo, hi, wave=wave), rel=1e-8, abs=1e-10)
    areas = band_matrices([0, lo, hi], [lo, hi, 4000], 8000, K, scale="area")
    np.testing.assert_allclose(areas.sum(0), np.diag(K**2), atol=1e-9)


@pytest.mark.parametrize(
    ("bands", "rate", "count", "last"),
    [
        ("sliding:300:10", 10_000, 471, "4700-5000"),
        ("sliding:300:10", 8000, 371, "3700-4000"),
        ("cumulative:300:100", 10_000, 48, "0-5000"),
        ("sliding:3999.7:0.1", 8000, 4, "0.3-4000"),
        ("grid:1000", 8000, 10, "3000-4000"),
        (" FULL, 100 - 200,100-200, telephone", 8000, 3, "telephone"),
        ([(0, 100), "full"], 8000, 2, "full"),
    ],
)
def test_band_sets(bands, rate, count, last):
    labels = pc.band_set(bands, rate).band.values
    assert (len(labels), labels[-1]) == (count, last)


def test_preset_takes_either_spelling_and_a_result_serves_as_a_band_set():
    edges = pc.band_set("kinoshita2018", 8000, ["ɯ", "u", "i"])
    assert edges.band_lo.values.tolist() == [[200, 1300, 2200]] * 2 + [[200, 1900, 2600]]
    assert pc.band_set(edges, 8000, ["i"]).equals(edges.sel(vowel=["i"]))


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ("3000-4500", "3000-4500.*0-4000 Hz"),
        ("900-300", "900-300.*lower to a higher"),
        ("300-300", "300-300"),
        ("1.9-2.4", "not kHz"),
        ("sliding:5000:10", "within 0-4000"),
        ("sliding:300:0", "step above 0"),
        ("sliding:300:0.000001", "the limit is"),
        ("grid:1", "the limit is"),
        ("wide", "Cannot read the band 'wide'"),
        ("", "empty"),
        ("kinoshita2018", "no bands for IY"),
    ],
)
def test_bad_band_sets_name_the_cause(bands, message):
    with pytest.raises(pc.PcdcubeError, match=message):
        pc.band_set(bands, 8000, ["IY"])


def test_band_tables(tmp_path):
    path = tmp_path / "bands.csv"
    path.write_text("Bands\nVowel;Band;Lo;Hi\na;F1;600,5;800\n\ni;F1;200;400\n")
    assert pc.band_set(str(path), 8000, ["i", "a"]).band_lo.values.tolist() == [[200], [600.5]]
    path.write_text("lo,hi\n100,200\n")
    assert pc.band_set(path, 8000).band.values.tolist() == ["100-200"]
    path.write_text("vowel,band,lo,hi\na,F1,1,2\na,F1,1,3\n,F2,x,4\n")
    with pytest.raises(pc.PcdcubeError, match=r"(?s)row 3: the band F1.*row 4"):
        pc.band_set(path, 8000, ["a"])
