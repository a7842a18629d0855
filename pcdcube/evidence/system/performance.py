"""What a set of trials says about a system: its bounds, and the figures of its bounded LRs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from pcdcube.analysis.resampling import speaker_draws
from pcdcube.evidence.system.trial_sums import DIFFERENT, BoundedSums, Repeats, UnboundedSums
from pcdcube.evidence.trials.bounds import THRESHOLDS, bounds_for_speakers
from pcdcube.evidence.trials.chunks import constant, sum_chunks
from pcdcube.evidence.trials.metrics import METRICS, cllr_cost, tally_metrics
from pcdcube.evidence.trials.tiles import Trials

#: The scalars that sum up a validation.
VALIDATION_FIGURES = (
    *("n_speakers", "n_same", "n_different"),
    *("cllr", "cllr_low", "cllr_high", "cllr_unbounded", "cllr_min", "eer"),
    *("misleading_same", "misleading_different"),
)
BOUNDS = ("log10_lr_lower", "log10_lr_upper")
CURVES = ("tippett_same", "tippett_different")

#: Sums summarise(chunk, its trials, draws) over all chunks.
Total = Callable[[Callable[..., Any]], Any]


class Performance(NamedTuple):
    """The figures of one set of trials."""

    #: `VALIDATION_FIGURES`, `BOUNDS`, `CURVES` and `cllr_cal`.
    figures: dict[str, Any]
    #: Results over speaker, by the name of their variable.
    by_speaker: dict[str, np.ndarray]
    #: (speaker,): a number that labels share if they are taken for one voice.
    voices: np.ndarray


def assess(
    log10_lr: np.ndarray | da.Array,
    speakers: np.ndarray,
    draws: np.ndarray | None = None,
    voices: np.ndarray | None = None,
) -> Performance:
    """Bound unbounded trials (speaker, repeat, speaker, repeat), and measure them as reported.

    `draws` are the `speaker_draws` of these speakers, if they are at hand. `voices` are those of a
    `Performance`, if better samples than these have told them.
    """
    _, known_repeats, _, questioned_repeats = log10_lr.shape
    repeats, numbers = Repeats(known_repeats, questioned_repeats), np.arange(len(speakers))
    rows, columns = numbers.repeat(known_repeats), numbers.repeat(questioned_repeats)
    trials = Trials.in_one_fold(speakers, rows, columns)
    total = _totaller(log10_lr, trials, speaker_draws(speakers) if draws is None else draws)

    unbounded = total(partial(UnboundedSums.of, repeats=repeats))
    if voices is None:
        voices = _voices(unbounded.alike_pairs, len(speakers))
    if not unbounded.n.all():
        return Performance(_NO_TRIALS, {}, voices)
    n_voices = len(np.unique(voices[unbounded.same_trials > 0]))
    tippett = unbounded.above / unbounded.n[:, None]
    resampled = unbounded.resampled_above / unbounded.n[DIFFERENT]
    pairs = max(1, unbounded.ordered_pairs / 2)
    lower, upper = bounds_for_speakers(tippett, resampled, n_voices, pairs)
    bounded = total(partial(BoundedSums.of, repeats=repeats, bounds=(lower, upper)))

    metrics = dict(zip(METRICS, tally_metrics(bounded.tally)[0], strict=True))
    figures = {name: metrics[name] for name in ("cllr", "cllr_min", "cllr_cal", "eer")}
    figures["n_speakers"] = n_voices
    figures["cllr_unbounded"] = (unbounded.cost / unbounded.n).mean()
    figures["n_same"], figures["n_different"] = unbounded.n
    figures["cllr_low"], figures["cllr_high"] = _interval(bounded, n_voices, lower)
    misleading = bounded.misleading.sum(axis=1) / bounded.n.sum(axis=1)
    figures["misleading_same"], figures["misleading_different"] = misleading
    figures["log10_lr_lower"], figures["log10_lr_upper"] = lower, upper
    figures["tippett_same"], figures["tippett_different"] = tippett
    return Performance(figures, _speaker_results(bounded), voices)


def figure_variables(figures: dict[str, Any]) -> dict[str, xr.Variable]:
    """Label the `figures` of a `Performance`."""
    return {
        name: xr.Variable("threshold" if name in CURVES else (), value)
        for name, value in figures.items()
    }


_NO_TRIALS = {
    **dict.fromkeys((*VALIDATION_FIGURES, "cllr_cal"), np.nan),
    **dict.fromkeys(("n_speakers", "n_same", "n_different"), 0),
    **dict.fromkeys(BOUNDS, 0.0),
    **dict.fromkeys(CURVES, np.full(len(THRESHOLDS), np.nan)),
}


def _totaller(log10_lr: np.ndarray | da.Array, trials: Trials, draws: np.ndarray) -> Total:
    if isinstance(log10_lr, np.ndarray):
        return lambda summarise: summarise(log10_lr.reshape(1, *trials.shape), trials, draws)
    return lambda summarise: (
        sum_chunks(summarise, log10_lr[None], trials, constant(draws)).compute().item()
    )


def _voices(alike_pairs: list[tuple[int, int]], speakers: int) -> np.ndarray:
    """Join the labels that are alike whichever of the two is the known speaker."""
    alike, voices = set(alike_pairs), np.arange(speakers)
    for known, questioned in sorted(alike):
        if (questioned, known) in alike:
            voices[voices == voices[questioned]] = voices[known]
    return voices


def _speaker_results(sums: BoundedSums) -> dict[str, np.ndarray]:
    n = np.where(sums.n > 0, sums.n, np.nan)
    mean_same, mean_different = sums.log10_lr / n
    return {
        "speaker_cllr": (sums.cost / n).mean(axis=0),
        "speaker_log10_lr_same": mean_same,
        "speaker_log10_lr_different": mean_different,
    }


def _interval(sums: BoundedSums, speakers: int, lower_bound: float) -> tuple[float, float]:
    """Return the 95% percentile interval of Cllr over resampled speakers, widened upwards.

    A resample cannot hold a miss that the speakers did not, and few speakers often hold none. So
    the upper end counts one more speaker, whose own trials all lie at the lower bound.
    """
    same, different = sums.resampled_cost / np.where(sums.resampled_n > 0, sums.resampled_n, np.nan)
    with_miss = (speakers * same + cllr_cost(np.array(lower_bound), True)) / (speakers + 1)
    low = np.nanquantile(same + different, 0.025) / 2
    high = np.nanquantile(with_miss + different, 0.975) / 2
    return low, high
