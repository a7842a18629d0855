import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from pcdcube.kernels.joint import LEAST_VARIANCE, pair_log_precisions, pair_squares, posteriors


def mixture(rng, components, dimensions, factors):
    means = rng.normal(0, 0.2, (components, dimensions))
    loadings = rng.normal(0, 0.5, (dimensions, factors)) + rng.normal(
        0, 0.03, (components, dimensions, factors)
    )
    rest = rng.normal(0, 0.2, (components, dimensions, dimensions))
    return means, loadings @ loadings.mT + rest @ rest.mT, loadings


def found_posteriors(*arrays):
    return posteriors(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def plain_posterior(sample, tokens, means, covariances, loadings):
    used, by_component = tokens > 0, []
    for mean, covariance, loading in zip(means, covariances, loadings, strict=True):
        total, gap = covariance[used][:, used] + np.diag(1 / tokens[used]), (sample - mean)[used]
        gain = np.linalg.solve(total, loading[used]).T
        density = multivariate_normal.logpdf(gap, cov=total) + used.sum() * np.log(2 * np.pi) / 2
        square = gap @ np.linalg.solve(total, gap)
        by_component.append((square, density, gain @ gap, 1 - np.diag(gain @ loading[used])))
    squares, densities, centres, variances = map(np.array, zip(*by_component, strict=True))
    weights = softmax(densities)
    mean = weights @ centres
    return squares, densities, mean, np.minimum(weights @ (variances + centres**2) - mean**2, 1)


@pytest.mark.parametrize(
    ("components", "dimensions", "factors"),
    [(1, 1, 1), (3, 7, 5), (2, 8, 8), (4, 9, 12), (3, 33, 17), (2, 70, 72)],
)
def test_posteriors_match_scipy(components, dimensions, factors):
    rng = np.random.default_rng(dimensions)
    model = mixture(rng, components, dimensions, factors)
    samples = rng.normal(size=(12, dimensions))
    # Neighbours share their tokens in pairs, and most lack some dimensions.
    tokens = rng.choice([0, 1, 2, 7, 300], (6, dimensions)).repeat(2, axis=0)
    tokens[:, -1] = np.arange(1, 7).repeat(2)
    tokens[4:6] = 3
    plain = [plain_posterior(*own, *model) for own in zip(samples, tokens, strict=True)]
    found = found_posteriors(samples, tokens, *model)
    for own, expected in zip(found, zip(*plain, strict=True), strict=True):
        np.testing.assert_allclose(own, expected, rtol=2e-4, atol=2e-4)


def test_a_sample_without_tokens_keeps_the_prior_and_disturbs_no_neighbour():
    rng = np.random.default_rng(0)
    model, samples = mixture(rng, 3, 9, 4), np.tile(rng.normal(size=9), (4, 1))
    squares, _, means, variances = found_posteriors(
        samples, np.outer([0, 2, 0, 2], [1] * 9), *model
    )
    assert not squares[::2].any() and not means[::2].any()
    np.testing.assert_allclose(variances[::2], 1)
    np.testing.assert_array_equal(means[1], means[3])


def test_no_number_of_tokens_fixes_a_factor_exactly():
    identity = np.eye(4)[None]
    *_, variances = found_posteriors(np.ones((1, 4)), [[1e9] * 4], [[0] * 4], identity, identity)
    np.testing.assert_allclose(variances, LEAST_VARIANCE)


@pytest.mark.parametrize(("known", "questioned", "factors"), [(1, 1, 4), (3, 37, 12), (5, 8, 128)])
@pytest.mark.parametrize("most", [3, 1 / LEAST_VARIANCE])
def test_pair_sums_match_numpy(known, questioned, factors, most):
    rng = np.random.default_rng(0)
    p, q = (rng.uniform(0, most, (n, factors)).astype(np.float32) for n in (known, questioned))
    a, b = ((1 + x) * rng.standard_normal(x.shape, np.float32) for x in (p, q))
    precisions, means = 1 + p[:, None].astype(float) + q, a[:, None].astype(float) + b
    squares, logs = (means**2 / precisions).sum(axis=-1) / 2, np.log(precisions).sum(axis=-1) / 2
    np.testing.assert_allclose(pair_squares(a, p, b.T.copy(), q.T.copy()), squares, rtol=1e-5)
    np.testing.assert_allclose(pair_log_precisions(p, q.T.copy()), logs, rtol=1e-5)
