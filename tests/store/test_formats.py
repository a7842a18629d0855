"""Stores of every released format must open in every later release, and in plain xarray."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

import pcdcube as pc
from pcdcube.schema.kinds import KINDS
from pcdcube.schema.stamps import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")


def stores_in(archive):
    """Name each store as ARCHIVE/FOLDER. The folder's name starts with the store's kind."""
    with zipfile.ZipFile(archive) as opened:
        return {f"{archive.stem}/{name.partition('/')[0]}" for name in opened.namelist()}


KEPT = sorted(store for archive in FORMATS.glob("*.zip") for store in stores_in(archive))


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for archive in FORMATS.glob("*.zip"):
        shutil.unpack_archive(archive, folder / archive.stem)
    return folder


def assert_holds_all_of(opened, path):
    """Compare with what plain xarray and zarr read. Opening may add coordinates and attributes."""
    plain = xr.open_zarr(path, chunks=None)
    assert set(opened.data_vars) == set(plain.data_vars)
    assert set(opened.coords) >= set(plain.coords)
    for name, variable in plain.variables.items():
        xr.testing.assert_equal(opened.variables[name], variable)
        assert opened[name].attrs.items() >= variable.attrs.items()
    assert all({"long_name", "description"} <= set(plain[name].attrs) for name in plain)
    tables = zarr.open_group(path, mode="r")["_tables"]
    for name, columns in tables.attrs["tables"].items():
        table = pc.side_table(opened, name)
        assert list(table) == columns
        for column in columns:
            np.testing.assert_equal(table[column].tolist(), tables[name][column][:].tolist())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_has_kept_stores(version):
    assert {f"format-{version}/cube", f"format-{version}-casework/system-mvkd"} <= set(KEPT)


@pytest.mark.parametrize("store", KEPT)
def test_a_kept_store_opens_whole_and_saves_again(kept, tmp_path, store):
    path = kept / store
    assert pc.verify(path)["kind"] == pc.info(path)["kind"] == path.name.partition("-")[0]
    opened = pc.open_store(path).compute()
    assert_holds_all_of(opened, path)
    attrs = xr.open_zarr(path, chunks=None).attrs
    del attrs["checksum"]  # it is of the root's file, and says nothing of the result
    assert opened.attrs.items() >= attrs.items()
    pc.save(opened, tmp_path / "again.zarr")
    assert_holds_all_of(opened, tmp_path / "again.zarr")
    assert pc.export(path, tmp_path / "table.csv")["rows"] > 0


@pytest.mark.parametrize("archive", sorted({store.partition("/")[0] for store in KEPT}))
def test_kept_stores_make_a_report(kept, tmp_path, monkeypatch, archive):
    # Every figure is drawn, but turning them into SVG would take most of the time.
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    paths = sorted((kept / archive).iterdir())
    page = pc.write_report(paths, tmp_path / "report.html").read_text("utf-8")
    for path in paths:
        result = xr.open_zarr(path, chunks=None)
        assert result.attrs["content_id"] in page
        if result.attrs["kind"] in ("system", "case"):
            assert f"the system has a Cllr of {float(result.cllr):#.3g}" in page


def test_the_kept_cube_from_audio_gives_a_system_and_case_like_the_kept_ones(kept):
    cube = pc.open_cube(kept / "format-1-casework/cube")
    assert len(pc.side_table(cube, "sources")) == 60
    assert len(pc.side_table(cube, "exclusions")) == 28
    sides = "session=1,channel=mic", "session=2,channel=gsm"
    found = pc.validate(cube, *sides, model="mvkd", leave_out=["s1"])
    released = pc.open_store(kept / "format-1-casework/system-mvkd")
    # The scores are the same, but each fold calibrates them anew, and on other trials.
    trials = [system.log10_lr_unbounded.values.ravel() for system in (found, released)]
    assert np.corrcoef(trials)[0, 1] > 0.85
    assert float(found.cllr_min) == pytest.approx(float(released.cllr_min), abs=0.1)
    person = cube.sel(speaker="s1")
    samples = person.sel(session="1", channel="mic"), person.sel(session="2", channel="gsm")
    case = pc.open_store(kept / "format-1-casework/case-mvkd")
    again = pc.compare(found, *samples)
    assert float(again.log10_lr_unbounded) == pytest.approx(float(case.log10_lr_unbounded), abs=0.5)


@pytest.mark.parametrize("model", ["default", "mvkd"])
def test_a_system_of_the_first_release_weighs_no_case_until_it_is_validated_again(kept, model):
    person = pc.open_cube(kept / "format-1-casework/cube").sel(speaker="s1")
    samples = person.sel(session="1", channel="mic"), person.sel(session="2", channel="gsm")
    with pytest.raises(pc.PcdcubeError, match="validate again"):
        pc.compare(kept / f"format-1-casework/system-{model}", *samples)


@pytest.mark.parametrize("kind", KINDS)
def test_the_specification_lists_each_kind_with_its_variables(kind):
    spec = (Path(__file__).parents[2] / "stores/SPEC.md").read_text("utf-8")
    (row,) = (line for line in spec.splitlines() if line.startswith(f"| `{kind}` |"))
    assert all(f"`{name}`" in row.split("|")[2] for name in KINDS[kind].required)
