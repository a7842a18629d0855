"""Posteriors of a speaker's factors under a mixture of Gaussians, and the LRs that follow.

In one component a sample x is N(mean, S + diag(1 / tokens)), and has the covariance A with the
factors y ~ N(0, I). With U'U the Cholesky factorisation of that covariance, w = U'^-1 (x - mean)
and X = U'^-1 A, the factors have the mean X'w and the variances 1 - diag(X'X).
"""

import numpy as np

from pcdcube.kernels.jit import kernel
from pcdcube.kernels.scores import fast_log

#: Factors come in groups that share one logarithm and one division.
GROUP = 4

#: No sample is taken to fix a factor more closely than this, which float32 could not follow.
LEAST_VARIANCE = 1e-4
_HALF, _ONE = np.float32(0.5), np.float32(1)


@kernel
def posteriors(
    samples: np.ndarray,
    tokens: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    loadings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Take `samples` and `tokens` (sample, dimension); a dimension with no tokens is left out.

    `means`, `covariances` (S) and `loadings` (A) begin with the components. All are float32.
    Returns |w|^2 and the log density, up to a constant, over (sample, component); and the mean and
    variance of the factors over (sample, factor), with equally probable components mixed by Bayes.
    Neighbours with the same tokens share their factorisations.
    """
    components, dimensions, factors = loadings.shape
    squares, log_densities = np.zeros((2, len(samples), components))
    mixed_means, mixed_variances = np.zeros((2, len(samples), factors), np.float32)
    work = np.empty((components, dimensions, _padded(dimensions) + _padded(factors)), np.float32)
    half_log_dets = np.empty(components)
    factor_means = np.empty((components, factors), np.float32)
    variances = np.empty_like(factor_means)
    used = np.flatnonzero(tokens[:0])
    for sample in range(len(samples)):
        if sample == 0 or (tokens[sample] != tokens[sample - 1]).any():
            used = np.flatnonzero(tokens[sample])
            for k in range(components):
                _gather(covariances[k], loadings[k], used, tokens[sample], work[k])
                half_log_dets[k] = _eliminate(work[k], len(used), variances[k])
        for k in range(components):
            residual = samples[sample][used] - means[k][used]
            squares[sample, k] = _substitute(work[k], residual, factor_means[k])
            log_densities[sample, k] = -squares[sample, k] / 2 - half_log_dets[k]
        weights = np.exp(log_densities[sample] - log_densities[sample].max())
        weights /= weights.sum()
        _mix(weights, factor_means, variances, mixed_means[sample], mixed_variances[sample])
    return squares, log_densities, mixed_means, mixed_variances


@kernel
def _padded(count: int) -> int:
    """Round up to whole vectors, so that no loop ends in a scalar remainder."""
    return -(-count // 8) * 8


@kernel
def _gather(
    covariance: np.ndarray,
    loadings: np.ndarray,
    used: np.ndarray,
    tokens: np.ndarray,
    work: np.ndarray,
) -> None:
    """Lay out [S + diag(1 / tokens) | A] for the `used` dimensions: the upper triangle only."""
    start = np.uintp(_padded(len(used)))
    work[: len(used)] = 0
    for row, dimension in enumerate(used):
        for column in range(row, len(used)):
            work[row, np.uintp(column)] = covariance[dimension, np.uintp(used[np.uintp(column)])]
        work[row, row] += _ONE / tokens[dimension]
        for factor in range(np.uintp(loadings.shape[1])):
            work[row, start + factor] = loadings[dimension, factor]


@kernel
def _eliminate(work: np.ndarray, size: int, variances: np.ndarray) -> float:
    """Turn the rows into [U | X], fill in the factors' `variances`, and return log det U."""
    start, log_det = np.uintp(_padded(size)), 0.0
    stop = start + np.uintp(_padded(len(variances)))
    row = np.empty(work.shape[1], np.float32)
    variances[:] = 1
    for i in range(np.uintp(size)):
        first = i // np.uintp(8) * np.uintp(8)
        for j in range(first, stop):
            row[j] = work[i, j]
        fours = i // np.uintp(4) * np.uintp(4)
        for a in range(np.uintp(0), fours, np.uintp(4)):  # four earlier rows for each store
            b, c, d = a + np.uintp(1), a + np.uintp(2), a + np.uintp(3)
            p, q, r, s = work[a, i], work[b, i], work[c, i], work[d, i]
            for j in range(first, stop):
                row[j] -= p * work[a, j] + q * work[b, j] + r * work[c, j] + s * work[d, j]
        for a in range(fours, i):
            p = work[a, i]
            for j in range(first, stop):
                row[j] -= p * work[a, j]
        pivot = np.sqrt(row[i])
        log_det += np.log(pivot)
        for j in range(first, stop):
            work[i, j] = row[j] / pivot
        for factor in range(np.uintp(len(variances))):
            variances[factor] -= work[i, start + factor] ** 2
    return log_det


@kernel
def _substitute(work: np.ndarray, residual: np.ndarray, factor_means: np.ndarray) -> float:
    """Solve U'w = residual, which is overwritten. Fill in X'w, and return |w|^2."""
    size, start, squares = np.uintp(len(residual)), np.uintp(_padded(len(residual))), 0.0
    factor_means[:] = 0
    for i in range(size):
        w = residual[i] / work[i, i]
        squares += w * w
        for j in range(
            i // np.uintp(8) * np.uintp(8), size
        ):  # what lies before i is not read again
            residual[j] -= w * work[i, j]
        for factor in range(np.uintp(len(factor_means))):
            factor_means[factor] += w * work[i, start + factor]
    return squares


@kernel
def _mix(
    weights: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    mixed_mean: np.ndarray,
    mixed_variance: np.ndarray,
) -> None:
    """Match the mixture's mean and variance. The variance never exceeds the prior's."""
    for k, weight in enumerate(weights.astype(np.float32)):
        for factor in range(len(mixed_mean)):
            mixed_mean[factor] += weight * means[k, factor]
    for k, weight in enumerate(weights.astype(np.float32)):
        for factor in range(len(mixed_mean)):
            miss = means[k, factor] - mixed_mean[factor]
            mixed_variance[factor] += weight * (variances[k, factor] + miss * miss)
    for factor in range(len(mixed_mean)):
        mixed_variance[factor] = min(max(mixed_variance[factor], LEAST_VARIANCE), 1)


@kernel
def pair_squares(
    known: np.ndarray,
    known_precisions: np.ndarray,
    questioned: np.ndarray,
    questioned_precisions: np.ndarray,
) -> np.ndarray:
    """Return the sum over factors of (a + b)^2 / (1 + p + q) / 2, for all pairs.

    The known side's a and p are over (sample, factor), and the others over (factor, sample).
    """
    out = np.zeros((len(known), questioned.shape[1]), np.float32)
    for row in range(len(known)):
        for x in range(0, known.shape[1], 2):
            y = np.uintp(x + 1)
            a_x, a_y = known[row, x], known[row, y]
            p_x, p_y = _ONE + known_precisions[row, x], _ONE + known_precisions[row, y]
            for column in range(out.shape[1]):
                sum_x, sum_y = a_x + questioned[x, column], a_y + questioned[y, column]
                under_x = p_x + questioned_precisions[x, column]
                under_y = p_y + questioned_precisions[y, column]
                over = sum_x * sum_x * under_y + sum_y * sum_y * under_x
                out[row, column] += _HALF * over / (under_x * under_y)
    return out


@kernel
def pair_log_precisions(known: np.ndarray, questioned: np.ndarray) -> np.ndarray:
    """Return the sum over factors of log(1 + p + q) / 2, laid out as for `pair_squares`."""
    out = np.zeros((len(known), questioned.shape[1]), np.float32)
    for row in range(len(known)):
        for w in range(0, known.shape[1], GROUP):
            x, y, z = np.uintp(w + 1), np.uintp(w + 2), np.uintp(w + 3)
            p_w, p_x = _ONE + known[row, w], _ONE + known[row, x]
            p_y, p_z = _ONE + known[row, y], _ONE + known[row, z]
            for column in range(out.shape[1]):
                product = (p_w + questioned[w, column]) * (p_x + questioned[x, column])
                product *= (p_y + questioned[y, column]) * (p_z + questioned[z, column])
                out[row, column] += _HALF * fast_log(product)
    return out
