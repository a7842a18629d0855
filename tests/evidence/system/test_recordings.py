import numpy as np
import pytest
import xarray as xr

from pcdcube.analysis.sides import select_sides
from pcdcube.evidence.system.recordings import pause_cllr, quality_ranges
from pcdcube.schema.dimensions import SAMPLE_DIMS
from pcdcube.schema.samples import with_sample_coords
from tests.evidence.system.kit import SIDES, folds_of, small_cube

SHAPE, K = (30, 2, 2, 2, 8), np.arange(1, 9)


@pytest.fixture(scope="module")
def cube():
    return small_cube(30)


def cllr_of_pauses(cube, pauses):
    if pauses is not None:
        coord = xr.Variable((*SAMPLE_DIMS, "pause_coef"), pauses / K)
        cube = with_sample_coords(cube, {"pause_lpcc": coord})
    return pause_cllr(cube, select_sides(cube, *SIDES), folds_of(cube).values, np.zeros(30, int))


def pauses_on_lines(lines_per_speaker):
    rng = np.random.default_rng(0)
    return rng.normal(0, 0.5, (30, lines_per_speaker, 1, 1, 8)) + rng.normal(0, 0.15, SHAPE)


def test_pauses_tell_the_speakers_only_if_each_keeps_a_line(cube):
    assert cllr_of_pauses(cube, pauses_on_lines(1)) < 0.3
    assert 0.9 < cllr_of_pauses(cube, pauses_on_lines(2)) < 1.1


def test_pauses_that_are_all_alike_tell_nothing(cube):
    assert not cllr_of_pauses(cube, np.full(SHAPE, 0.25)) < 0.99


def test_there_is_no_figure_without_enough_pauses(cube):
    few = pauses_on_lines(1)
    few[9:] = np.nan
    digital_silence = np.zeros(SHAPE)
    for pauses in (None, few, digital_silence):
        assert np.isnan(cllr_of_pauses(cube, pauses))


def test_each_side_has_the_range_of_its_own_samples(cube):
    snr = np.random.default_rng(0).normal([40, 20], 3, SHAPE[:-1])
    snr[0] = np.nan
    cube = with_sample_coords(cube, {"snr": xr.Variable(SAMPLE_DIMS, snr)})
    found = quality_ranges(select_sides(cube, *SIDES))
    expected = [np.nanquantile(snr[:, side, :, side], [0.05, 0.95]) for side in (0, 1)]
    np.testing.assert_allclose(found.sel(quality_measure="snr").to_dataarray().T, expected)
    assert found.quality_low.sel(quality_measure="clipping").isnull().all()
