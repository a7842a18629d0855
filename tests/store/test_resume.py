"""An interrupted job takes up its own finished parts, and no others."""

import dask
import pytest
import xarray as xr

import pcdcube as pc

computed = []
budget = {}


def shifted(block, amount):
    if len(computed) == budget.get("blocks"):
        raise KeyboardInterrupt
    computed.append(amount)
    return block + amount


def job(cube, amount):
    lpcc = cube.lpcc.data.map_blocks(shifted, amount, meta=cube.lpcc.data)
    return cube.assign(lpcc=cube.lpcc.copy(data=lpcc))


@pytest.fixture
def interrupted(store, tmp_path):
    """The output path of a job that was stopped after two of its three blocks."""
    computed.clear()
    budget["blocks"] = 2
    with dask.config.set(scheduler="sync"), pytest.raises(KeyboardInterrupt):
        pc.save(job(pc.open_cube(store), 1), tmp_path / "out.zarr")
    budget.clear()
    computed.clear()
    assert not (tmp_path / "out.zarr").exists()
    return tmp_path / "out.zarr"


def test_only_the_rest_is_computed(cube, store, interrupted):
    pc.save(job(pc.open_cube(store), 1), interrupted)
    assert computed == [1]
    xr.testing.assert_equal(pc.open_cube(interrupted).lpcc, cube.lpcc + 1)
    assert sorted(store.parent.iterdir()) == [store, interrupted]


@pytest.mark.parametrize("size", [0, 9, 100])
def test_a_cut_part_is_computed_again(cube, store, interrupted, size):
    part = next(store.parent.glob(".out.zarr.partial/*/lpcc/c/*/0/0/0/0/0/0"))
    part.write_bytes(part.read_bytes()[:size])
    pc.save(job(pc.open_cube(store), 1), interrupted)
    assert computed == [1, 1]
    xr.testing.assert_equal(pc.open_cube(interrupted).lpcc, cube.lpcc + 1)


def test_other_settings_start_afresh(cube, store, interrupted):
    pc.save(job(pc.open_cube(store), 2), interrupted)
    assert computed == [2, 2, 2]
    assert sorted(store.parent.iterdir()) == [store, interrupted]


def test_another_input_at_the_same_path_starts_afresh(cube, store, interrupted):
    pc.save(cube.assign(lpcc=2 * cube.lpcc), store, overwrite=True)
    pc.save(job(pc.open_cube(store), 1), interrupted)
    xr.testing.assert_equal(pc.open_cube(interrupted).lpcc, 2 * cube.lpcc + 1)
