"""Squared distances between all pairs of tokens, in many bands.

A band's matrix is factored as A'A, so its distance is Euclidean between the projections A x.
Most pairs take float32 and the few axes that matter. A pair so close that rounding, or the axes
left out, could cost more than `TOLERANCE` of its distance is taken again in float64 on all axes.
"""

import numpy as np

from pcdcube.kernels.jit import ordered_kernel
from pcdcube.kernels.lanes import (
    LANES,
    add_squared_difference,
    below,
    first_lane,
    load,
    repeat,
    store,
)

#: The bound on a distance's relative error from each of the two causes.
TOLERANCE = 4e-5

_NEGLIGIBLE_AXES = 1e-10
_ROUNDED_PIVOT = 1e-14
# Rounding both projections x changes a distance d by at most 4 eps |x| sqrt(d).
_ROUNDING_LIMIT = (4 * 2.0**-24 / TOLERANCE) ** 2


def factor(matrices: np.ndarray) -> np.ndarray:
    """Return A with A'A = each matrix, its weightiest rows first."""
    size = matrices.shape[-1]
    return _pivoted_cholesky(np.array(matrices, float, order="C").reshape(-1, size, size)).reshape(
        matrices.shape
    )


@ordered_kernel
def _pivoted_cholesky(remainders: np.ndarray) -> np.ndarray:
    """A narrow band's matrix is singular: take the largest pivot first, and stop at rounding."""
    count, size, _ = remainders.shape
    axes = np.zeros_like(remainders)
    for index in range(count):
        rest = remainders[index]
        least = _ROUNDED_PIVOT * np.diag(rest).max()
        for axis in axes[index]:
            pivot = np.diag(rest).argmax()
            if rest[pivot, pivot] <= least:
                break
            for k in range(size):
                axis[k] = rest[pivot, k] / np.sqrt(rest[pivot, pivot])
            for j in range(size):
                for k in range(size):
                    rest[j, k] = 0 if pivot in (j, k) else rest[j, k] - axis[j] * axis[k]
    return axes


@ordered_kernel
def distances(
    known: np.ndarray,
    questioned: np.ndarray,
    radius: float,
    axes: np.ndarray,
    first_row: int,
    first_column: int,
    out: np.ndarray,
) -> None:
    """Fill float32 `out` (band, row, column), a window on the pairs of float64 (coef, token).

    The tokens are centred, and none is longer than `radius`. `axes` (band, axis, coef) comes from
    `factor`. All arrays are C-ordered. A distance does not depend on the window.
    """
    _, rows, columns = out.shape
    left, right = _aligned(len(known), rows), _aligned(len(known), columns)
    limits, sums = np.empty(rows, np.float32), np.empty(max(rows, columns))
    narrow = np.empty((rows if columns < LANES else 0, LANES), np.float32)
    for band in range(len(axes)):
        rank, dropped = _rank(axes[band])
        _project(axes[band, :rank], known, first_row, sums[:rows], left)
        _project(axes[band, :rank], questioned, first_column, sums[:columns], right)
        _set_limits(left[:rank], dropped * (2 * radius) ** 2 / TOLERANCE, limits)
        exact = (axes[band], known, questioned, first_row, first_column)
        _fill(left[:rank], right[:rank], limits, exact, out[band] if columns >= LANES else narrow)
        for row in range(len(narrow)):
            for column in range(columns):
                out[band, row, column] = narrow[row, column]


@ordered_kernel
def _aligned(rows: int, columns: int) -> np.ndarray:
    """Make rows of whole vectors that start on cache lines, padded with absent tokens."""
    width = -(-columns // LANES) * LANES
    room = np.full(rows * width + LANES, np.nan, np.float32)
    start = -np.int64(room.ctypes.data) % 64 // 4
    return room[start : start + rows * width].reshape(rows, width)


@ordered_kernel
def _rank(axes: np.ndarray) -> tuple[int, float]:
    """Count the axes that matter, and sum the squared lengths of the others."""
    lengths = np.zeros(len(axes))
    for axis in range(len(axes)):
        for weight in axes[axis]:
            lengths[axis] += weight * weight
    rank, dropped = len(axes), 0.0
    while rank > 1 and dropped + lengths[rank - 1] <= _NEGLIGIBLE_AXES * lengths[0]:
        rank -= 1
        dropped += lengths[rank]
    return rank, dropped


@ordered_kernel
def _project(
    axes: np.ndarray, tokens: np.ndarray, first: int, sums: np.ndarray, out: np.ndarray
) -> None:
    """Project the tokens from `first` on in float64, four coefficients a pass, and round."""
    order, stop = len(tokens), first + len(sums)
    for axis in range(len(axes)):
        sums[:] = 0
        for k in range(0, order - 3, 4):
            a, b, c, d = axes[axis, k], axes[axis, k + 1], axes[axis, k + 2], axes[axis, k + 3]
            w, x = tokens[k, first:stop], tokens[k + 1, first:stop]
            y, z = tokens[k + 2, first:stop], tokens[k + 3, first:stop]
            for at in range(len(sums)):
                sums[at] = sums[at] + a * w[at] + b * x[at] + c * y[at] + d * z[at]
        for k in range(order // 4 * 4, order):
            a, w = axes[axis, k], tokens[k, first:stop]
            for at in range(len(sums)):
                sums[at] += a * w[at]
        for at in range(len(sums)):
            out[axis, at] = sums[at]


@ordered_kernel
def _set_limits(known: np.ndarray, floor: float, limits: np.ndarray) -> None:
    """Find for each row the distance below which the fast result is not good enough."""
    limits[:] = 0
    for axis in range(len(known)):
        for row in range(len(limits)):
            limits[row] += known[axis, row] * known[axis, row]
    for row in range(len(limits)):
        limit = limits[row] * _ROUNDING_LIMIT
        limits[row] = limit if limit > floor else floor


@ordered_kernel
def _fill(
    known: np.ndarray, questioned: np.ndarray, limits: np.ndarray, exact: tuple, out: np.ndarray
) -> None:
    """Work on four rows and one vector of columns at a time; the last of each overlaps."""
    rows, columns = out.shape
    last = rows - 1
    for a in range(0, rows, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        limit = repeat(max(limits[a], limits[b], limits[c], limits[d]))
        for step in range(0, columns, LANES):
            at = min(step, columns - LANES)
            sum_a = sum_b = sum_c = sum_d = repeat(np.float32(0))
            for axis in range(len(known)):
                others = load(questioned, axis, at)
                sum_a = add_squared_difference(sum_a, others, repeat(known[axis, np.uintp(a)]))
                sum_b = add_squared_difference(sum_b, others, repeat(known[axis, np.uintp(b)]))
                sum_c = add_squared_difference(sum_c, others, repeat(known[axis, np.uintp(c)]))
                sum_d = add_squared_difference(sum_d, others, repeat(known[axis, np.uintp(d)]))
            store(out, a, at, sum_a)
            store(out, b, at, sum_b)
            store(out, c, at, sum_c)
            store(out, d, at, sum_d)
            close = below(sum_a, limit) | below(sum_b, limit)
            close |= below(sum_c, limit) | below(sum_d, limit)
            while close:
                column = at + first_lane(close)
                close &= close - 1
                for row in range(a, d + 1):
                    if out[row, column] < limits[row]:
                        out[row, column] = _exact_distance(exact, row, column)


@ordered_kernel
def _exact_distance(exact: tuple, row: int, column: int) -> float:
    axes, known, questioned, first_row, first_column = exact
    left, right = np.uintp(first_row + row), np.uintp(first_column + column)
    total = 0.0
    for axis in range(len(axes)):
        along = 0.0
        for k in range(len(known)):
            along += axes[axis, k] * (known[k, left] - questioned[k, right])
        total += along * along
    return total
