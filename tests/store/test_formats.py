"""Stores of every released format must open in every later release, and in plain xarray."""

import shutil
import zipfile
from pathlib import Path

import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.schema.kinds import KINDS
from pcdcube.schema.stamps import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")


def kinds_in(version):
    with zipfile.ZipFile(FORMATS / f"format-{version}.zip") as archive:
        return sorted({name.partition("/")[0] for name in archive.namelist()})


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for version in range(1, FORMAT_VERSION + 1):
        shutil.unpack_archive(FORMATS / f"format-{version}.zip", folder / str(version))
    return folder


@pytest.mark.parametrize(
    ("version", "kind"),
    [(version, kind) for version in range(1, FORMAT_VERSION + 1) for kind in kinds_in(version)],
)
def test_a_kept_store_opens_and_saves_again(unpacked, tmp_path, version, kind):
    path = unpacked / str(version) / kind
    assert pc.verify(path)["kind"] == pc.info(path)["kind"] == kind
    opened = pc.open_store(path).compute()
    pc.save(opened, tmp_path / "again.zarr")
    for store in (path, tmp_path / "again.zarr"):
        plain = xr.open_zarr(store, chunks=None)
        xr.testing.assert_equal(plain, opened)
        assert all({"long_name", "description"} <= set(plain[name].attrs) for name in plain)
    assert pc.export(path, tmp_path / "table.csv")["rows"] > 0


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_kept_system_gives_its_kept_case_again(unpacked, version):
    cube = pc.simulate_cube(16, vowels=["a", "i"], repeats=1, contexts=2, speaker_effect=0.6)
    person = cube.sel(speaker="s1")
    samples = person.sel(session="1", channel="mic"), person.sel(session="2", channel="phone")
    found = pc.compare(unpacked / str(version) / "system", *samples)
    kept = pc.open_store(unpacked / str(version) / "case")
    assert float(found.log10_lr_unbounded) == pytest.approx(float(kept.log10_lr_unbounded), 1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_the_specification_lists_each_kind_with_its_variables(kind):
    spec = (Path(__file__).parents[2] / "stores/SPEC.md").read_text("utf-8")
    (row,) = (line for line in spec.splitlines() if line.startswith(f"| `{kind}` |"))
    assert all(f"`{name}`" in row.split("|")[2] for name in KINDS[kind].required)
