"""Four distributions for distances, fitted by maximum likelihood with their location at 0.

Each takes its two parameters on a last axis, and works on many fits at once.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from pcdcube.errors import PcdcubeError, require_choice

_HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
# Scores whose relative variance is less than this are equal, to float32's precision.
_LEAST_VARIANCE = 1e-10


class LogLinear(NamedTuple):
    """For a family whose log density is a + b log x + c x: sums fit it, and a kernel applies it."""

    #: The parameters, from the means of x and of log x.
    from_means: Callable[[np.ndarray, np.ndarray], np.ndarray]
    #: a, b and c, from the parameters.
    terms: Callable[[Any, Any], tuple[Any, Any, Any]]


class Family(NamedTuple):
    """A family of distributions."""

    parameters: tuple[str, str]
    #: From positive values (point,) and weights (..., point) that sum to 1. NaN if they are equal.
    fit: Callable[[np.ndarray, np.ndarray], np.ndarray]
    log_pdf: Callable[[Any, Any, Any], np.ndarray]
    #: Where the ratio of a first density to a second turns, and whether that is its peak.
    turn: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    log_linear: LogLinear | None = None


def _gamma_from_means(mean: np.ndarray, mean_log: np.ndarray) -> np.ndarray:
    """Solve log(shape) - digamma(shape) = log(mean) - mean_log for shape and scale."""
    target = np.log(mean) - mean_log
    target = np.where(target > _LEAST_VARIANCE, target, np.nan)
    # Minka's approximate inverse is within 1.5%; each correction of its argument gains a factor 40.
    argument = target
    for correction in range(5, -1, -1):
        shape = (3 - argument + np.sqrt((argument - 3) ** 2 + 24 * argument)) / (12 * argument)
        if correction:
            argument = argument * target / (np.log(shape) - digamma(shape))
    return np.stack([shape, mean / shape], axis=-1)


def _gamma_terms(shape: Any, scale: Any) -> tuple[Any, Any, Any]:
    return -gammaln(shape) - shape * np.log(scale), shape - 1, -1 / scale


def _gamma_log_pdf(x: Any, shape: Any, scale: Any) -> np.ndarray:
    a, b, c = _gamma_terms(shape, scale)
    return a + b * np.log(x) + c * x


def _gamma_turn(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    steeper = 1 / first[..., 1] - 1 / second[..., 1]
    return (first[..., 0] - second[..., 0]) / steeper, steeper > 0


def _fit_normal(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    mean, square = weights @ values, weights @ values**2
    variance = square - mean**2
    deviation = np.sqrt(np.where(variance > _LEAST_VARIANCE * square, variance, np.nan))
    return np.stack([mean, deviation], axis=-1)


def _normal_log_pdf(x: Any, mean: Any, deviation: Any) -> np.ndarray:
    return -(((x - mean) / deviation) ** 2) / 2 - np.log(deviation) - _HALF_LOG_TWO_PI


def _normal_turn(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    a, b = first[..., 1] ** -2, second[..., 1] ** -2
    return (a * first[..., 0] - b * second[..., 0]) / (a - b), a > b


def _lognormal_turn(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    log_turn, peak = _normal_turn(first, second)
    return np.exp(log_turn), peak


def _fit_weibull(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method in log(shape), from the shape that the variance of log x implies."""
    logs = np.log(values)
    mean_log, deviation = np.moveaxis(_fit_normal(logs, weights), -1, 0)
    centred = np.where(weights > 0, logs - mean_log[..., None], 0)
    top = centred.max(axis=-1, keepdims=True)
    shape = math.pi / math.sqrt(6) / deviation
    for _ in range(100):
        tilted = weights * np.exp(shape[..., None] * (centred - top))
        total = tilted.sum(axis=-1)
        scale = np.exp(mean_log + top[..., 0] + np.log(total) / shape)
        mean = np.vecdot(tilted, centred) / total
        variance = np.vecdot(tilted * centred, centred) / total - mean**2
        step = np.log(shape * mean) / (1 + shape * variance / mean)
        if not np.any(abs(step) > 1e-9):
            break
        shape = shape * np.exp(-np.clip(step, -0.5, 0.5))
    return np.stack([shape, scale], axis=-1)


def _weibull_log_pdf(x: Any, shape: Any, scale: Any) -> np.ndarray:
    power = shape * np.log(x / scale)
    return np.log(shape / x) + power - np.exp(power)


def _weibull_turn(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve k (x/s)^k = (k - j) + j (x/t)^j in log x, where k is the greater shape."""
    peak = first[..., 0] > second[..., 0]
    k, s = np.moveaxis(np.where(peak[..., None], first, second), -1, 0)
    j, t = np.moveaxis(np.where(peak[..., None], second, first), -1, 0)
    at = np.log(s)
    for _ in range(30):  # the difference of the two sides' logarithms is concave and rising
        term = np.log(j) + j * (at - np.log(t))
        right = np.logaddexp(np.log(k - j), term)
        at = at - (np.log(k) + k * (at - np.log(s)) - right) / (k - j * np.exp(term - right))
    return np.exp(at), peak


FAMILIES = {
    "normal": Family(("mean", "sd"), _fit_normal, _normal_log_pdf, _normal_turn),
    "gamma": Family(
        ("shape", "scale"),
        lambda values, weights: _gamma_from_means(weights @ values, weights @ np.log(values)),
        _gamma_log_pdf,
        _gamma_turn,
        LogLinear(_gamma_from_means, _gamma_terms),
    ),
    "weibull": Family(("shape", "scale"), _fit_weibull, _weibull_log_pdf, _weibull_turn),
    "lognormal": Family(
        ("mean_log", "sd_log"),
        lambda values, weights: _fit_normal(np.log(values), weights),
        lambda x, mean, deviation: _normal_log_pdf(np.log(x), mean, deviation) - np.log(x),
        _lognormal_turn,
    ),
}


class Fit(NamedTuple):
    """One fitted distribution, with its information criteria: the lower, the better."""

    model: str
    parameters: dict[str, float]
    log_likelihood: float
    aic: float
    bic: float

    def log_pdf(self, x: Any) -> np.ndarray:
        """Return the natural logarithm of the density at positive `x`."""
        return FAMILIES[self.model].log_pdf(np.asarray(x, float), *self.parameters.values())


def fit_distribution(scores: Any, model: str = "gamma") -> Fit:
    """Fit ``normal``, ``gamma``, ``weibull`` or ``lognormal`` to distances, skipping NaN.

    With two parameters, n scores and the greatest log likelihood L, AIC = 4 - 2 L and
    BIC = 2 log n - 2 L.

    >>> scores = np.random.default_rng(0).gamma(2, 3, 100_000)
    >>> {name: round(value, 1) for name, value in fit_distribution(scores).parameters.items()}
    {'shape': 2.0, 'scale': 3.0}
    """
    require_choice("model", model, FAMILIES)
    values = np.asarray(scores, float).ravel()
    values = values[~np.isnan(values)]
    if len(values) < 2 or not 0 < values.min() < values.max() < np.inf:
        raise PcdcubeError("A fit needs two or more unequal distances, all finite and above 0.")
    family = FAMILIES[model]
    fitted = family.fit(values, np.full(len(values), 1 / len(values))).tolist()
    likelihood = float(family.log_pdf(values, *fitted).sum())
    criteria = (4 - 2 * likelihood, 2 * math.log(len(values)) - 2 * likelihood)
    return Fit(model, dict(zip(family.parameters, fitted, strict=True)), likelihood, *criteria)
