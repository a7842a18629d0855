"""Formants from the poles of the LP model that a cepstrum describes.

An order that suits the cepstrum has spare poles, which fall between the formants, and the order
that suits formants depends on the speaker. So the model is stepped down through several orders,
and the three poles that look most like F1-F3 are taken from whichever order has them.
"""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel

_LOWEST_FORMANT = 150.0
_BROAD = 750.0  # Hz; a broader pole mostly shapes the spectrum's slope, and is free to pass over
_BROADEST = 1500.0  # Hz; a broader pole is never a formant
_BANDWIDTH_FLOOR = 50.0  # Hz; narrower than this is a harmonic's doing, and earns little
_SKIP_COST = 2.0
_ORDER_COST = 0.07
# A weak preference, as a log-normal prior, that settles which pole is which formant.
_TYPICAL = (500.0, 1550.0, 2700.0)
_LOG_SPREAD = (0.75, 0.65, 0.28)


def formant_frequencies(cepstra: np.ndarray, sample_rate: float) -> np.ndarray:
    """Turn (..., coef) into F1-F3 in Hz over (..., 3); NaN where there are no three resonances."""
    *outer, order = cepstra.shape
    usual = 2 * round(sample_rate / 2000)  # a resonance in each kilohertz
    rows = contiguous(cepstra, np.float64).reshape(-1, order)
    found = _formant_frequencies(rows, float(sample_rate), usual - 2, usual + 4)
    return found.reshape(*outer, 3)


@kernel
def _formant_frequencies(cepstra: np.ndarray, rate: float, lowest: int, highest: int) -> np.ndarray:
    rows, order = cepstra.shape
    formants = np.full((rows, 3), np.nan)
    models = np.zeros((order + 1, order + 1))
    frequencies, bandwidths = np.empty(order), np.empty(order)
    for row in range(rows):
        if not _stable_models(cepstra[row], models):
            continue
        record = np.inf
        for p in range(lowest, min(highest, order) + 1, 2):
            count = _resonances(models[p, : p + 1].copy(), rate, frequencies, bandwidths)
            cost, first, second, third = _best_three(frequencies[:count], bandwidths[:count])
            if cost + _ORDER_COST * p < record:
                record = cost + _ORDER_COST * p
                formants[row, 0] = frequencies[first]
                formants[row, 1] = frequencies[second]
                formants[row, 2] = frequencies[third]
    return formants


@kernel
def _stable_models(cepstrum: np.ndarray, models: np.ndarray) -> bool:
    """Put the LP polynomial of each order p into `models[p]`.

    The mean of several cepstra can have a pole outside the unit circle. Scaling c_k by r^k scales
    every pole by r, which draws it inside and leaves its frequency alone.
    """
    order = len(cepstrum)
    if not np.isfinite(cepstrum.sum()):
        return False
    full = models[order]
    full[0] = 1.0
    for n in range(1, order + 1):
        total = 0.0
        for k in range(1, n + 1):
            total += k * cepstrum[k - 1] * full[n - k]
        full[n] = -total / n
    for _ in range(20):
        if _step_down(models):
            return True
        for n in range(1, order + 1):
            full[n] *= 0.98**n
    return False


@kernel
def _step_down(models: np.ndarray) -> bool:
    """Run Levinson's recursion backwards from the last row. Return whether the model is stable."""
    for p in range(len(models) - 1, 0, -1):
        reflection = models[p, p]
        if abs(reflection) >= 1:
            return False
        for n in range(p):
            models[p - 1, n] = (models[p, n] - reflection * models[p, p - n]) / (1 - reflection**2)
    return True


@kernel
def _resonances(
    polynomial: np.ndarray, rate: float, frequencies: np.ndarray, bandwidths: np.ndarray
) -> int:
    """List the complex poles by rising frequency, and count them. `polynomial` is used up."""
    degree, count = len(polynomial) - 1, 0
    while degree > 1:
        pole = _root(polynomial[: degree + 1])
        if abs(pole.imag) < 1e-6:
            degree -= 1
            for n in range(1, degree + 1):
                polynomial[n] += pole.real * polynomial[n - 1]
            continue
        degree -= 2
        power = pole.real**2 + pole.imag**2
        polynomial[1] += 2 * pole.real
        for n in range(2, degree + 1):
            polynomial[n] += 2 * pole.real * polynomial[n - 1] - power * polynomial[n - 2]
        frequency = np.arctan2(abs(pole.imag), pole.real) * rate / (2 * np.pi)
        bandwidth = -np.log(power) * rate / (2 * np.pi)
        if frequency > _LOWEST_FORMANT and bandwidth < _BROADEST:
            place = count
            while place and frequencies[place - 1] > frequency:
                frequencies[place], bandwidths[place] = (
                    frequencies[place - 1],
                    bandwidths[place - 1],
                )
                place -= 1
            frequencies[place], bandwidths[place] = frequency, bandwidth
            count += 1
    return count


@kernel
def _root(polynomial: np.ndarray) -> complex:
    """Find one root by Laguerre's method. Coefficients run from the highest power down."""
    degree = len(polynomial) - 1
    z = 0.1 + 0.8j
    for iteration in range(1, 200):
        value = slope = half_curve = 0j
        for coefficient in polynomial:
            half_curve = half_curve * z + slope
            slope = slope * z + value
            value = value * z + coefficient
        spread = np.sqrt((degree - 1) * ((degree - 1) * slope**2 - 2 * degree * value * half_curve))
        divisor = slope + spread if (slope * spread.conjugate()).real >= 0 else slope - spread
        step = degree * value * divisor.conjugate() / (divisor.real**2 + divisor.imag**2 + 1e-300)
        z -= step if iteration % 10 else 0.5 * step  # an odd step breaks the method's rare cycles
        if step.real**2 + step.imag**2 < 1e-12:
            break
    return z


@kernel
def _best_three(frequencies: np.ndarray, bandwidths: np.ndarray) -> tuple[float, int, int, int]:
    """Choose three poles that are sharp, plausibly placed, and pass over no other sharp pole."""
    count = min(len(frequencies), 5)
    costs = np.empty((3, count))
    passed = 0.0  # the cost of passing over every pole so far
    for pole in range(count):
        breadth = np.log((bandwidths[pole] + _BANDWIDTH_FLOOR) / (_BROAD + _BANDWIDTH_FLOOR))
        skip = _SKIP_COST * max(-breadth, 0.0)
        passed += skip
        for formant in range(3):
            oddness = np.log(frequencies[pole] / _TYPICAL[formant]) / _LOG_SPREAD[formant]
            costs[formant, pole] = breadth + oddness**2 / 2 - skip
        costs[2, pole] += passed
    best = (np.inf, 0, 0, 0)
    for third in range(2, count):
        for second in range(1, third):
            for first in range(second):
                cost = costs[0, first] + costs[1, second] + costs[2, third]
                if cost < best[0]:
                    best = (cost, first, second, third)
    return best
