"""The kernel that depends on the vector width. kernels/lanes.py says how to choose either."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pcdcube.kernels.distance import distances
from pcdcube.kernels.lanes import LANES


@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize("columns", [1, LANES - 1, LANES, LANES + 1, 2 * LANES, 3 * LANES - 5])
def test_every_lane_gets_its_distance_even_of_a_close_pair(rows, columns):
    rng = np.random.default_rng(0)
    known, axes = rng.normal(size=(rows, 5)), rng.normal(size=(1, 5, 5))
    # Each column is too close to one row for float32, so every lane must be taken again.
    questioned = known[np.arange(columns) % rows] + 1e-7 * rng.normal(size=(columns, 5))
    radius = np.linalg.norm(np.vstack([known, questioned]), axis=1).max()
    room = np.full(rows * columns + LANES, -1, np.float32)
    out = room[:-LANES].reshape(1, rows, columns)
    distances(known.T.copy(), questioned.T.copy(), radius, axes, 0, 0, out)
    expected = cdist(known @ axes[0].T, questioned @ axes[0].T, "sqeuclidean")
    np.testing.assert_allclose(out[0], expected, rtol=1e-4)
    assert (room[-LANES:] == -1).all()
