import numpy as np
import pytest
from scipy import stats

import pcdcube as pc
from pcdcube.evidence import diagnostics
from pcdcube.evidence.trials.metrics import measure


@pytest.fixture(scope="module")
def distances():
    cube = pc.simulate_cube(24, vowels=["i"], contexts=1, missing=0.1).sel(vowel="i")
    return pc.pcd(
        cube, "kinoshita2018", "session=1,channel=mic", "session=2,channel=phone"
    ).compute()


def by_kind(scores):
    same = scores.known_speaker == scores.questioned_speaker
    parts = (scores.where(chosen).values for chosen in (same, ~same))
    return [part[~np.isnan(part)].astype(float) for part in parts]


def test_fits_match_scipy(distances):
    found = diagnostics.distribution_fits(distances.chunk(known_speaker=7)).sel(band="subF2")
    assert found.aic.chunks
    oracles = {"gamma": stats.gamma, "weibull": stats.weibull_min, "lognormal": stats.lognorm}
    for kind, x in zip(("same", "different"), by_kind(distances.sel(band="subF2")), strict=True):
        own = found.sel(trial_kind=kind).compute()
        assert own.n_trials == len(x)
        for name, oracle in oracles.items():
            aic = 4 - 2 * oracle.logpdf(x, *oracle.fit(x, floc=0)).sum()
            assert float(own.aic.sel(distribution=name)) == pytest.approx(aic, rel=1e-6)


def test_correlations_match_numpy(distances):
    log10_lr = pc.likelihood_ratios(distances).compute()
    found = diagnostics.lr_correlations(log10_lr).correlation.sel(band_pair="subF1 & subF3")
    pairs = zip(*(by_kind(log10_lr.sel(band=band)) for band in ("subF1", "subF3")), strict=True)
    assert found.values == pytest.approx([np.corrcoef(*pair)[0, 1] for pair in pairs])


def test_calibration_undoes_a_shift_and_a_scale(distances):
    log10_lr = pc.likelihood_ratios(distances).compute()
    sound, skewed = (
        diagnostics.calibration_check(x).compute() for x in (log10_lr, 3 * log10_lr + 4)
    )
    assert (skewed.cllr_before > 2 * sound.cllr_before).all()
    assert skewed.cllr_after.values == pytest.approx(sound.cllr_after.values, rel=1e-4)


def test_removal_matches_a_plain_refit_without_each_speaker(distances):
    d = distances.sel(band="subF2").isel(known_speaker=slice(10), questioned_speaker=slice(10))

    def cllr(trained, tested):
        same, different = (stats.gamma(*stats.gamma.fit(x, floc=0)) for x in by_kind(trained))
        ratios = ((same.logpdf(x) - different.logpdf(x)) / np.log(10) for x in by_kind(tested))
        return measure(*ratios)["cllr"]

    expected = []
    for speaker in d.known_speaker.values:
        out = (d.known_speaker == speaker) | (d.questioned_speaker == speaker)
        expected.append([cllr(d, d.where(out)), cllr(d.where(~out), d.where(out))])
    found = diagnostics.removal_check(d, removed=1, removals=12)[["cllr_seen", "cllr_unseen"]]
    for costs in found.to_dataframe()[["cllr_seen", "cllr_unseen"]].dropna().values:
        assert np.nanmin(abs(costs - expected).max(axis=1)) < 2e-3
    assert found.cllr_unseen.count() > 6


def test_a_large_corpus_keeps_every_same_speaker_trial(distances, monkeypatch):
    d = distances.isel(band=1, questioned_speaker=slice(None, 2, -1)).chunk(known_speaker=5)
    whole = diagnostics.distribution_fits(d).compute()
    monkeypatch.setattr(diagnostics, "MOST_TRIALS", 600)
    sampled = diagnostics.distribution_fits(d).compute()
    assert sampled.isel(trial_kind=0).equals(whole.isel(trial_kind=0))
    assert 300 < sampled.n_trials[1] < 600


def test_a_slice_without_trials_gives_nan(distances):
    empty = distances.isel(band=[0, 1]) * np.nan
    log10_lr = empty.rename("log10_lr")
    assert not diagnostics.distribution_fits(empty).aic.count()
    assert not diagnostics.removal_check(empty, removals=2).cllr_seen.count()
    assert not diagnostics.calibration_check(log10_lr).cllr_after.count()
    assert not diagnostics.lr_correlations(log10_lr).correlation.count()


def test_draws_do_not_depend_on_the_order_of_speakers(distances, monkeypatch):
    monkeypatch.setattr(diagnostics, "MOST_TRIALS", 600)
    log10_lr = pc.likelihood_ratios(distances).compute()
    turned = log10_lr.isel(known_speaker=slice(None, None, -1)).roll(
        questioned_speaker=5, roll_coords=True
    )
    assert diagnostics.calibration_check(turned).equals(diagnostics.calibration_check(log10_lr))
