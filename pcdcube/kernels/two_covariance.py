"""Two-covariance natural-log likelihood ratios between all pairs of samples, in many bands.

On each canonical axis a known value u and a questioned value v have variances a and b, which
depend on their numbers of tokens, and covariance r if they share a speaker. Given u, v is then
normal with mean r u / a and variance b - r r / a. The LR is that density over v's own:

    log LR = sum over axes of log N(v; r u / a, b - r r / a) - log N(v; 0, b)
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
    axis), and `variances` (model, band, side, 2, axis): a sample of n tokens has the variance
    between + within / n, where `between` is that of speakers and their sessions.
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
    marginal, block = np.empty(columns, np.float32), np.empty((bottom - top, columns), np.float32)
    for band in range(len(out)):
        _project(known, projections[band, 0], variances[band, 0], u, a)
        _project(questioned, projections[band, 1], variances[band, 1], v, b)
        marginal[:] = 0
        for axis in range(axes):
            r = correlations[band, axis]
            for column in range(columns):
                value, variance = v[axis, column], b[axis, column]
                marginal[column] += _HALF * (value * value / variance + fast_log(variance))
            for row in range(rows):  # from here on: r u / a in u, and r r / a in a
                gain = r / a[axis, row]
                u[axis, row] *= gain
                a[axis, row] = r * gain
        for axis in range(0, axes, GROUP):
            _add_group(u, a, v, b, axis, marginal, block)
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
        between, within = parts[0, axis], parts[1, axis]
        for sample in range(samples.shape[1]):
            values[axis, sample] = 0
            variances[axis, sample] = between + within * samples[width, sample]
        for feature in range(width):
            weight = projection[axis, feature]
            for sample in range(samples.shape[1]):
                values[axis, sample] += weight * samples[feature, sample]


@kernel
def _add_group(
    means: np.ndarray,
    explained: np.ndarray,
    v: np.ndarray,
    b: np.ndarray,
    axis: int,
    marginal: np.ndarray,
    out: np.ndarray,
) -> None:
    x, y, z = np.uintp(axis), np.uintp(axis + 1), np.uintp(axis + 2)
    for row in range(len(out)):
        mean_x, explained_x = means[x, row], explained[x, row]
        mean_y, explained_y = means[y, row], explained[y, row]
        mean_z, explained_z = means[z, row], explained[z, row]
        for column in range(out.shape[1]):
            error_x, var_x = v[x, column] - mean_x, b[x, column] - explained_x
            error_y, var_y = v[y, column] - mean_y, b[y, column] - explained_y
            error_z, var_z = v[z, column] - mean_z, b[z, column] - explained_z
            pair = var_x * var_y
            squares = (error_x * error_x * var_y + error_y * error_y * var_x) * var_z
            determinant = pair * var_z
            cost = (squares + error_z * error_z * pair) / determinant + fast_log(determinant)
            so_far = out[row, column] if axis else marginal[column]
            out[row, column] = so_far - _HALF * cost
