"""When a case gets no likelihood ratio, and when its result carries a flag."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.case.sample import CaseSample
from pcdcube.evidence.system.screen import (
    FINGERPRINT_COEFS,
    OTHER_SIDE,
    mean_squared_z,
    other_side_log_lr,
)
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.population import SIDES
from pcdcube.schema.settings import simulated_channels

# Cells this close in each coefficient are copies, perhaps rounded. With few, chance comes closer.
_COPY_TOLERANCE = 1e-3
_EXACT_TOLERANCE = 1e-6
_DISTINCT_DURATIONS = 3
# Cells of one speaker's two occasions seldom correlate so well over this many free values.
_COPY_CORRELATION = 0.6
_COPY_FREEDOM = 70

SEX_FACTS = ("sex", "gender")

_LEAVE_OUT = "validate again with --leave-out (leave_out=)"

Flags = Iterator[tuple[str, str]]


def require_useful(system: xr.Dataset) -> None:
    """Refuse a system whose LRs were no better than none, before bounding or after it."""
    worst = max(float(system.cllr), float(system.cllr_unbounded))
    if not worst < 1 - 1e-6:  # float32 sums put the Cllr of LR = 1 a hair off 1
        raise PcdcubeError(
            f"The system's Cllr is {worst:.2f}. At 1 or more its likelihood ratios are no better "
            "than no evidence, so it cannot be used for a case."
        )


def require_comparable(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> None:
    """Refuse samples that overlap each other or the reference, or that cannot be scored."""
    if _share_audio(known, questioned):
        raise PcdcubeError(
            f"{known.name} and {questioned.name} hold the same audio, in whole or in part. "
            "A recording matches itself whoever spoke; give two different recordings."
        )
    counts_tokens = system.scorer.models.entry.counts_tokens
    for sample in (known, questioned):
        _require_stranger(system, sample)
        if not counts_tokens and _too_short(system, sample, known, questioned):
            raise PcdcubeError(
                f"{sample.title} has fewer tokens than any that was validated, and the "
                f"{system.dataset.attrs['model']} model cannot allow for that. Use a model that "
                "counts tokens, such as the default."
            )


def flags(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> dict[str, str]:
    """Return a sentence, under a short code, for each way in which the validation may not hold."""
    found = dict(_case_flags(system, known, questioned))
    for sample in (known, questioned):
        own = [
            *_length_flags(system, sample, known, questioned),
            *_likeness_flags(system, sample),
            *_label_flags(system.dataset, sample),
        ]
        found |= {f"{SIDES[sample.side]}_{code}": f"{sample.title} {text}" for code, text in own}
    return found


def bounds(system: LoadedSystem, *both: CaseSample) -> tuple[float, float]:
    """Narrow the system's bounds in proportion, for a sample shorter than any validated one."""
    fewest, limits = system.fewest_tokens, system.dataset
    scale = min(1, *(_compared_tokens(sample, *both) / fewest[sample.side] for sample in both))
    return scale * float(limits.log10_lr_lower), scale * float(limits.log10_lr_upper)


def _share_audio(known: CaseSample, questioned: CaseSample) -> bool:
    return (
        bool(known.hashes & questioned.hashes)
        or _share_cells(known.fingerprints, questioned.fingerprints)
        or _same_durations(known.cube, questioned.cube)
    )


def _share_cells(few: np.ndarray, many: np.ndarray) -> bool:
    tolerance = _COPY_TOLERANCE if few.shape[1] == FINGERPRINT_COEFS else _EXACT_TOLERANCE
    distances, _ = KDTree(few).query(many, p=np.inf, distance_upper_bound=tolerance)
    return bool(np.isfinite(distances).any())


def _same_durations(first: xr.Dataset, second: xr.Dataset) -> bool:
    """A copy through another channel has new cepstra, but each vowel lasts exactly as long."""
    others = [dim for dim in first.n_tokens.dims if dim != "vowel"]
    counts, other_counts = (
        cube[["n_frames", "n_tokens"]].sum(others).to_dataarray().values for cube in (first, second)
    )
    frames, tokens = counts
    durations = frames[tokens > 0] / tokens[tokens > 0]
    return np.array_equal(counts, other_counts) and len(set(durations)) >= _DISTINCT_DURATIONS


def _cell_correlation(
    system: LoadedSystem, kind: str, known: CaseSample, questioned: CaseSample
) -> float:
    """Correlate how cells stray from their vowel and context; 0 if too few are in both samples.

    A token's accidents survive a codec and new label times, but are not spoken twice.
    """
    effects = system.screens[kind].context_effects
    tables = []
    for sample in (known, questioned):
        cells = sample.tables[kind].cells.where(sample.tables[kind].tokens > 0)
        cells.values[:, : effects.shape[2]] -= effects[sample.side]
        tables.append(cells)
    both = np.stack(xr.align(*tables, join="inner"))
    shared = ~np.isnan(both).any(axis=0)
    both, counts = np.where(shared, both, 0), shared.sum(axis=1, keepdims=True)
    if np.maximum(counts - 1, 0).sum() < _COPY_FREEDOM:
        return 0.0
    first, second = (both - both.sum(axis=2, keepdims=True) / np.maximum(counts, 1))[:, shared]
    return float(np.corrcoef(first, second)[0, 1])


def _matching(label: object, among: xr.DataArray) -> str:
    """Return the spelling that `among` has of a label, whatever its case; blank if none."""
    return {str(x).casefold(): str(x) for x in among.values}.get(str(label).casefold(), "")


def _require_stranger(system: LoadedSystem, sample: CaseSample) -> None:
    if speaker := _matching(sample.cube.speaker.item(), system.dataset.speaker):
        raise PcdcubeError(
            f"{sample.title} is labelled as speaker {speaker}, who is in the system's reference "
            f"population. If that is the same person, {_LEAVE_OUT}; if not, change the label."
        )
    shares_recording = not sample.hashes.isdisjoint(system.recording_hashes)
    if shares_recording or _share_cells(sample.fingerprints, system.fingerprints):
        raise PcdcubeError(
            f"{sample.title} holds speech that is in the system's reference population. "
            f"Find its speaker there, and {_LEAVE_OUT}."
        )


def _compared_tokens(sample: CaseSample, *both: CaseSample) -> int:
    return int(sample.tokens[np.all([side.tokens for side in both], axis=0)].sum())


def _too_short(system: LoadedSystem, sample: CaseSample, *both: CaseSample) -> bool:
    return _compared_tokens(sample, *both) < int(system.fewest_tokens[sample.side])


def _case_flags(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> Flags:
    if (cllr_high := float(system.dataset.cllr_high)) >= 1:
        yield (
            "weak_validation",
            f"The interval of the system's Cllr reaches {cllr_high:.2f}, so the "
            "validation does not show that its results are better than no evidence.",
        )
    correlation = max(_cell_correlation(system, kind, known, questioned) for kind in system.kinds)
    if correlation > _COPY_CORRELATION:
        yield (
            "possible_copy",
            f"The samples agree in detail as two copies of one recording do (correlation "
            f"{correlation:.2f}). Listen to both: if they share any speech, this result is void.",
        )
    in_both = (known.tokens > 0) & (questioned.tokens > 0)
    if len(absent := system.dataset.vowel.values[~in_both]):
        yield "missing_vowels", f"These vowels are not in both samples: {listing(absent)}."
    unmeasured = [
        f"the {kind} of {vowel}"
        for kind in system.kinds
        for vowel in system.dataset.vowel.values[in_both & ~_in_both(known, questioned, kind)]
    ]
    if unmeasured:
        yield "missing_features", f"These were not measured in both samples: {listing(unmeasured)}."


def _in_both(known: CaseSample, questioned: CaseSample, kind: str) -> np.ndarray:
    return (known.pooled[kind].tokens[0] > 0) & (questioned.pooled[kind].tokens[0] > 0)


def _length_flags(system: LoadedSystem, sample: CaseSample, *both: CaseSample) -> Flags:
    if _too_short(system, sample, *both):
        yield (
            "few_tokens",
            f"is shorter than any that was validated: tokens compared, "
            f"{_compared_tokens(sample, *both)}; fewest validated, "
            f"{int(system.fewest_tokens[sample.side])}. The bounds are narrowed to match.",
        )
    if sample.tokens.sum() > (most := int(system.most_tokens[sample.side].sum())):
        yield "many_tokens", f"is longer than any that was validated; it counts as {most} tokens."
    if sample.excluded:
        yield "excluded_tokens", f"has tokens that could not be analysed: {sample.excluded}."


def _likeness_flags(system: LoadedSystem, sample: CaseSample) -> Flags:
    pooled, side = sample.as_validated(system), sample.side
    for kind, screen in system.screens.items():
        where = f" in its {kind}" if len(system.kinds) > 1 else ""
        squared_z = mean_squared_z(screen, pooled[kind], side).item()
        if squared_z > (limit := screen.squared_z_limit[side]):
            yield (
                "atypical",
                f"is unlike the validated ones{where}: its mean squared standard score is "
                f"{squared_z:.1f}, against a limit of {limit:.1f}. Another channel or kind of "
                "speaker, or swapped samples, would do that. Do not rely on this result.",
            )
        if other_side_log_lr(screen, pooled[kind], side).item() > screen.other_side_limit[side]:
            yield (
                "other_side",
                f"is more like the validated {SIDES[OTHER_SIDE[side]]} samples than the "
                f"{SIDES[side]} ones{where}. Swapped samples, or two on one channel, would do "
                "that. Do not rely on this result.",
            )


def _label_flags(system: xr.Dataset, sample: CaseSample) -> Flags:
    channel = system.side_channel.values[sample.side]
    marked = sample.cube.channel.item() in simulated_channels(sample.cube.attrs)
    if channel in simulated_channels(system.attrs) and not marked:
        yield (
            "simulated_channel",
            f"is taken as it is, but its side was validated on the simulated channel {channel}. "
            "Unless it came through such a channel, the result may point the wrong way.",
        )
    modelled = max((own.contexts.sum(axis=-1) * own.tokens).sum() for own in sample.pooled.values())
    if system.sizes["context"] > 1 and modelled < sample.tokens.sum() / 2:
        yield "other_contexts", "has most of its tokens in contexts that the system has not seen."
    for fact in sorted(set(SEX_FACTS) & set(sample.cube.coords) & set(system.coords)):
        if (value := sample.cube[fact].item()) and not _matching(value, system[fact]):
            yield f"other_{fact}", f"has the {fact} {value}, which no reference speaker has."
