"""The PCD kernel against float64 GEMM, and the PCD cube against SciPy's cdist."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import pcdcube as pc
from pcdcube.kernels.distance import distances, factor
from workflows.benchmarks import peers
from workflows.benchmarks.harness import Row, on_threads, race
from workflows.benchmarks.sweeps import SIDES, TINY, Shape, matrices_of

SHAPES = [Shape(306, 14, "sliding:300:10"), Shape(1000, 20, "sliding:1000:200")]


def run(folder: Path, quick: bool) -> Iterator[Row]:
    for shape in [TINY] if quick else SHAPES:
        yield _kernel(shape)
        yield _cube(shape)


def _kernel(shape: Shape) -> Row:
    """One vowel on one thread, each program writing every band into one reused matrix."""
    cube = pc.simulate_cube(shape.speakers, order=shape.order, vowels="a")
    known, questioned = (side[0] for side in peers.read_sides(cube))
    matrices, k = matrices_of(shape), np.arange(1, shape.order + 1)
    axes, projections = factor(matrices / np.outer(k, k)), peers.projections(matrices)
    left, right = (((side - known.mean(0)) * k).T.copy() for side in (known, questioned))
    radius = np.linalg.norm(np.hstack([left, right]), axis=0).max()
    narrow, wide = np.empty((1, len(known), len(known)), np.float32), np.empty((len(known),) * 2)

    def ours() -> None:
        for band in axes:
            distances(left, right, radius, band[None], 0, 0, narrow)

    def theirs() -> None:
        for band in projections:
            peers.gemm_distances(known @ band, questioned @ band, wide)

    with threadpool_limits(1):
        (seconds, _), (peer_seconds, _) = race(ours, theirs, rounds=5)
    np.testing.assert_allclose(narrow[0], wide, rtol=1e-4, atol=1e-5)
    return Row(f"PCD kernel: {shape}", "float64 GEMM on projections", seconds, peer_seconds, 2, 3)


def _cube(shape: Shape) -> Row:
    cube = pc.simulate_cube(shape.speakers, order=shape.order).compute()

    def theirs() -> np.ndarray:
        known, questioned = peers.read_sides(cube)
        axes = peers.projections(matrices_of(shape))
        out = np.empty((len(known), len(axes), known.shape[1], known.shape[1]))

        def one_band(at: tuple[int, int]) -> None:
            sides = (side[at[0]] @ axes[at[1]] for side in (known, questioned))
            cdist(*sides, "sqeuclidean", out=out[at])

        on_threads(one_band, np.ndindex(out.shape[:2]))
        return out[-1, -1].copy()

    def ours() -> np.ndarray:
        return pc.pcd(cube, shape.bands, **SIDES).compute().values[-1, -1].copy()

    (seconds, found), (peer_seconds, expected) = race(ours, theirs)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-4, atol=1e-5)
    return Row(f"`pcd().compute()`: {shape}", "`cdist` on projections", seconds, peer_seconds, 2, 4)
