"""Sums and likelihood ratios over float32 scores, with logarithms that vectorise.

NaN marks a trial that does not exist. Likelihood ratios here are natural logarithms.
Where points have counts, one row of counts may serve every row of points.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pcdcube.kernels.jit import kernel, ordered_kernel

#: `add_sums_by_fold` multiplies this many mantissas at most, so their product stays finite.
MOST_COLUMNS = 1008


def _polynomial(function: Callable, degree: int, lo: float, hi: float) -> tuple[np.float32, ...]:
    series = Chebyshev.interpolate(function, degree, (lo, hi)).convert(kind=Polynomial)
    return tuple(series.coef[::-1].astype(np.float32))


# Each is good to float32's last digit on its interval.
_LOG1P_NEAR_ZERO = _polynomial(lambda x: np.log1p(x) / x, 8, math.sqrt(0.5) - 1, math.sqrt(2) - 1)
_LOG1P_TO_ONE = _polynomial(lambda x: np.log1p(x) / x, 8, 0, 1)
EXP2 = _polynomial(np.exp2, 6, 0, 1)
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LN2 = np.float32(math.log(2))
_ZERO, _ONE = np.float32(0), np.float32(1)
_MANTISSA, _BITS_OF_ONE = 2**52 - 1, 1023 << 52


@ordered_kernel
def horner(coefficients: tuple, x: np.float32) -> np.float32:
    total = _ZERO
    for index in range(len(coefficients)):
        total = total * x + coefficients[index]
    return total


@ordered_kernel
def fast_log(x: np.float32) -> np.float32:
    """The logarithm of a positive, finite x, from its bits."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    excess = np.int32(bits - (exponent << 23)).view(np.float32) - _ONE
    return np.float32(exponent) * _LN2 + excess * horner(_LOG1P_NEAR_ZERO, excess)


@ordered_kernel
def _softplus(x: np.float32) -> np.float32:
    """log(1 + exp(x))."""
    power = -abs(x) * (_ONE / _LN2)
    power = power if power > np.float32(-100) else np.float32(-100)
    whole = np.floor(power)
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    small = scale * horner(EXP2, power - whole)
    return (x if x > _ZERO else _ZERO) + small * horner(_LOG1P_TO_ONE, small)


@kernel
def point_sums(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return n, sum x and sum log x for each row of weighted points."""
    sums = np.empty((len(values), 3))
    for row in range(len(values)):
        n = total = logs = 0.0
        weights = counts[row % len(counts)]
        for point in range(values.shape[1]):
            value = values[row, point]
            count = float(weights[point]) if value == value else 0.0
            value = value if value == value else _ONE
            n += count
            total += count * float(value)
            logs += count * float(fast_log(value))
        sums[row, 0], sums[row, 1], sums[row, 2] = n, total, logs
    return sums


@kernel
def cost_sums(log_lr: np.ndarray, counts: np.ndarray, truth: int) -> np.ndarray:
    """Return n, and the sums of cost in nats, of correct decisions and of log LR, for each row.

    `truth` is 1 for same-speaker trials and -1 for different-speaker ones. A trial's cost is
    log(1 + LR ** -truth): the fast form of `metrics.cllr_cost`.
    """
    sums = np.empty((len(log_lr), 4))
    sign = np.float32(truth)
    for row in range(len(log_lr)):
        n = cost = correct = total = 0.0
        weights = counts[row % len(counts)]
        for point in range(log_lr.shape[1]):
            value = log_lr[row, point]
            count = float(weights[point]) if value == value else 0.0
            value = value if value == value else _ZERO
            n += count
            cost += count * float(_softplus(-sign * value))
            correct += count if sign * value > _ZERO else 0.0
            total += count * float(value)
        sums[row, 0], sums[row, 1], sums[row, 2], sums[row, 3] = n, cost, correct, total
    return sums


@kernel
def add_sums_by_fold(
    scores: np.ndarray, row_fold: np.ndarray, column_fold: np.ndarray, sums: np.ndarray
) -> None:
    """Add n, sum x and sum log x of scores (slice, row, column) to sums (slice, fold, fold, 3).

    Rows come grouped by fold. The logarithms are summed as one product, with its exponent kept
    apart. A score that is not positive makes its sum infinite.
    """
    slices, rows, columns = scores.shape
    counts, totals = np.empty(columns, np.int64), np.empty(columns)
    products, exponents = np.empty(columns), np.empty(columns, np.int64)
    absent = np.full(columns, np.nan, np.float32)
    for index in range(slices):
        start = 0
        while start < rows:
            stop = start + 1
            while stop < rows and row_fold[stop] == row_fold[start]:
                stop += 1
            counts[:], totals[:], products[:], exponents[:] = 0, 0, 1, 0
            for row in range(start, stop, 4):
                a = scores[index, row]
                b = scores[index, row + 1] if row + 1 < stop else absent
                c = scores[index, row + 2] if row + 2 < stop else absent
                d = scores[index, row + 3] if row + 3 < stop else absent
                _add_rows(a, b, c, d, counts, totals, products, exponents)
            _add_columns(
                counts, totals, products, exponents, column_fold, sums[index, row_fold[start]]
            )
            start = stop


@kernel
def _parts(score: np.float32) -> tuple[int, float, float]:
    """What a score adds to a count, a sum and a product."""
    present = score == score
    term = score if score > _ZERO else np.float32(np.inf)
    return present, np.float64(term if present else _ZERO), np.float64(term if present else _ONE)


@kernel
def _add_rows(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray,
    d: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    products: np.ndarray,
    exponents: np.ndarray,
) -> None:
    for column in range(len(a)):
        count_a, term_a, factor_a = _parts(a[column])
        count_b, term_b, factor_b = _parts(b[column])
        count_c, term_c, factor_c = _parts(c[column])
        count_d, term_d, factor_d = _parts(d[column])
        counts[column] += count_a + count_b + count_c + count_d
        totals[column] += term_a + term_b + term_c + term_d
        product = products[column] * factor_a * factor_b * factor_c * factor_d
        bits = np.float64(product).view(np.int64)
        exponents[column] += (bits >> 52) - 1023
        products[column] = np.int64(bits & _MANTISSA | _BITS_OF_ONE).view(np.float64)


@kernel
def _add_columns(
    counts: np.ndarray,
    totals: np.ndarray,
    products: np.ndarray,
    exponents: np.ndarray,
    column_fold: np.ndarray,
    sums: np.ndarray,
) -> None:
    count, total, product, exponent = 0, 0.0, 1.0, 0
    for column in range(len(counts)):
        count, total = count + counts[column], total + totals[column]
        product, exponent = product * products[column], exponent + exponents[column]
        fold = column_fold[column]
        if column + 1 == len(counts) or column_fold[column + 1] != fold:
            sums[fold, 0] += count
            sums[fold, 1] += total
            sums[fold, 2] += math.log(product) + exponent * math.log(2)
            count, total, product, exponent = 0, 0.0, 1.0, 0


@ordered_kernel
def _gamma_log_lr(
    x: np.float32, a: np.float32, b: np.float32, c: np.float32, lo: np.float32, hi: np.float32
) -> np.float32:
    x = lo if x < lo else x
    x = hi if x > hi else x
    return a + b * fast_log(x) + c * x


@ordered_kernel
def gamma_log_lr(scores: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Give each row of scores its curve (a, b, c, lo, hi): a + b log x + c x, flat past lo, hi."""
    log_lr = np.empty_like(scores)
    for row in range(len(scores)):
        a, b, c, lo, hi = curves[row]
        for column in range(scores.shape[1]):
            log_lr[row, column] = _gamma_log_lr(scores[row, column], a, b, c, lo, hi)
    return log_lr


@ordered_kernel
def gamma_log_lr_by_fold(
    scores: np.ndarray, curves: np.ndarray, row_fold: np.ndarray, column_fold: np.ndarray
) -> None:
    """Replace scores (slice, row, column) by their log LRs under curves (slice, fold, fold, 5)."""
    slices, rows, columns = scores.shape
    spread = np.empty((5, columns), np.float32)
    a, b, c, lo, hi = spread[0], spread[1], spread[2], spread[3], spread[4]
    for index in range(slices):
        for row in range(rows):
            if row == 0 or row_fold[row] != row_fold[row - 1]:
                chosen = curves[index, row_fold[row]]
                for column in range(columns):
                    for term in range(5):
                        spread[term, column] = chosen[np.uintp(column_fold[column]), term]
            line = scores[index, row]
            for j in range(columns):
                line[j] = _gamma_log_lr(line[j], a[j], b[j], c[j], lo[j], hi[j])
