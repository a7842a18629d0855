import numpy as np
import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.evidence.models.contrasts import _contrasts
from pcdcube.evidence.models.two_covariance import TwoCovariance
from pcdcube.evidence.system import cross_validation as nested
from pcdcube.features.pooling import HALF_RELIABLE, Samples
from pcdcube.features.population import KNOWN

SIDES = ("session=1,channel=mic", "session=2,channel=phone")


@pytest.fixture(scope="module")
def cube():
    return pc.simulate_cube(40, repeats=1, speaker_effect=0.22, missing=0.2).compute()


@pytest.fixture(scope="module")
def filtered(cube):
    """Each session of each speaker passes through a filter of its own."""
    offsets = np.random.default_rng(0).normal(0, 0.4, (40, 2, 14)) / cube.coef.values
    lpcc = cube.lpcc + xr.DataArray(offsets.astype("f4"), dims=("speaker", "session", "coef"))
    return cube.assign(lpcc=lpcc)


def test_the_weight_of_contrasts_follows_the_sessions(cube, filtered, monkeypatch):
    steady, system = (pc.validate(c, *SIDES, leave_out=["s1"]) for c in (cube, filtered))
    assert steady.contrast_weight < 0.3 < 0.7 < system.contrast_weight
    person = filtered.sel(speaker="s1")
    known, questioned = (person.isel(session=n, channel=n) for n in (0, 1))
    found = pc.compare(system, known, questioned).log10_lr_unbounded
    other_weights = system.assign(model_cepstra_half_reliable=30.0)
    assert 0 < found != pc.compare(other_weights, known, questioned).log10_lr_unbounded
    assert abs(pc.compare(system, known, questioned.sel(vowel=["a"])).log10_lr_unbounded) < 1
    monkeypatch.setattr(nested, "_contrast_weight", lambda same, different: 0.0)
    assert system.cllr < 0.6 * pc.validate(filtered, *SIDES, leave_out=["s1"]).cllr


def test_a_contrast_ignores_a_filter_and_knows_its_error():
    rng, tokens = np.random.default_rng(0), np.array([1.0, 8, 0, 3])
    true_means = rng.normal(0, HALF_RELIABLE**-0.5, (50_000, 4, 1))
    heard = true_means + rng.normal(size=true_means.shape) / np.sqrt(np.maximum(tokens, 1))[:, None]
    heard += rng.normal(0, 5, (50_000, 1, 1))
    model = TwoCovariance(np.zeros((2, 4, 0, 1)), np.zeros((2, 4, 1)), None, None, None)
    found = _contrasts(
        Samples(heard, heard[..., :0], np.tile(tokens, (50_000, 1))), model, KNOWN, HALF_RELIABLE
    )
    truth = true_means - (true_means.sum(axis=1, keepdims=True) - true_means) / 3
    errors = (found.means - truth).var(axis=0)[tokens > 0, 0]
    np.testing.assert_allclose(errors, 1 / found.tokens[0, tokens > 0], rtol=0.03)
    assert found.tokens[0, 2] == 0
