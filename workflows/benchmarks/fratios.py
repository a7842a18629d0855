"""F-ratios in 471 bands, against merely reading the cube and summing it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

import pcdcube as pc
from workflows.benchmarks.harness import Row, race

#: Speakers and contexts. One context is the hard case: every cell enters the scatter matrices.
SHAPES = [(82_000, 11), (900_000, 1)]


def run(folder: Path, quick: bool) -> Iterator[Row]:
    for speakers, contexts in [(100, 2)] if quick else SHAPES:
        yield _compare(folder / "cube.zarr", speakers, contexts)
        shutil.rmtree(folder / "cube.zarr")


def _compare(store: Path, speakers: int, contexts: int) -> Row:
    cube = pc.simulate_cube(speakers, contexts=contexts, sample_rate=10_000)
    pc.save(cube, store)
    (seconds, found), (peer_seconds, _) = race(
        lambda: pc.fratio(pc.open_cube(store), "sliding:300:10,full").compute(),
        lambda: xr.open_zarr(store).lpcc.sum(skipna=False).compute(),
    )
    at = {"channel": "mic", "vowel": "a"}
    tokens = cube.lpcc.sel(at).astype(float).mean("context").compute() * cube.coef
    within = tokens.var(["session", "repeat"], ddof=1).mean("speaker").sum()
    between = 4 * tokens.mean(["session", "repeat"]).var("speaker", ddof=1).sum()
    np.testing.assert_allclose(found.f_ratio.sel(at).sel(band="full"), between / within, rtol=1e-6)
    job = f"`fratio`: {cube.lpcc.nbytes / 1e9:.1f} GB, {contexts} context{'s' * (contexts > 1)}"
    return Row(job, "`xr.open_zarr(...).lpcc.sum()`", seconds, peer_seconds, 1.3, 1.1, within=True)
