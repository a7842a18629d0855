import numpy as np
import pytest

from pcdcube.evidence.trials.bounds import bounds_for_speakers, count_above, elub
from tests.oracles import plain_elub


def bounds(same, different):
    return elub(count_above(same), count_above(different), len(same), len(different))


@pytest.mark.parametrize(("n_same", "n_different"), [(4, 6), (30, 870), (500, 20_000)])
@pytest.mark.parametrize(("gap", "bias"), [(0.2, 0), (1, 0), (3, 0), (2, 1.5), (2, -1)])
def test_elub_matches_a_plain_search(n_same, n_different, gap, bias):
    rng = np.random.default_rng(0)
    same, different = rng.normal(bias + gap, 1, n_same), rng.normal(bias - gap, 1, n_different)
    assert bounds(same, different) == plain_elub(same, different)


def test_elub_stays_within_the_numbers_of_trials():
    assert bounds(np.full(99, 9.0), np.full(999, -9.0)) == pytest.approx((-2, 3), abs=0.011)
    assert bounds([-1.0, -2.0], [1.0, 2.0]) == (0, 0)


@pytest.mark.parametrize(("speakers", "pairs", "most"), [(10, 45, 45), (20, 90, 90), (10, 999, 45)])
def test_perfect_trials_are_bounded_by_the_speakers_and_their_pairs(speakers, pairs, most):
    above = np.array([count_above(np.array([9.0])), count_above(np.array([-9.0]))])
    lower, upper = bounds_for_speakers(above, np.tile(above[1], (20, 1)), speakers, pairs)
    assert -np.log10(speakers) <= lower < 0.05 - np.log10(speakers)
    assert np.log10(most) - 0.05 < upper <= np.log10(most)
