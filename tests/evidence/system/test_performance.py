import dask.array as da
import numpy as np
import pytest

from pcdcube.analysis.resampling import speaker_draws
from pcdcube.evidence.system.performance import assess
from tests.evidence.system.kit import classes
from tests.oracles import plain_speaker_elub


def labels(count):
    return np.array([f"s{n}" for n in range(count)])


def made_up_trials(speakers, gap, repeats=(2, 3), seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(-gap, 1, (speakers, repeats[0], speakers, repeats[1]))
    values += 2 * gap * np.eye(speakers)[:, None, :, None]
    values[rng.random(values.shape) < 0.1] = np.nan
    return values.astype(np.float32)


def test_the_interval_is_of_cllr_over_redrawn_speakers_and_one_more_who_is_missed():
    log10_lr = made_up_trials(12, gap=1)
    found = assess(log10_lr, labels(12)).figures
    lower, upper = found["log10_lr_lower"], found["log10_lr_upper"]
    lr = 10 ** log10_lr.astype(float).clip(lower, upper).swapaxes(1, 2)

    def costs(counts):
        drawn = np.repeat(range(12), counts)
        same, different = lr[drawn, drawn], lr[drawn][:, drawn][drawn[:, None] != drawn]
        return np.nanmean(np.log2(1 + 1 / same)), np.nanmean(np.log2(1 + different))

    same, different = np.transpose([costs(counts) for counts in speaker_draws(labels(12))])
    with_miss = (12 * same + np.log2(1 + 10**-lower)) / 13
    assert found["cllr_low"] == pytest.approx(np.quantile(same + different, 0.025) / 2)
    assert found["cllr_high"] == pytest.approx(np.quantile(with_miss + different, 0.975) / 2)


@pytest.mark.parametrize(("speakers", "gap"), [(10, 0.1), (12, 1), (25, 1.2), (15, 5)])
def test_the_bounds_match_a_plain_search(speakers, gap):
    log10_lr = made_up_trials(speakers, gap)
    # One pair is alike one way round, so that resamples with both of them lower the upper bound.
    log10_lr[0, :, 1] += 2 * gap + 1
    same, different = classes(log10_lr)
    pairs = speakers * (speakers - 1) / 2
    (lower,), (upper,) = plain_speaker_elub(same, different, speakers, pairs)
    drawn = [
        classes(np.ones(log10_lr.shape) * np.outer(counts, counts)[:, None, :, None])[1]
        for counts in speaker_draws(labels(speakers))[:200].astype(int)
    ]
    _, reached = plain_speaker_elub(same, different, speakers, pairs, drawn)
    found = assess(log10_lr, labels(speakers)).figures
    assert found["log10_lr_lower"] == pytest.approx(max(lower, -np.log10(speakers)))
    most = min(upper, sorted(reached)[9], np.log10(pairs))
    assert found["log10_lr_upper"] == pytest.approx(most)


def test_repeats_do_not_widen_the_bounds():
    once = made_up_trials(12, gap=2, repeats=(1, 1))
    first, second = (assess(own, labels(12)).figures for own in (once, np.tile(once, (1, 4, 1, 4))))
    for name in ("log10_lr_lower", "log10_lr_upper", "cllr_low", "cllr_high"):
        assert second[name] == pytest.approx(first[name])
    assert second["n_same"] == 16 * first["n_same"]


@pytest.mark.parametrize(
    ("alike", "groups"),
    [([], []), ([(3, 7)], [[3, 7]]), ([(0, 5), (2, 5), (8, 9)], [[0, 2, 5], [8, 9]])],
)
def test_labels_that_are_alike_both_ways_round_are_one_voice(alike, groups):
    log10_lr = made_up_trials(12, gap=3)
    log10_lr[10, :, 11] = 5
    for a, b in alike:
        log10_lr[a, :, b] = log10_lr[b, :, a] = 5
    found = assess(log10_lr, labels(12))
    shared = np.flatnonzero(np.bincount(found.voices) > 1)
    assert sorted(np.flatnonzero(found.voices == voice).tolist() for voice in shared) == groups
    assert found.figures["n_speakers"] == 12 - len(alike)


def test_order_of_speakers_and_chunks_change_nothing():
    log10_lr = made_up_trials(12, gap=1)
    turned = da.from_array(log10_lr[::-1, :, ::-1], (5, -1, 7, -1))
    first, second = assess(log10_lr, labels(12)), assess(turned, labels(12)[::-1])
    for name, value in first.figures.items():
        np.testing.assert_allclose(second.figures[name], value, rtol=1e-5, err_msg=name)
    for name, value in first.by_speaker.items():
        np.testing.assert_allclose(second.by_speaker[name][::-1], value, rtol=1e-5, err_msg=name)


def test_no_trials_allow_no_ratio_but_one():
    found = assess(np.full((10, 1, 10, 1), np.nan, np.float32), labels(10)).figures
    assert found["log10_lr_lower"] == found["log10_lr_upper"] == found["n_speakers"] == 0
    assert np.isnan(found["cllr"])
