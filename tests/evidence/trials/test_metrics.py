import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from pcdcube import PcdcubeError
from pcdcube.evidence.models.distributions import fit_distribution
from pcdcube.evidence.trials.metrics import cross_entropy, fit_pav, measure
from tests.oracles import SCIPY, llreval_metrics

# Eighths make many ties, and are exact in float32.
log10_lrs = st.lists(st.integers(-60, 60).map(lambda n: n / 8), min_size=1, max_size=40)


def test_check_values():
    found = measure([2, 1, 0.5, -0.5], [-2, -1, -0.3, 0.7, -1.5, -3])
    expected = [0.6067163668, 0.4045627477, 0.2]
    assert [found[name] for name in ("cllr", "cllr_min", "eer")] == pytest.approx(
        expected, abs=1e-7
    )


@settings(derandomize=True, deadline=None, max_examples=100)
@given(log10_lrs, log10_lrs)
def test_any_lrs_match_llreval(same, different):
    is_same = np.arange(len(same) + len(different)) < len(same)
    expected = llreval_metrics(np.array(same + different) * np.log(10), is_same)
    assert measure(same, different) == pytest.approx(expected, abs=2e-5)
    blocks = fit_pav(same, different)
    calibrated = measure(blocks.calibrate(same), blocks.calibrate(different))
    assert calibrated["cllr"] == pytest.approx(expected["cllr_min"], abs=1e-6)


def test_cross_entropy_is_the_mean_surprise_at_the_truth():
    same, different = np.array([2, 1, 0.5, -0.5]), np.array([-2, -1, -0.3, 0.7, -1.5, -3])
    for prior in (0.01, 0.5, 0.9):
        odds = prior / (1 - prior)
        if_same, if_different = (odds * 10**x / (1 + odds * 10**x) for x in (same, different))
        bits = -prior * np.log2(if_same).mean() - (1 - prior) * np.log2(1 - if_different).mean()
        assert cross_entropy(same, different, np.log10([odds])) == pytest.approx([bits])


@pytest.mark.parametrize("shape", [0.3, 2, 400])
@pytest.mark.parametrize("model", SCIPY)
def test_fits_match_scipy(model, shape):
    scores = stats.gamma(shape, scale=0.02).rvs(500, random_state=1)
    family, fixed = SCIPY[model]
    theirs = family.logpdf(scores, *family.fit(scores, **fixed))
    fit = fit_distribution([*scores, np.nan], model)
    np.testing.assert_allclose(fit.log_pdf(scores), theirs, atol=2e-3)
    assert fit.log_likelihood >= theirs.sum() - 1e-8
    assert fit.aic == pytest.approx(4 - 2 * theirs.sum(), abs=1e-3)
    assert fit.bic == pytest.approx(2 * np.log(500) - 2 * theirs.sum(), abs=1e-3)


@pytest.mark.parametrize("scores", [[1], [2, 2], [0, 1], [1, np.inf]])
def test_unusable_scores_are_refused(scores):
    with pytest.raises(PcdcubeError, match="unequal distances"):
        fit_distribution(scores)
