"""LP cepstra of frames, by the autocorrelation method, in float64."""

import numpy as np
from numba import uint64

from pcdcube.kernels.jit import contiguous, kernel

# The recursions are serial within a frame, so they are vectorised across this many frames.
_BLOCK = 128
# This many frames are weighed before any is correlated, so that the stores have landed.
_WEIGHED = 8
# The autocorrelation takes this many lags in one pass over a frame.
_LAGS = 15


def frame_cepstra(
    samples: np.ndarray, starts: np.ndarray, window: np.ndarray, pre_emphasis: float, order: int
) -> np.ndarray:
    """Return c_1..c_order of the frames that begin at `starts`, over (frame, coef).

    A frame is y[n] = x[n] - pre_emphasis * x[n - 1], times the window. A frame that has no stable
    all-pole model, such as one of zeros, is NaN.

    >>> decay = 0.9 ** np.arange(400)
    >>> frame_cepstra(decay, np.array([0]), np.ones(400), 0.0, 3).round(3)
    array([[0.9  , 0.405, 0.243]])
    """
    if len(starts) and not 0 <= starts.min() <= starts.max() <= len(samples) - len(window):
        raise IndexError("A frame lies outside the samples.")
    cepstra = np.empty((len(starts), order))
    signal = contiguous(samples, np.float64 if samples.dtype == np.float64 else np.float32)
    _cepstra(
        signal,
        contiguous(starts, np.int64),
        contiguous(window, float),
        float(pre_emphasis),
        cepstra,
    )
    return cepstra


def autocorrelation_cepstra(autocorrelations: np.ndarray) -> np.ndarray:
    """Return c_1..c_M of the LP models that fit positive definite r_0..r_M, on the last axis.

    >>> autocorrelation_cepstra(0.9 ** np.arange(4)).round(3)
    array([0.9  , 0.405, 0.243])
    """
    *outer, lags = autocorrelations.shape
    rows = contiguous(autocorrelations, float).reshape(-1, lags)
    return _autocorrelation_cepstra(rows).reshape(*outer, lags - 1)


@kernel
def _autocorrelation_cepstra(rows: np.ndarray) -> np.ndarray:
    out = np.empty((len(rows), rows.shape[1] - 1))
    for first in range(0, len(rows), _BLOCK):
        correlation = rows[first : first + _BLOCK].T.copy()
        predictor, cepstrum = np.empty_like(correlation), np.empty_like(correlation)
        _levinson(correlation, predictor)
        _to_cepstrum(predictor, cepstrum)
        out[first : first + _BLOCK] = cepstrum[1:].T
    return out


@kernel
def _cepstra(
    samples: np.ndarray, starts: np.ndarray, window: np.ndarray, emphasis: float, out: np.ndarray
) -> None:
    order = out.shape[1]
    lags = (order // _LAGS + 1) * _LAGS
    # A frame lies between zeros, for its shifted copies to run into.
    margin = (lags + 15) // 8 * 8
    frames = np.zeros((_WEIGHED, len(window) + 2 * margin))
    correlation = np.ones((lags, min(_BLOCK, (len(starts) + 31) // 32 * 32)))
    predictor = np.empty((order + 1, correlation.shape[1]))
    cepstrum = np.empty_like(predictor)
    for first in range(0, len(starts), _BLOCK):
        block = starts[first : first + _BLOCK]
        for lane in range(0, len(block), _WEIGHED):
            some = block[lane : lane + _WEIGHED]
            _weigh(samples, some, window, emphasis, frames, margin)
            _autocorrelate(frames, len(some), margin, correlation, lane)
        stable = _levinson(correlation, predictor)
        _to_cepstrum(predictor, cepstrum)
        for lane in range(len(block)):
            for k in range(order):
                out[first + lane, k] = cepstrum[k + 1, lane] if stable[lane] else np.nan


# The inner loops below index with unsigned offsets: a slice costs a reference count, and an
# offset that might be negative is not vectorised.


@kernel
def _weigh(
    samples: np.ndarray,
    starts: np.ndarray,
    window: np.ndarray,
    emphasis: float,
    frames: np.ndarray,
    margin: int,
) -> None:
    for row, start in enumerate(starts):
        skip = int(start == 0)  # the first sample of all has none before it
        frames[row, margin] = window[0] * samples[start]
        for n in range(len(window) - skip):
            now, before = samples[uint64(start + skip + n)], samples[uint64(start + skip + n - 1)]
            weight = window[uint64(skip + n)]
            frames[row, uint64(margin + skip + n)] = weight * (now - emphasis * before)


@kernel
def _autocorrelate(frames: np.ndarray, count: int, margin: int, r: np.ndarray, lane: int) -> None:
    """Pair three copies of a frame shifted back with five shifted on: 15 lags for 8 loads."""
    length = (frames.shape[1] - 2 * margin + 4 + 7) // 8 * 8
    for row in range(count):
        for lag in range(0, len(r), _LAGS):
            r0 = r1 = r2 = r3 = r4 = r5 = r6 = r7 = r8 = r9 = r10 = r11 = r12 = r13 = r14 = 0.0
            for n in range(margin - 4, margin - 4 + length):
                a, b = frames[row, uint64(n)], frames[row, uint64(n + 1)]
                c, d = frames[row, uint64(n + 2)], frames[row, uint64(n + 3)]
                e, x = frames[row, uint64(n + 4)], frames[row, uint64(n - lag)]
                y, z = frames[row, uint64(n - lag - 5)], frames[row, uint64(n - lag - 10)]
                r0, r1, r2, r3, r4 = r0 + x * a, r1 + x * b, r2 + x * c, r3 + x * d, r4 + x * e
                r5, r6, r7, r8, r9 = r5 + y * a, r6 + y * b, r7 + y * c, r8 + y * d, r9 + y * e
                r10, r11, r12 = r10 + z * a, r11 + z * b, r12 + z * c
                r13, r14 = r13 + z * d, r14 + z * e
            sums = (r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, r13, r14)
            for offset in range(_LAGS):
                r[lag + offset, lane + row] = sums[offset]


@kernel
def _levinson(r: np.ndarray, a: np.ndarray) -> np.ndarray:
    """Fill a[1:] so that 1 / (1 - sum a_k z^-k) fits r. Return which lanes are stable."""
    # LLVM falls back to scalar code where it sees rows taken backwards, so they are looked up.
    lanes, rows = r.shape[1], np.arange(len(a))
    error = r[0].copy()
    least = r[0].copy()
    reflection = np.empty(lanes)
    earlier = np.empty_like(a)
    for m in range(1, len(a)):
        for lane in range(lanes):
            reflection[lane] = r[m, lane]
        for k in range(1, m):
            mirror = rows[m - k]
            for lane in range(lanes):
                earlier[k, lane] = a[k, lane]
                reflection[lane] -= a[k, lane] * r[mirror, lane]
        for lane in range(lanes):
            reflection[lane] /= error[lane]
            error[lane] *= 1 - reflection[lane] * reflection[lane]
            least[lane] = min(least[lane], error[lane])
            a[m, lane] = reflection[lane]
        for k in range(1, m):
            mirror = rows[m - k]
            for lane in range(lanes):
                a[k, lane] -= reflection[lane] * earlier[mirror, lane]
    return (least > 0) & (error > 0)


@kernel
def _to_cepstrum(a: np.ndarray, c: np.ndarray) -> None:
    """c_m = a_m + sum over k < m of (k / m) c_k a_(m-k)."""
    lanes, rows = a.shape[1], np.arange(len(a))
    total = np.empty(lanes)
    for m in range(1, len(a)):
        total[:] = 0
        for k in range(1, m):
            mirror = rows[m - k]
            for lane in range(lanes):
                total[lane] += k * c[k, lane] * a[mirror, lane]
        for lane in range(lanes):
            c[m, lane] = a[m, lane] + total[lane] / m


def constant_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    """Return the start and stop of each run of `shortest` or more equal samples, over (run, 2).

    >>> constant_runs(np.array([1, 0, 0, 0, 2, 2, 3]), 3).tolist()
    [[1, 4]]
    """
    return _constant_runs(contiguous(samples, np.float32), max(shortest, 2))


@kernel
def _constant_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    runs = np.empty((len(samples) // shortest, 2), np.int64)
    count = probe = 0
    # Every run that is long enough holds a probe, so most samples are never looked at.
    while probe < len(samples):
        start, stop = probe, probe + 1
        while start > 0 and samples[start - 1] == samples[probe]:
            start -= 1
        while stop < len(samples) and samples[stop] == samples[probe]:
            stop += 1
        if stop - start >= shortest:
            runs[count, 0], runs[count, 1] = start, stop
            count += 1
        probe = stop + shortest - 1
    return runs[:count]
