import numpy as np
import pytest
from scipy.stats import multivariate_normal

import pcdcube as pc
from pcdcube.evidence.models.joint import speakers as speaker_model
from pcdcube.evidence.models.joint.model import JointModel
from pcdcube.evidence.trials.metrics import LN10, measure
from pcdcube.features.pooling import Samples
from pcdcube.features.population import KNOWN, QUESTIONED, Population, Side
from pcdcube.simulate.cepstral_conditions import CONDITIONS, CepstralSimulator


class GaussianSpeakers:
    """Voices whose vowels covary, with sessions, contexts and tokens as the model supposes."""

    def __init__(self, vowels, width, shared=1.0):
        rng, self.shape = np.random.default_rng(0), (vowels, width)
        size = vowels * width
        own_vowel = np.kron(np.eye(vowels), np.ones((width, width)))
        voice, token = rng.normal(size=(2, size, size))
        self.between = 0.7 * voice @ voice.T / size * np.maximum(own_vowel, shared)
        self.within = token @ token.T / size * own_vowel + 0.5 * np.eye(size)
        self.contexts = rng.normal(size=(vowels, 2, width))

    def draw(self, count, tokens=2):
        """A fold has a hundred speakers, so that training leaves none out."""
        rng = np.random.default_rng([count, tokens])

        def normal(covariance, *shape):
            flat = rng.multivariate_normal(np.zeros(len(covariance)), covariance, shape)
            return flat.reshape(*shape, *self.shape)

        cells = normal(self.between, count, 1, 1) + normal(0.2 * self.within, count, 2, 1)
        noise = normal(self.within / tokens, count, 2, 1, 2).swapaxes(3, 4)
        cells = cells[..., None, :] + noise + self.contexts + 3
        sides = (Side.of(cells, np.full(cells.shape[:-1], tokens), session) for session in (0, 1))
        return Population.of(*sides, np.arange(count) // 100)

    def true_log_lr(self, known, questioned):
        def deviations(samples):
            contexts = np.einsum("svc,vcf->svf", samples.contexts, self.contexts)
            for mean, tokens in zip(samples.means - contexts - 3, samples.tokens, strict=True):
                n = tokens.repeat(self.shape[1])
                total = self.between + self.within * (0.2 + 1 / np.maximum(n, 1))
                yield mean.ravel()[n > 0], total[n > 0][:, n > 0], n > 0

        def log_lr(x, a, in_x, y, b, in_y):
            across, log_pdf = self.between[in_x][:, in_y], multivariate_normal.logpdf
            both = log_pdf([*x, *y], cov=np.block([[a, across], [across.T, b]]))
            return both - log_pdf(x, cov=a) - log_pdf(y, cov=b)

        return np.array(
            [[log_lr(*k, *q) for q in deviations(questioned)] for k in deviations(known)]
        )


def trained(population):
    vowels, _, width = population.known.cells.shape[3:]
    axes = np.broadcast_to(np.eye(width), (vowels, 1, width, width))
    (model,) = JointModel.train(population, np.ones((1, population.folds.max() + 1), bool), axes)
    return model


def prepared(model, known, questioned):
    return model.prepare(known, KNOWN), model.prepare(questioned, QUESTIONED)


def scores(model, known, questioned):
    return model.score(*prepared(model, known, questioned))[:, 0]


def without(samples, vowels):
    kept = ~np.isin(np.arange(samples.tokens.shape[1]), vowels)
    return Samples(samples.means * kept[:, None], samples.contexts, samples.tokens * kept)


@pytest.fixture(autouse=True, scope="module")
def _no_floor():
    """The floor under the session's variance is a deliberate bias, which no data would remove."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(speaker_model, "_LEAST_SESSION_VARIANCE", 0)
        yield


@pytest.fixture(scope="module")
def speakers():
    return GaussianSpeakers(vowels=3, width=3)


@pytest.fixture(scope="module")
def model(speakers):
    return trained(speakers.draw(20_000))


def test_it_converges_to_the_true_ratio(speakers, model):
    tested = speakers.draw(12).compared()
    expected = speakers.true_log_lr(*tested)
    models = trained(speakers.draw(40)), trained(speakers.draw(1000)), model
    errors = [abs(scores(own, *tested)[0] - expected).mean() for own in models]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.05 * abs(expected).mean()


@pytest.mark.parametrize(("tokens", "absent"), [(1, []), (20, []), (2, [0]), (2, [1, 2])])
def test_it_stays_near_the_true_ratio_for_other_lengths(speakers, model, tokens, absent):
    """The posterior is then not quite diagonal. With vowels absent, that understates the LR."""
    known, questioned = speakers.draw(20, tokens).compared()
    questioned = without(questioned, absent)
    found, expected = scores(model, known, questioned)[0], speakers.true_log_lr(known, questioned)
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > (0.85 if absent else 0.999)
    understated_by, _ = np.polyfit(found.ravel(), expected.ravel(), 1)
    assert 0.95 < understated_by < (1.6 if absent else 1.05)


def test_information_is_the_mean_log_lr_of_one_speaker(speakers, model):
    sides = prepared(model, *speakers.draw(3000).compared())
    log_lr, information = [], []
    for part in np.arange(3000).reshape(10, -1):
        pair = [side.take(part) for side in sides]
        log_lr.append(model.score(*pair)[0, 0].diagonal())
        information.append(model.information(*pair)[0, 0].diagonal())
    total = speakers.between + (0.2 + 1 / 4) * speakers.within
    both = np.block([[total, speakers.between], [speakers.between, total]])
    mutual_information = np.linalg.slogdet(total).logabsdet - np.linalg.slogdet(both).logabsdet / 2
    assert np.mean(information) == pytest.approx(np.mean(log_lr), rel=0.05)
    assert np.mean(information) == pytest.approx(mutual_information, rel=0.05)


def test_the_sides_are_alike_and_need_a_vowel_in_common(speakers, model):
    known, questioned = speakers.draw(5).compared()
    found = scores(model, known, questioned)
    np.testing.assert_allclose(found[0], scores(model, questioned, known)[0].T, atol=1e-4)
    assert np.isnan(found[1:]).all() and model.scored_under(3).tolist() == [0, 0, 0]
    assert np.isnan(scores(model, without(known, [0]), without(questioned, [1, 2]))).all()


@pytest.mark.parametrize("sizes", [[1], [4, 3], [5, 5, 3]])
def test_many_vowels_are_dealt_into_stacks_whose_scores_add_up(sizes):
    vowels, first_vowels = sum(sizes), np.cumsum([0, *sizes[:-1]]).tolist()
    speakers = GaussianSpeakers(vowels, width=2, shared=0)
    model, tested = trained(speakers.draw(4000)), speakers.draw(8).compared()
    found, rows = scores(model, *tested), model.scored_under(vowels)
    assert np.flatnonzero(~np.isnan(found).all(axis=(1, 2))).tolist() == first_vowels
    np.testing.assert_array_equal(rows, np.repeat(first_vowels, sizes))
    for row in first_vowels:
        others = np.flatnonzero(rows != row)
        expected = speakers.true_log_lr(*(without(side, others) for side in tested))
        assert abs(found[row] - expected).mean() < 0.02 + 0.15 * abs(expected).mean()


def test_simulated_conditions_keep_the_ratios_honest_on_a_poor_line():
    cube = pc.simulate_cube(200, vowels=["a", "i"], channels=["mic"], repeats=1, order=10).compute()
    cells, tokens = (
        cube.lpcc.values[:, :, :, 0] * cube.coef.values,
        cube.n_tokens.values[:, :, :, 0],
    )
    simulator = CepstralSimulator.of(cube.attrs, cube.coef.values)
    sides = (Side.of(cells, tokens, session) for session in (0, 1))
    everyone = Population.of(*sides, np.arange(200) // 100, simulator)
    training = everyone.speakers(everyone.folds == 0)
    known, questioned = everyone.speakers(everyone.folds == 1).compared()
    shifts = simulator.shifts(questioned.means, CONDITIONS["a poor line"], [99])
    questioned = questioned._replace(means=questioned.means + shifts)

    def cllr(population):
        log10_lr = scores(trained(population), known, questioned)[0] / LN10
        return measure(log10_lr.diagonal(), log10_lr[~np.eye(100, dtype=bool)])["cllr"]

    assert cllr(training) < 0.7 < 1 < cllr(training._replace(simulator=None))


def test_evaluate_finds_the_band_that_holds_the_speakers():
    cube = pc.simulate_cube(60, speaker_band=(2000, 3000), vowels=["a"], speaker_effect=0.6)
    sides = "session=1,channel=mic", "session=2,channel=phone"
    result = pc.evaluate(cube, "200-1200,2000-3000", *sides, model="joint").compute()
    outside, inside = result.cllr.values.ravel()
    assert inside < 0.8 < 0.95 < outside < 1.1
    assert result.n_different.values.ravel().tolist() == [60 * 59 * 4] * 2
