"""LR sweeps from a store, against tuned NumPy and against plain SciPy with llreval."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

import pcdcube as pc
from pcdcube.bands import band_matrices
from workflows.benchmarks import peers
from workflows.benchmarks.harness import THREADS, Row, race

SIDES = {"known": "session=1,channel=mic", "questioned": "session=2,channel=phone"}
SIDE_OPTIONS = [f"--{side}={labels}" for side, labels in SIDES.items()]


class Shape(NamedTuple):
    speakers: int
    order: int
    bands: str

    def __str__(self) -> str:
        return f"{self.speakers:,} speakers, order {self.order}, `{self.bands}`"


PAPER = Shape(306, 14, "sliding:300:10")
OTHERS = [
    Shape(150, 12, "sliding:100:5"),
    Shape(500, 16, "sliding:500:20"),
    Shape(1000, 20, "sliding:1000:50"),
]
TINY = Shape(100, 14, "sliding:300:1000")


def matrices_of(shape: Shape) -> np.ndarray:
    edges = pc.band_set(shape.bands, 8000)
    coefs = np.arange(1, shape.order + 1)
    return band_matrices(edges.band_lo.values, edges.band_hi.values, 8000, coefs)


def run(folder: Path, quick: bool) -> Iterator[Row]:
    for shape in [TINY] if quick else [PAPER, *OTHERS]:
        store = folder / f"{shape.speakers}.zarr"
        pc.save(pc.simulate_cube(shape.speakers, order=shape.order, contexts=11), store)
        yield from _compare(store, shape, rounds=1 if quick else 4)


def _ours(store: Path, shape: Shape, validation: str, model: str = "gamma") -> xr.Dataset:
    cube = pc.open_cube(store)
    return pc.evaluate(cube, shape.bands, **SIDES, validation=validation, model=model).compute()


def _compare(store: Path, shape: Shape, rounds: int) -> Iterator[Row]:
    (pooled, ours), (tuned, theirs), (disjoint, _), (two_covariance, _) = race(
        partial(_ours, store, shape, "pooled"),
        lambda: peers.tuned_sweep(*peers.read_sides(store), matrices_of(shape), repeats=2),
        partial(_ours, store, shape, "speakers"),
        partial(_ours, store, shape, "speakers", "two-covariance"),
        rounds=rounds,
    )
    np.testing.assert_allclose(ours.cllr, theirs[..., 0], atol=1e-4)
    np.testing.assert_allclose(ours.cllr_min, theirs[..., 1], atol=1e-3)
    yield Row(f"Pooled `evaluate`: {shape}", "tuned NumPy", pooled, tuned, 8, 15)
    plain, timed = _plain_seconds(store, shape, ours)
    yield Row("The same", f"SciPy and llreval (scaled from {timed} slices)", pooled, plain, 200)
    yield Row("Speaker-disjoint", "pooled", disjoint, pooled, 3, 1.5, within=True)
    yield Row("Two-covariance, speaker-disjoint", "pooled", two_covariance, pooled, 6, 3, True)


def _plain_seconds(store: Path, shape: Shape, ours: xr.Dataset) -> tuple[float, int]:
    """Time a few bands of every vowel: the whole sweep would take minutes."""
    sides, matrices = peers.read_sides(store), matrices_of(shape)
    some = np.linspace(0, len(matrices) - 1, 2 * THREADS).astype(int)
    ((seconds, theirs),) = race(lambda: peers.plain_sweep(*sides, matrices[some], 2), rounds=1)
    for index, (name, tolerance) in enumerate(
        {"cllr": 1e-4, "cllr_min": 1e-3, "eer": 1e-3}.items()
    ):
        np.testing.assert_allclose(ours[name][:, some], theirs[..., index], atol=tolerance)
    return seconds * len(matrices) / len(some), theirs[..., 0].size
