"""Slow, plain versions of the mathematics that share no code with pcdcube."""

import numpy as np
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy import stats

KNOWN = {"session": "1", "channel": "mic"}
QUESTIONED = {"session": "2", "channel": "phone"}
SIDES = {"known": KNOWN, "questioned": QUESTIONED}

SCIPY = {
    "gamma": (stats.gamma, {"floc": 0}),
    "normal": (stats.norm, {}),
    "weibull": (stats.weibull_min, {"floc": 0}),
    "lognormal": (stats.lognorm, {"floc": 0}),
}


def quadrature_pcd(difference, lo, hi, rate=8000, wave=np.cos):
    """Twice the band mean of the squared group-delay difference, by Gauss-Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(96)
    angles = (lo + (nodes + 1) / 2 * (hi - lo)) * 2 * np.pi / rate
    k = np.arange(1, difference.shape[-1] + 1)
    return ((difference * k) @ wave(np.outer(k, angles))) ** 2 @ weights


def context_means(cube):
    return cube.lpcc.compute().astype(float).mean("context")


def matrix(trials):
    """One slice as a matrix, with the speakers of its rows and columns."""
    _, repeats, _, other_repeats = trials.shape
    rows = np.repeat(trials.known_speaker.values, repeats)
    columns = np.repeat(trials.questioned_speaker.values, other_repeats)
    return trials.values.reshape(len(rows), len(columns)).astype(float), rows, columns


def scipy_log_lr(model, same, different):
    family, fixed = SCIPY[model]
    fits = [family.fit(scores, **fixed) for scores in (same, different)]
    return lambda x: family.logpdf(x, *fits[0]) - family.logpdf(x, *fits[1])


def held_flat(log_lr, x):
    """Find a turning point by brute force, and hold the curve flat where it would rise."""
    grid = np.geomspace(x.min(), x.max(), 20_001)
    rises = np.diff(log_lr(grid)) > 0
    if rises.all():  # the turn lies outside these scores
        grid = np.geomspace(x.min() / 1e4, x.max() * 1e2, 100_001)
        rises = np.diff(log_lr(grid)) > 0
    falling = grid[:-1][~rises]
    lo, hi = falling[0] if rises[0] else 0, falling[-1] if rises[-1] else np.inf
    return log_lr(np.clip(x, lo, hi))


def plain_log_lr(trials, model="gamma", folds=None):
    """Natural-log LRs, refitted from the trials for each pair of folds; and which are same."""
    d, rows, columns = matrix(trials)
    is_same, present = rows[:, None] == columns, ~np.isnan(d)
    if folds is None:
        return scipy_log_lr(model, d[is_same & present], d[~is_same & present])(d), is_same
    row_fold, column_fold = (folds.sel(speaker=side).values for side in (rows, columns))
    log_lr = np.full(d.shape, np.nan)
    for f in np.unique(folds):
        for g in range(f + 1):
            train = ~np.isin(row_fold, [f, g])[:, None] & ~np.isin(column_fold, [f, g]) & present
            test = np.outer(row_fold == f, column_fold == g)
            test = (test | np.outer(row_fold == g, column_fold == f)) & present
            if test.any():
                curve = scipy_log_lr(model, d[train & is_same], d[train & ~is_same])
                log_lr[test] = held_flat(curve, d[test])
    return log_lr, is_same


def llreval_metrics(log_lr, is_same):
    same, different = (log_lr[kind & ~np.isnan(log_lr)] for kind in (is_same, ~is_same))
    eer, cllr, cllr_min = tarnon_2_eer_cllr_mincllr(same, different)
    return {
        "cllr": cllr,
        "cllr_min": cllr_min,
        "cllr_cal": cllr - cllr_min,
        "eer": eer,
        "correct_same": np.mean(same > 0),
        "correct_different": np.mean(different < 0),
        "mean_log10_lr_same": same.mean() / np.log(10),
        "mean_log10_lr_different": different.mean() / np.log(10),
        "n_same": len(same),
        "n_different": len(different),
    }


def plain_elub(same, different):
    """Step out from LR = 1 while the LRs' Bayes error is no more than that of ignoring them."""
    same, different = (np.asarray(x, float)[~np.isnan(x)] for x in (same, different))
    same, different = np.append(same, -np.inf), np.append(different, np.inf)

    def helps(log10_threshold):
        p_same = 1 / (1 + 10**log10_threshold)
        misses, false_alarms = (
            np.mean(same <= log10_threshold),
            np.mean(different > log10_threshold),
        )
        return p_same * misses + (1 - p_same) * false_alarms <= min(p_same, 1 - p_same) + 1e-15

    def furthest(step):
        hundredths = 0
        while helps(0) and helps((hundredths + step) / 100):
            hundredths += step
        return hundredths / 100

    return furthest(-1), furthest(1)


def plain_speaker_elub(same, different, speakers, pairs, drawn=((1,),)):
    """As `plain_elub`, with added misleading trials that weigh one speaker and one pair.

    Gives a bound for each row of `drawn`: how often each different-speaker trial counts, from an
    LR of 10 on.
    """
    same, n_different = same[~np.isnan(same)], np.count_nonzero(~np.isnan(different))
    drawn = np.broadcast_to(drawn, (len(drawn), len(different)))

    def helps(log10_threshold):
        is_above = different > log10_threshold
        above = drawn[:, is_above].sum(axis=1) if log10_threshold >= 1 else is_above.sum()
        misses = (speakers * np.mean(same <= log10_threshold) + 1) / (speakers + 1)
        false_alarms = (pairs * above / n_different + 1) / (pairs + 1)
        return misses + 10**log10_threshold * false_alarms <= min(1, 10**log10_threshold)

    def furthest(step):
        hundredths, going, at = np.zeros(len(drawn)), np.full(len(drawn), helps(0)), 0
        while going.any():
            at += step
            going &= helps(at / 100)
            hundredths[going] = at
        return hundredths / 100

    return furthest(-1), furthest(1)
