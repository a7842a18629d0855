"""LP cepstra of frames, by the autocorrelation method, in float64."""

import numpy as np

from pcdcube.kernels.jit import kernel, plain

# The recursions are serial within a frame, so they are vectorised across this many frames.
_BLOCK = 64
# The autocorrelation takes this many lags in one pass over a frame.
_LAGS = 5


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
    signal = plain(samples, np.float64 if samples.dtype == np.float64 else np.float32)
    _cepstra(signal, plain(starts, np.int64), plain(window, float), float(pre_emphasis), cepstra)
    return cepstra


@kernel
def _cepstra(
    samples: np.ndarray, starts: np.ndarray, window: np.ndarray, emphasis: float, out: np.ndarray
) -> None:
    order = out.shape[1]
    lags = (order // _LAGS + 1) * _LAGS
    # Whole vectors, then zeros for the lags to run into.
    length = (len(window) + 31) // 32 * 32
    frames = np.zeros((2, length + lags))
    correlation = np.ones((lags, _BLOCK))
    predictor = np.empty((order + 1, _BLOCK))
    cepstrum = np.empty((order + 1, _BLOCK))
    for first in range(0, len(starts), _BLOCK):
        count = min(_BLOCK, len(starts) - first)
        _weigh(samples, starts[first], window, emphasis, frames[0])
        for lane in range(count):
            # One frame ahead, so that its stores have landed before shifted loads need them.
            if lane + 1 < count:
                _weigh(samples, starts[first + lane + 1], window, emphasis, frames[(lane + 1) % 2])
            _autocorrelate(frames[lane % 2], length, correlation, lane)
        stable = _levinson(correlation, predictor)
        _to_cepstrum(predictor, cepstrum)
        for lane in range(count):
            for k in range(order):
                out[first + lane, k] = cepstrum[k + 1, lane] if stable[lane] else np.nan


@kernel
def _weigh(
    samples: np.ndarray, start: int, window: np.ndarray, emphasis: float, frame: np.ndarray
) -> None:
    now = samples[start : start + len(window)]
    if start == 0:
        frame[0] = window[0] * now[0]
        for n in range(1, len(window)):
            frame[n] = window[n] * (now[n] - emphasis * now[n - 1])
    else:
        before = samples[start - 1 :]
        for n in range(len(window)):
            frame[n] = window[n] * (now[n] - emphasis * before[n])


@kernel
def _autocorrelate(frame: np.ndarray, length: int, correlation: np.ndarray, lane: int) -> None:
    for lag in range(0, len(correlation), _LAGS):
        later = frame[lag:]
        r0 = r1 = r2 = r3 = r4 = 0.0
        for n in range(length):
            r0 += frame[n] * later[n]
            r1 += frame[n] * later[n + 1]
            r2 += frame[n] * later[n + 2]
            r3 += frame[n] * later[n + 3]
            r4 += frame[n] * later[n + 4]
        for offset, total in enumerate((r0, r1, r2, r3, r4)):
            correlation[lag + offset, lane] = total


@kernel
def _levinson(r: np.ndarray, a: np.ndarray) -> np.ndarray:
    """Fill a[1:] so that 1 / (1 - sum a_k z^-k) fits r. Return which lanes are stable."""
    error = r[0].copy()
    least = r[0].copy()
    reflection = np.empty(_BLOCK)
    earlier = np.empty_like(a)
    for m in range(1, len(a)):
        for lane in range(_BLOCK):
            reflection[lane] = r[m, lane]
        for k in range(1, m):
            for lane in range(_BLOCK):
                earlier[k, lane] = a[k, lane]
                reflection[lane] -= a[k, lane] * r[m - k, lane]
        for lane in range(_BLOCK):
            a[m, lane] = reflection[lane] / error[lane]
            error[lane] *= 1 - a[m, lane] ** 2
            least[lane] = min(least[lane], error[lane])
        for k in range(1, m):
            for lane in range(_BLOCK):
                a[k, lane] -= a[m, lane] * earlier[m - k, lane]
    return (least > 0) & (error > 0)


@kernel
def _to_cepstrum(a: np.ndarray, c: np.ndarray) -> None:
    """c_m = a_m + sum over k < m of (k / m) c_k a_(m-k)."""
    total = np.empty(_BLOCK)
    for m in range(1, len(a)):
        total[:] = 0
        for k in range(1, m):
            for lane in range(_BLOCK):
                total[lane] += k * c[k, lane] * a[m - k, lane]
        for lane in range(_BLOCK):
            c[m, lane] = a[m, lane] + total[lane] / m


def constant_runs(samples: np.ndarray, shortest: int) -> np.ndarray:
    """Return the start and stop of each run of `shortest` or more equal samples, over (run, 2).

    >>> constant_runs(np.array([1, 0, 0, 0, 2, 2, 3]), 3).tolist()
    [[1, 4]]
    """
    return _constant_runs(plain(samples, np.float32), max(shortest, 2))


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
