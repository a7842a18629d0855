"""Squared distances between all pairs of tokens, in many bands.

A band's matrix is factored as A'A, so its distance is Euclidean between the projections A x.
Most pairs take float32 and the few axes that matter. A pair so close that rounding, or the axes
left out, could cost more than `TOLERANCE` of its distance is taken again in float64 on all axes.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pcdcube.kernels.jit import ordered_kernel
from pcdcube.kernels.lanes import LANES, add_squared_difference, below, load, repeat, store

#: The bound on a distance's relative error from each of the two causes.
TOLERANCE = 4e-5

_NEGLIGIBLE_AXIS = 1e-11
# Rounding both projections x changes a distance d by at most 4 eps |x| sqrt(d).
_ROUNDING_LIMIT = (4 * 2.0**-24 / TOLERANCE) ** 2
_ROWS = 4


def factor(matrices: np.ndarray) -> np.ndarray:
    """Return A with A'A = each matrix, longest row first. Narrow bands are too singular for
    Cholesky."""
    values, vectors = np.linalg.eigh(matrices)
    axes = vectors * np.sqrt(np.maximum(values, 0))[..., None, :]
    return np.ascontiguousarray(axes.swapaxes(-1, -2)[..., ::-1, :])


@ordered_kernel
def distances(
    known: np.ndarray, questioned: np.ndarray, radius: float, axes: np.ndarray, out: np.ndarray
) -> None:
    """Fill float32 `out` (band, known, questioned) from float64 tokens (token, coef).

    The tokens are centred, and none is longer than `radius`. `axes` (band, axis, coef) comes from
    `factor`. All arrays are C-ordered. A distance does not depend on the other tokens in the call.
    """
    order, columns = known.shape[1], len(questioned)
    known, questioned = _by_coef(known), _by_coef(questioned)
    exact_known, exact_questioned = np.empty_like(known), np.empty_like(questioned)
    fast_known = np.empty(known.shape, np.float32)
    fast_questioned = np.empty(questioned.shape, np.float32)
    limits = np.empty(known.shape[1], np.float32)
    narrow = np.empty((out.shape[1], LANES), np.float32)
    for band in range(len(axes)):
        rank, largest_dropped = _rank(axes[band])
        _project(axes[band], known, exact_known, fast_known)
        _project(axes[band], questioned, exact_questioned, fast_questioned)
        limits[:] = 0
        for axis in range(min(rank, order)):
            for row in range(len(limits)):
                limits[row] += fast_known[axis, row] * fast_known[axis, row]
        floor = largest_dropped * (2 * radius) ** 2 / TOLERANCE
        for row in range(len(limits)):
            limits[row] = max(limits[row] * _ROUNDING_LIMIT, floor)
        target = out[band] if columns >= LANES else narrow
        _fill(fast_known, fast_questioned, rank, limits, exact_known, exact_questioned, target)
        if columns < LANES:
            for row in range(len(narrow)):
                for column in range(columns):
                    out[band, row, column] = narrow[row, column]


@ordered_kernel
def _by_coef(tokens: np.ndarray) -> np.ndarray:
    """Transpose, and pad with absent tokens to whole vectors."""
    count, order = tokens.shape
    result = np.full((order, -(-count // LANES) * LANES), np.nan)
    for token in range(count):
        for k in range(order):
            result[k, token] = tokens[token, k]
    return result


@ordered_kernel
def _rank(axes: np.ndarray) -> tuple[int, float]:
    """Count the axes that matter, and give the squared length of the next."""
    first = 0.0
    for axis in range(len(axes)):
        length = 0.0
        for weight in axes[axis]:
            length += weight * weight
        first = max(first, length)
        if axis and length <= _NEGLIGIBLE_AXIS * first:
            return axis, length
    return len(axes), 0.0


@ordered_kernel
def _project(axes: np.ndarray, tokens: np.ndarray, exact: np.ndarray, fast: np.ndarray) -> None:
    order, count = tokens.shape
    for axis in range(order):
        exact[axis] = 0
        for k in range(0, order - 1, 2):
            first, second = axes[axis, k], axes[axis, k + 1]
            for token in range(count):
                total = exact[axis, token] + first * tokens[k, token]
                exact[axis, token] = total + second * tokens[k + 1, token]
        odd = axes[axis, order - 1] if order % 2 else 0.0
        for token in range(count):
            exact[axis, token] += odd * tokens[order - 1, token]
            fast[axis, token] = exact[axis, token]


@ordered_kernel
def _fill(
    known: np.ndarray,
    questioned: np.ndarray,
    rank: int,
    limits: np.ndarray,
    exact_known: np.ndarray,
    exact_questioned: np.ndarray,
    out: np.ndarray,
) -> None:
    """Work on four rows and one vector of columns at a time; the last of each overlaps."""
    rows, columns = out.shape
    for start in range(0, rows, _ROWS):
        a = np.uintp(start)
        b = np.uintp(min(start + 1, rows - 1))
        c = np.uintp(min(start + 2, rows - 1))
        d = np.uintp(min(start + 3, rows - 1))
        limit = repeat(np.fmax(np.fmax(limits[a], limits[b]), np.fmax(limits[c], limits[d])))
        for step in range(0, columns, LANES):
            at = min(step, columns - LANES)
            sum_a = sum_b = sum_c = sum_d = repeat(np.float32(0))
            for axis in range(np.uintp(rank)):
                others = load(questioned, axis, at)
                sum_a = add_squared_difference(sum_a, others, repeat(known[axis, a]))
                sum_b = add_squared_difference(sum_b, others, repeat(known[axis, b]))
                sum_c = add_squared_difference(sum_c, others, repeat(known[axis, c]))
                sum_d = add_squared_difference(sum_d, others, repeat(known[axis, d]))
            store(out, a, at, sum_a)
            store(out, b, at, sum_b)
            store(out, c, at, sum_c)
            store(out, d, at, sum_d)
            close = below(sum_a, limit) | below(sum_b, limit)
            close |= below(sum_c, limit) | below(sum_d, limit)
            while close:
                column = at + trailing_zeros(close)
                close &= close - 1
                for row in range(start, min(start + _ROWS, rows)):
                    if out[row, column] < limits[row]:
                        total = 0.0
                        for k in range(len(exact_known)):
                            total += (exact_known[k, row] - exact_questioned[k, column]) ** 2
                        out[row, column] = total
