import numpy as np
import pytest
import xarray as xr

from pcdcube.report.best_bands import best_bands

VALUES = xr.DataArray(
    [[2.0, np.nan, 5.0], [np.nan, np.nan, np.nan], [4.0, 1.0, 4.0]],
    {"vowel": ["u", "a", "i"], "band": ["low", "mid", "high"]},
).to_dataset(name="value")


@pytest.mark.parametrize(
    ("highest", "expected"),
    [(True, [["u", "high", 5], ["i", "low", 4]]), (False, [["u", "low", 2], ["i", "mid", 1]])],
)
def test_each_vowel_gets_its_first_best_band_and_nan_never_wins(highest, expected):
    table = best_bands(VALUES, "value", ["value"], highest=highest)
    assert table.vowel.tolist() == ["u", "a", "i"]
    assert table.dropna().to_numpy().tolist() == expected


def test_a_single_value_is_its_own_best():
    point = VALUES.sel(vowel="i", band="mid")
    assert best_bands(point, "value", ["value"], highest=True).value.tolist() == [1]
