from dataclasses import replace

import dask
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import pcdcube as pc
from pcdcube.evidence.models.covariances import Covariances
from pcdcube.evidence.models.mvkd import Mvkd, kernel_axes
from pcdcube.evidence.models.table import MODELS
from pcdcube.evidence.models.two_covariance import TwoCovariance
from pcdcube.evidence.trials.metrics import measure
from pcdcube.features.kinds import feature_bands
from pcdcube.features.pooling import Samples
from pcdcube.features.population import KNOWN, QUESTIONED, Population, Side

SIDES = ("session=1,channel=mic", "session=2,channel=phone")


def all_axes(width):
    return np.eye(width)[None, None]


def samples(means, tokens):
    means = np.atleast_2d(means)[:, None]
    tokens = np.broadcast_to(tokens, len(means))[:, None].astype(float)
    return Samples(means, np.zeros((len(means), 1, 1)), tokens)


def scored(model, known, questioned):
    return model.score(model.prepare(known, KNOWN), model.prepare(questioned, QUESTIONED))


@pytest.fixture
def glass(real_data):
    """The measurements, their mean, and their covariances within and between items."""
    table = pd.read_csv(real_data / "glass.csv")
    values = table[["logKO", "logCaO", "logFeO"]].to_numpy().reshape(200, 12, 3)
    within = np.mean([np.cov(item.T) for item in values], axis=0)
    return values, values.mean(axis=(0, 1)), within, np.cov(values.mean(axis=1).T) - within / 12


def glass_ratios(model, values):
    recovered = samples([values[0, 6:].mean(axis=0), values[1, 6:].mean(axis=0)], 6)
    return np.exp(scored(model, samples(values[0, :6].mean(axis=0), 6), recovered).ravel())


def test_two_covariance_gives_the_published_glass_ratios(glass):
    values, mean, within, between = glass
    fitted = Covariances(
        context_effects=np.zeros((1, 2, 1, 1, 3)),
        centres=np.tile(mean, (1, 2, 1, 1)),
        between=np.tile(between, (1, 1, 2, 2)),
        within=np.tile(within, (1, 2, 1, 1, 1)),
        inverse_tokens=np.full((1, 2, 1), 1 / 6),
    )
    (model,) = TwoCovariance.of(fitted, all_axes(3))
    np.testing.assert_allclose(glass_ratios(model, values), [51.142431, 0.028999076], rtol=2e-4)


def test_mvkd_gives_the_published_glass_ratios(glass):
    values, _, within, between = glass
    kernel = kernel_axes(within[None], between[None], np.full((1, 1, 1), 200), all_axes(3))
    model = Mvkd(np.zeros((2, 1, 3)), values.mean(axis=1)[None], *kernel)
    np.testing.assert_allclose(glass_ratios(model, values), [20.589667, 0.011613920], rtol=1e-5)


def test_mvkd_trains_to_those_ratios(glass):
    values = glass[0]
    cells = values.reshape(200, 2, 6, 1, 1, 3)
    sides = (Side.of(cells, np.ones(cells.shape[:-1]), session) for session in (0, 1))
    population = Population.of(*sides, np.zeros(200, int))
    (model,) = Mvkd.train(population, np.ones((1, 1), bool), all_axes(3))
    # Training removes a mean for each side, which the published model does not.
    model = replace(model, centres=np.broadcast_to(glass[1], (2, 1, 3)))
    np.testing.assert_allclose(glass_ratios(model, values), [20.589667, 0.011613920], rtol=0.05)


def test_mvkd_with_unequal_counts_matches_its_integral():
    background, bandwidth, y = np.array([-1.0, 0.2, 0.5, 2.0]), 0.3, np.linspace(-9, 9, 20001)
    model = Mvkd(
        np.zeros((2, 1, 1)), background[None, :, None], all_axes(1), np.full((1, 1, 1), bandwidth)
    )
    prior = np.mean([multivariate_normal.pdf(y, mean, bandwidth) for mean in background], axis=0)
    a, b = multivariate_normal.pdf(y, 0.4, 1 / 7), multivariate_normal.pdf(y, 0.9, 1 / 2)
    both, first, second = (np.trapezoid(prior * f, y) for f in (a * b, a, b))
    found = scored(model, samples([0.4], 7), samples([0.9], 2)).item()
    assert found == pytest.approx(np.log(both / first / second), abs=1e-5)


def test_two_covariance_converges_to_the_true_ratio():
    rng = np.random.default_rng(0)
    speaker, token, channel = rng.normal(size=(3, 4, 4)) * [[[0.7]], [[1]], [[0.3]]]
    channel += np.eye(4)
    between, noise = speaker @ speaker.T, token @ token.T + np.eye(4)
    contexts = rng.normal(size=(3, 4))

    def draw(count):
        tokens = rng.integers(1, 6, (count, 2, 1, 1, 3))
        cells = rng.multivariate_normal(np.zeros(4), between, (count, 1, 1, 1, 1)) + contexts
        cells = cells + rng.multivariate_normal(np.zeros(4), 0.1 * noise, (count, 2, 1, 1, 1))
        scatter = rng.multivariate_normal(np.zeros(4), noise, tokens.shape)
        cells = cells + scatter / np.sqrt(tokens)[..., None]
        sides = Side.of(cells, tokens, 0), Side.of(cells @ channel.T + 5, tokens, 1)
        return Population.of(*sides, np.zeros(count, int))

    def truth(known, questioned, i, j):
        x = known.means[i, 0] - known.contexts[i, 0] @ contexts
        z = np.linalg.solve(channel, questioned.means[j, 0] - 5)
        z -= questioned.contexts[j, 0] @ contexts
        a, b = (between + (0.1 + 1 / n) * noise for n in (known.tokens[i], questioned.tokens[j]))
        both = multivariate_normal.logpdf([*x, *z], cov=np.block([[a, between], [between, b]]))
        return both - multivariate_normal.logpdf(x, cov=a) - multivariate_normal.logpdf(z, cov=b)

    tested = draw(12).compared()
    expected = np.array([[truth(*tested, i, j) for j in range(12)] for i in range(12)])
    errors = []
    for count in (100, 2000, 60_000):
        (model,) = TwoCovariance.train(draw(count), np.ones((1, 1), bool), all_axes(4))
        errors.append(abs(scored(model, *tested)[0, 0] - expected).mean())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.02 * abs(expected).mean()


@pytest.mark.parametrize("name", ["two-covariance", "mvkd"])
@pytest.mark.parametrize("validation", ["speakers", "pooled"])
def test_a_sweep_equals_a_plain_refit_for_each_pair_of_folds(name, validation):
    cube = pc.simulate_cube(23, vowels=["a", "i"], missing=0.4).compute()
    bands = "1900-2400,0-2000"
    result = pc.evaluate(cube, bands, *SIDES, model=name, validation=validation).compute()
    folds = result.fold.sel(speaker=cube.speaker).values
    cells, tokens = cube.lpcc.values[..., 1:, :, :] * cube.coef.values, cube.n_tokens.values
    axes = feature_bands(cube.sel(vowel=["i"]), bands, ["cepstra"]).axes["cepstra"]

    def population(kept):
        sides = (Side.of(cells[kept, :, :, n], tokens[kept, :, :, n, 1:], n) for n in (0, 1))
        return Population.of(*sides, np.zeros(kept.sum(), int))

    scores, owner = np.empty((2, 46, 46)), folds.repeat(2)
    for a, b in np.ndindex(folds.max() + 1, folds.max() + 1):
        kept = ~np.isin(folds, [a, b]) | (validation == "pooled")
        (model,) = MODELS[name].train(population(kept), np.ones((1, 1), bool), axes)
        block = scored(
            model, population(folds == a).compared()[0], population(folds == b).compared()[1]
        )
        scores[np.ix_([0, 1], owner == a, owner == b)] = block[0] / np.log(10)
    same = np.equal.outer(np.arange(46) // 2, np.arange(46) // 2)
    for band, matrix in enumerate(scores):
        for metric, value in measure(matrix[same], matrix[~same]).items():
            assert result[metric].values[1, band] == pytest.approx(value, rel=1e-3, abs=1e-4)


def test_a_sweep_is_lazy_and_finds_the_band_that_holds_the_speakers():
    cube = pc.simulate_cube(600, speaker_band=(2000, 3000), vowels=["a"]).chunk(speaker=250)

    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        bands = "200-700,2200-2700"
        result = pc.evaluate(cube.sel(vowel="a"), bands, *SIDES, model="two-covariance")
    outside, inside = result.cllr.values
    assert inside < 0.85 < 0.98 < outside < 1.02
    assert (result.cllr_cal < 0.02).all()
    assert result.n_different.values.tolist() == [600 * 599 * 4] * 2


@pytest.mark.parametrize("model", ["two-covariance", "mvkd"])
def test_an_empty_vowel_has_no_trials_and_a_token_never_meets_itself(model):
    cube = pc.simulate_cube(12, vowels=["a", "i"]).compute()
    cube.lpcc.loc[{"vowel": "a"}], cube.n_tokens.loc[{"vowel": "a"}] = np.nan, 0
    sides = (SIDES[0], "session=1,channel=phone")
    result = pc.evaluate(cube, "0-1000", *sides, model=model, same_session=True).squeeze()
    assert result.n_same.values.tolist() == [0, 24]
    assert np.isnan(result.cllr.values).tolist() == [True, False]


def test_a_sweep_refuses_tokens_that_are_on_both_sides():
    cube = pc.simulate_cube(8, vowels=["a"]).compute()
    cube.lpcc[2, 1, :, 1] = cube.lpcc.values[5, 0, :, 0]
    with pytest.raises(pc.PcdcubeError, match="known s6 and questioned s3"):
        pc.evaluate(cube, "full", *SIDES, model="two-covariance").compute()


def test_formants_are_features_without_bands():
    cube = pc.simulate_cube(20, vowels=["i"], speaker_effect=0.2, token_noise=0.1)
    options = {"model": "two-covariance", "features": "formants"}
    result = pc.evaluate(cube, None, *SIDES, **options)
    assert result.cllr_min.sel(band="F1-F3").values < 0.95
    with pytest.raises(pc.PcdcubeError, match="Formants have no bands"):
        pc.evaluate(cube, "0-1000", *SIDES, **options)
