"""Sections on a validated system and on one case. They speak of support, never of identity."""

from functools import partial

import pandas as pd
import xarray as xr

from pcdcube.evidence.case.wording import corpus_warnings, describe_speakers, trial_set
from pcdcube.evidence.system.performance import VALIDATION_FIGURES
from pcdcube.evidence.system.stress import AS_VALIDATED, WHOLE
from pcdcube.features.population import SIDES
from pcdcube.report import panels, plots, wording
from pcdcube.report.chapters import cautions
from pcdcube.report.plots.slices import each
from pcdcube.report.plots.trials import thinned
from pcdcube.report.sections import Section, Table
from pcdcube.report.sources import Source
from pcdcube.report.wording import number, percent, ratio

#: How the names start of what is read from a system beside its main figures.
_SMALL_RESULTS = ("speaker_", "stress_cllr", "pause_cllr")
_BOUNDS = " Grey areas lie beyond the bounds, to which a reported LR is held."
_CASE_BOUNDS = " Grey areas lie beyond the bounds of this case."
_DET = (
    "DET plot: the two error rates as the decision threshold moves, on the convex hull of the ROC. "
    "Nearer the lower left corner is better. The dot marks the equal error rate."
)
_ECE = (
    "Empirical cross-entropy at each prior. The LRs help wherever the solid curve lies under the "
    "dotted one, which ignores them. The gap to the dashed curve is lost to imperfect calibration."
)
_PAV = (
    "Calibration: each log10 LR against the value that the trials themselves support, by the "
    "pool-adjacent-violators algorithm. Well calibrated LRs follow the diagonal."
)
_MEASURES = {
    "net_speech": "Speech (s)",
    "snr": "SNR (dB)",
    "band_low": "Band from (Hz)",
    "band_high": "Band to (Hz)",
    "clipping": "Fraction clipped",
}
_STRESS = (
    "Cllr with the questioned samples cut short (columns), and in simulated conditions (rows). A "
    "case takes its figures and its bounds from the trials that are most like it."
)
_SPEAKERS = (
    "Each speaker's mean log10 LR against their own other recording and against other speakers, "
    "from the speaker for whom the system does worst to the one for whom it does best."
)


def system(source: Source) -> Section:
    """Say how a system did on speakers that it had not seen."""
    result = source.result
    shown = [name for name in result.data_vars if str(name).startswith(_SMALL_RESULTS)]
    result = result.assign(result[[*VALIDATION_FIGURES, *shown]].compute().data_vars)
    trials = thinned(result.log10_lr).compute()
    drawn = [(plots.det, _DET), (plots.ece, _ECE), (plots.pav, _PAV)]
    return Section(
        "The validated system",
        findings=[
            *_validation_findings(result),
            f"These data support log10 LRs from {_bounds(result)}, and none is reported "
            "beyond them.",
            *_system_findings(result),
        ],
        cautions=[
            "A validation holds only for speakers and speech like those that it used, and "
            "simulated conditions are often kinder than real ones.",
            *(corpus_warnings(result) if "pause_cllr" in result else []),
        ],
        text=[
            wording.CLLR,
            *cautions.of_thinning(trials.known_speaker.size, result.known_speaker.size),
        ],
        plots=[
            panels.single(partial(plots.tippett, result), wording.TIPPETT + _BOUNDS),
            *(panels.single(partial(draw, trials), caption) for draw, caption in drawn),
            panels.single(partial(plots.speaker_results, result), _SPEAKERS),
        ],
        tables=[
            _validation_table(result, {"Bounds on log10 LR": _bounds(result)}),
            *_stress_tables(result),
            _hardest_speakers(result),
        ],
    )


def case(source: Source) -> list[Section]:
    """Give a case's result, what it was weighed against, and the validation behind it."""
    result = source.result.compute()
    attrs = result.attrs
    propositions = Section(
        "Propositions",
        findings=[
            f"Same speaker: {attrs['same_speaker_proposition']}",
            f"Different speakers: {attrs['different_speaker_proposition']}",
        ],
    )
    shares = (
        "What each vowel and band adds to the reported log10 LR. The bars sum to it: where it is "
        "held at a bound, all are scaled down alike. A vowel that one sample lacks adds "
        "nothing of its own, but can tell of the other sample's recording conditions."
    )
    outcome = Section(
        "Result",
        findings=[attrs["statement"], *_bounding(result)],
        cautions=list(result["limits"].values),
        text=[
            "A likelihood ratio (LR) says how much more probable the measurements are under one "
            "proposition than under the other. It is not the probability that either is true, "
            "which also depends on the other evidence in the case.",
        ],
        plots=[panels.single(partial(plots.shares, result), shares)],
        tables=[_samples_table(result), _shares_table(result)],
    )
    population = Section("Reference population", findings=[attrs["reference_population"]])
    validation = Section(
        "Validation",
        findings=[*_case_trials(result), *_validation_findings(result), _place(result)],
        text=[wording.CLLR],
        plots=[panels.single(partial(plots.tippett, result), wording.TIPPETT + _CASE_BOUNDS)],
        tables=[_validation_table(result, {})],
    )
    flags = Section("Flags", findings=list(result["flags"].values), warns=True)
    return [outcome, flags, propositions, population, validation]


def _bounds(result: xr.Dataset) -> str:
    return f"{ratio(result.log10_lr_lower)} to {ratio(result.log10_lr_upper)}"


def _bounding(case: xr.Dataset) -> list[str]:
    """A case's bounds may be narrower than its system's, so they belong with its result."""
    reported = f"The log10 likelihood ratio is {ratio(case.log10_lr)}."
    if not case.log10_lr_lower <= case.log10_lr_unbounded <= case.log10_lr_upper:
        reported += (
            f" That is at a bound. The model's own value, {ratio(case.log10_lr_unbounded)}, lies "
            "beyond what the validation can vouch for."
        )
    return [
        reported,
        f"The bounds for this case are {_bounds(case)}. They allow for the number of reference "
        "speakers, and for the samples' length and conditions.",
    ]


def _place(case: xr.Dataset) -> str:
    return (
        f"Before bounding, {percent(case.same_above)} of the same-speaker trials and "
        f"{percent(case.different_above)} of the different-speaker trials gave a higher LR than "
        "is reported for this case."
    )


def _system_findings(system: xr.Dataset) -> list[str]:
    """Say what validation found beside its trials. A system's store need not hold any of it."""
    if "stress_cllr" not in system:
        return []
    kept, set_aside = int(system.speaker_tokens.sum()), int(system.speaker_tokens_set_aside.sum())
    findings = [
        describe_speakers(system),
        f"Tokens set aside for not fitting their vowel: {set_aside:,} of {kept + set_aside:,}.",
    ]
    changed = system.stress_cllr.sel(stress_length=WHOLE).drop_sel(stress_condition=AS_VALIDATED)
    if changed.size:
        findings.append(
            "With the questioned samples in other, simulated conditions, Cllr is from "
            f"{number(changed.min())} to {number(changed.max())}."
        )
    if system.pause_cllr.notnull():
        findings.append(
            f"The pauses alone give a Cllr of {number(system.pause_cllr)}. It is near 1 unless "
            "the speakers' lines or rooms give them away."
        )
    return findings


def _stress_tables(system: xr.Dataset) -> list[Table]:
    if "stress_cllr" not in system:
        return []
    frame = system.stress_cllr.to_pandas().rename_axis(index="Conditions", columns=None)
    frame = frame.rename(
        columns=lambda n: "Whole" if n == WHOLE else wording.plural(int(n), "token")
    )
    return [Table(frame, _STRESS)]


def _case_trials(case: xr.Dataset) -> list[str]:
    if "stress_length" not in case.attrs:
        return []
    return [f"The trials most like this case are those {trial_set(case.attrs)}."]


def _validation_findings(result: xr.Dataset) -> list[str]:
    verdict = (
        "Its LRs were more useful than none."
        if result.cllr_high < 1
        else "That does not show its LRs to be more useful than none."
    )
    return [
        f"Tested on {wording.plural(result.n_speakers, 'speaker')} "
        f"({wording.comparison(result.attrs)}), the system has a Cllr of {number(result.cllr)}, "
        f"with a 95% interval of {number(result.cllr_low)} to {number(result.cllr_high)}; 0 is "
        f"perfect and 1 is no information. {verdict}",
        f"The LR pointed the wrong way in {percent(result.misleading_same)} of "
        f"{wording.plural(result.n_same, 'same-speaker trial')} and in "
        f"{percent(result.misleading_different)} of "
        f"{wording.plural(result.n_different, 'different-speaker trial')}.",
    ]


def _validation_table(result: xr.Dataset, more: dict[str, str]) -> Table:
    rows = {
        "Speakers": number(result.n_speakers),
        "Same-speaker trials": number(result.n_same),
        "Different-speaker trials": number(result.n_different),
        "Cllr": number(result.cllr),
        "95% interval of Cllr": f"{number(result.cllr_low)} to {number(result.cllr_high)}",
        "Cllr before bounding": number(result.cllr_unbounded),
        "Cllr min": number(result.cllr_min),
        "Equal error rate": percent(result.eer),
        "Same-speaker trials with LR below 1": percent(result.misleading_same),
        "Different-speaker trials with LR above 1": percent(result.misleading_different),
        **more,
    }
    frame = pd.DataFrame(rows.items(), columns=["Measure", "Value"])
    return Table(frame, "The validation. Nothing that scored a trial was trained on its speakers.")


def _hardest_speakers(system: xr.Dataset) -> Table:
    columns = {
        "speaker_cllr": "Cllr",
        "speaker_log10_lr_same": "Mean log10 LR, same speaker",
        "speaker_log10_lr_different": "Mean log10 LR, other speakers",
    }
    frame = pd.DataFrame({title: system[name].to_series() for name, title in columns.items()})
    hardest = frame.nlargest(10, "Cllr").rename_axis("Speaker")
    return Table(hardest, "The speakers for whom the system does worst.")


def _samples_table(case: xr.Dataset) -> Table:
    rows = []
    for side in SIDES:
        row = {"Sample": side.capitalize(), "Source": case.attrs[f"{side}_sample"]}
        row["Tokens used"] = int(case[f"{side}_tokens"].sum())
        if f"{side}_quality" in case:
            row["Set aside"] = int(case[f"{side}_set_aside"].sum())
            row |= case[f"{side}_quality"].to_series().dropna().rename(_MEASURES).to_dict()
        rows.append(row)
    return Table(pd.DataFrame(rows), "The two samples.")


def _shares_table(case: xr.Dataset) -> Table:
    rows = [
        {
            "Vowel": point.vowel.item(),
            "Band": wording.band_name(point),
            "Known tokens": point.known_tokens.item(),
            "Questioned tokens": point.questioned_tokens.item(),
            "Share of the log10 LR": ratio(point.share),
        }
        for point in (case.isel(at) for _, at in each(case.share, []))
    ]
    return Table(pd.DataFrame(rows), "The tokens used of each vowel, and its share in the result.")
