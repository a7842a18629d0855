import numpy as np
import pytest

import pcdcube as pc


def test_the_seed_decides_everything():
    first, again, other = (pc.simulate_cube(5, seed=seed).lpcc.values for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not (first == other).any()


def test_a_missing_token_is_missing_on_every_channel_and_uncounted():
    cube = pc.simulate_cube(50, missing=0.25).compute()
    assert float(cube.n_tokens.mean()) == pytest.approx(0.75, abs=0.03)
    assert (cube.lpcc.notnull() == (cube.n_tokens.sel(channel="mic") == 1)).all()


def test_effects_have_their_stated_sizes():
    cube = pc.simulate_cube(2000, contexts=1, speaker_effect=0.4, session_effect=0, token_noise=0.1)
    found = pc.fratio(cube.sel(channel="mic", vowel="a")).compute()
    assert float(found.within[0]) == pytest.approx(14 * 0.1**2, rel=0.03)
    assert float(found.between[0]) == pytest.approx(14 * (4 * 0.4**2 + 0.1**2), rel=0.03)
