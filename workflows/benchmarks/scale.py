"""Jobs far larger than memory, on local clusters with small workers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import xarray as xr

import pcdcube as pc
from pcdcube.compute.schedulers import computing
from workflows.benchmarks.harness import Row, command_row, race
from workflows.benchmarks.sweeps import PAPER, SIDE_OPTIONS, SIDES, TINY, Shape

SMALL_WORKERS = ["--workers", "2", "--memory-limit", "1GB"]


def run(folder: Path, quick: bool) -> Iterator[Row | str]:
    small = TINY if quick else PAPER
    large = TINY._replace(speakers=150) if quick else Shape(10_000, 14, "sliding:300:100")
    stores = {shape: _cube(folder, shape.speakers) for shape in (small, large)}
    with computing(workers=2, memory_limit="1GB"):
        (small_time, _), (two, found) = race(
            *(partial(_sweep, stores[shape], shape) for shape in (small, large)), rounds=2
        )
    with computing(workers=1, memory_limit="1GB"):
        _sweep(stores[small], small)  # load the kernels
        ((one, expected),) = race(partial(_sweep, stores[large], large), rounds=1)
    xr.testing.assert_equal(found, expected)
    scaled = small_time * _trials(large) / _trials(small)
    job = f"`evaluate`, two 1 GB workers: {large}"
    yield Row(job, f"{small.speakers} speakers, scaled by trials", two, scaled, 1.5, within=True)
    yield Row("The same", "one worker", two, one, 1.7, 1.9)
    if not quick:
        yield from _memory(folder)


def _cube(folder: Path, speakers: int) -> Path:
    store = folder / f"{speakers}.zarr"
    pc.save(pc.simulate_cube(speakers, contexts=11), store)
    return store


def _sweep(store: Path, shape: Shape) -> xr.Dataset:
    return pc.evaluate(pc.open_cube(store), shape.bands, **SIDES).compute()


def _trials(shape: Shape) -> int:
    return shape.speakers**2 * pc.band_set(shape.bands, 8000).sizes["band"]


def _memory(folder: Path) -> Iterator[str]:
    sweep = ["evaluate", _cube(folder, 6000), folder / "e.zarr", "--bands", "sliding:300:100"]
    yield command_row(
        "`pcdcube evaluate`, 6,000 speakers, 38 bands, threads", [*sweep, *SIDE_OPTIONS]
    )
    cube, halves = pc.simulate_cube(204_000, contexts=11), [folder / "a.zarr", folder / "b.zarr"]
    pc.save(cube.isel(speaker=slice(102_000)), halves[0])
    pc.save(cube.isel(speaker=slice(102_000, None)), halves[1])
    merged = folder / "merged.zarr"
    yield command_row(
        "`pcdcube merge`, 5 GB, two 1 GB workers", ["merge", *halves, merged, *SMALL_WORKERS]
    )
    fratio = ["fratio", merged, folder / "f.zarr", "--bands", "sliding:300:10", *SMALL_WORKERS]
    yield command_row("`pcdcube fratio`, 5 GB, two 1 GB workers", fratio)
