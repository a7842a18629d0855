"""Two-covariance natural-log likelihood ratios between all pairs of samples, in many bands.

On each canonical axis a known value u and a questioned value v have variances a and b, which
depend on their numbers of tokens, and covariance r if they share a speaker. Given u, v is then
normal with mean r u / a and variance b - r r / a. The LR is that density over v's own.
"""

import numpy as np

from pcdcube.kernels.jit import kernel
from pcdcube.kernels.scores import fast_log

#: Axes come in groups that share one division and one logarithm.
GROUP = 3

# Samples are padded to whole vectors, so that no loop ends in a scalar remainder.
_VECTOR = 16
_HALF = np.float32(0.5)


@kernel
def score_folds(
    known: np.ndarray,
    questioned: np.ndarray,
    row_edges: np.ndarray,
    column_edges: np.ndarray,
    model_of: np.ndarray,
    projections: np.ndarray,
    correlations: np.ndarray,
    variances: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (band, row, column), each pair of folds by its `model_of`. Floats are float32.

    Fold f has the rows from `row_edges[f]` up to the next edge, and the columns likewise. `known`
    and `questioned` are (other side's fold, feature + 1, sample): centred features, then
    1 / tokens. `projections` is (model, band, side, axis, feature), `correlations` (model, band,
    axis), and `variances` (model, band, side, 2, axis): of an endless sample and of one token.
    """
    for a in range(len(model_of)):
        for b in range(len(model_of)):
            top, bottom = row_edges[a], row_edges[a + 1]
            left, right = column_edges[b], column_edges[b + 1]
            if top < bottom and left < right:
                rows, columns = _padded(known[b], top, bottom), _padded(questioned[a], left, right)
                model = model_of[a, b]
                parts = projections[model], correlations[model], variances[model]
                _score_block(rows, columns, *parts, out, top, bottom, left, right)


@kernel
def _padded(samples: np.ndarray, start: int, stop: int) -> np.ndarray:
    table = np.ones((len(samples), -(-(stop - start) // _VECTOR) * _VECTOR), np.float32)
    for feature in range(len(samples)):
        for sample in range(np.uintp(stop - start)):
            table[feature, sample] = samples[feature, np.uintp(start) + sample]
    return table


@kernel
def _score_block(
    known: np.ndarray,
    questioned: np.ndarray,
    projections: np.ndarray,
    correlations: np.ndarray,
    variances: np.ndarray,
    out: np.ndarray,
    top: int,
    bottom: int,
    left: int,
    right: int,
) -> None:
    axes, rows, columns = correlations.shape[1], known.shape[1], questioned.shape[1]
    u, a = np.empty((axes, rows), np.float32), np.empty((axes, rows), np.float32)
    v, b = np.empty((axes, columns), np.float32), np.empty((axes, columns), np.float32)
    alone, block = np.empty(columns, np.float32), np.empty((bottom - top, columns), np.float32)
    for band in range(len(out)):
        _project(known, projections[band, 0], variances[band, 0], u, a)
        _project(questioned, projections[band, 1], variances[band, 1], v, b)
        alone[:] = 0
        for axis in range(axes):
            r = correlations[band, axis]
            for column in range(columns):
                value, variance = v[axis, column], b[axis, column]
                alone[column] += _HALF * (value * value / variance + fast_log(variance))
            for row in range(rows):  # from here on: v's predicted mean, and the variance saved
                gain = r / a[axis, row]
                u[axis, row] *= gain
                a[axis, row] = r * gain
        for axis in range(0, axes, GROUP):
            _add_group(u, a, v, b, axis, alone, block)
        for row in range(np.uintp(bottom - top)):
            for column in range(np.uintp(right - left)):
                out[band, np.uintp(top) + row, np.uintp(left) + column] = block[row, column]


@kernel
def _project(
    samples: np.ndarray,
    projection: np.ndarray,
    parts: np.ndarray,
    values: np.ndarray,
    variances: np.ndarray,
) -> None:
    axes, width = projection.shape
    for axis in range(axes):
        endless, token = parts[0, axis], parts[1, axis]
        for sample in range(samples.shape[1]):
            values[axis, sample] = 0
            variances[axis, sample] = endless + token * samples[width, sample]
        for feature in range(width):
            weight = projection[axis, feature]
            for sample in range(samples.shape[1]):
                values[axis, sample] += weight * samples[feature, sample]


@kernel
def _add_group(
    means: np.ndarray,
    saved: np.ndarray,
    v: np.ndarray,
    b: np.ndarray,
    axis: int,
    alone: np.ndarray,
    out: np.ndarray,
) -> None:
    x, y, z = np.uintp(axis), np.uintp(axis + 1), np.uintp(axis + 2)
    for row in range(len(out)):
        mean_x, mean_y, mean_z = means[x, row], means[y, row], means[z, row]
        saved_x, saved_y, saved_z = saved[x, row], saved[y, row], saved[z, row]
        for column in range(out.shape[1]):
            miss_x, spread_x = v[x, column] - mean_x, b[x, column] - saved_x
            miss_y, spread_y = v[y, column] - mean_y, b[y, column] - saved_y
            miss_z, spread_z = v[z, column] - mean_z, b[z, column] - saved_z
            pair = spread_x * spread_y
            misses = (miss_x * miss_x * spread_y + miss_y * miss_y * spread_x) * spread_z
            volume = pair * spread_z
            cost = (misses + miss_z * miss_z * pair) / volume + fast_log(volume)
            so_far = out[row, column] if axis else alone[column]
            out[row, column] = so_far - _HALF * cost
