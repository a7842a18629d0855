"""One case: a known and a questioned sample, compared by a validated system."""

from typing import Any

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence import case_checks
from pcdcube.evidence.case_sample import CaseSample, SampleInput
from pcdcube.evidence.population import SIDES
from pcdcube.evidence.reference import model_sizes, stored_scorer
from pcdcube.store.location import PathLike
from pcdcube.store.read import open_store
from pcdcube.store.schema import SETTINGS, label_array, require_kind, stamp

#: The scalars that sum up a validation.
VALIDATION_FIGURES = (
    *("n_speakers", "n_same", "n_different"),
    *("cllr", "cllr_low", "cllr_high", "cllr_unbounded", "cllr_min", "eer"),
    *("misleading_same", "misleading_different"),
)
BOUNDS = ("log10_lr_lower", "log10_lr_upper")

_LIMITS = (
    "The result weighs these measurements under two propositions. It does not identify or exclude "
    "anyone, and it is not the probability of either proposition.",
    "It holds only if the reference speakers represent the other possible speakers, and were "
    "recorded as the case was: channel, speaking style and time between recordings.",
    "The samples must come from separate occasions, and their speakers must not be in the "
    "reference population. Only copies of audio and matching labels can be detected.",
    "No compliance with any forensic standard is claimed.",
)
_SYNTHETIC = "The system was validated on synthetic data, so this says nothing of real voices."


def compare(
    system: xr.Dataset | PathLike,
    known: SampleInput,
    questioned: SampleInput,
    *,
    tier: str | None = None,
    known_track: str | None = None,
    questioned_track: str | None = None,
) -> xr.Dataset:
    """Weigh one case: LR = p(samples | one speaker) / p(samples | two speakers).

    Parameters
    ----------
    system
        The result of `validate`, or its store.
    known, questioned
        Each one speaker on one channel: a manifest, an LPCC table, a recording with its label
        file beside it, or a slice of a cube. Audio is analysed with the system's settings.
    tier, known_track, questioned_track
        The tier of the label files, and the side of a lone stereo recording.

    Returns
    -------
    `log10_lr`, held between `log10_lr_lower` and `log10_lr_upper` (the system's, narrowed for a
    very short sample), and `log10_lr_unbounded`; `share` over (vowel, band), which
    sums to `log10_lr`; the tokens of each vowel; the case's place on the Tippett curves;
    `flags` and `limits` as sentences; and the validation's figures. The attributes hold the
    propositions and a `statement` of the result.

    Examples
    --------
    >>> import pcdcube as pc
    >>> cube = pc.simulate_cube(20, vowels=["a", "i"])
    >>> system = pc.validate(cube, "session=1,channel=mic", "session=2,channel=phone",
    ...                      leave_out=["s1"])
    >>> known = cube.sel(speaker="s1", session="1", channel="mic")
    >>> questioned = cube.sel(speaker="s1", session="2", channel="phone")
    >>> bool(pc.compare(system, known, questioned).log10_lr > 0)
    True
    """
    system = system if isinstance(system, xr.Dataset) else open_store(system)
    _require_whole(system)
    case_checks.require_useful(system)
    first = CaseSample.load(known, 0, system, tier, known_track)
    second = CaseSample.load(questioned, 1, system, tier, questioned_track)
    case_checks.require_comparable(system, first, second)
    flags = case_checks.flags(system, first, second)
    limits = [*_LIMITS, *([_SYNTHETIC] if system.attrs.get("synthetic") else [])]
    case = system[[*VALIDATION_FIGURES, "tippett_same", "tippett_different"]].compute()
    case = case.assign(_weighed(system, first, second)).assign(
        known_tokens=("vowel", first.tokens),
        questioned_tokens=("vowel", second.tokens),
        flags=xr.DataArray(label_array(flags.values()), [("flag", label_array(flags))]),
        limits=("limit", label_array(limits)),
    )
    case.encoding = {}
    return stamp(case, "case", system.attrs, **_wording(system, case, first, second))


def case_record(case: xr.Dataset) -> dict[str, Any]:
    """Return a case as the plain values of ``result.json``."""
    attrs = case.attrs
    shares = case.share.to_dataframe().reset_index()
    described = ("model", "features", *SIDES, *SETTINGS, "synthetic", "content_id")
    return {
        "log10_lr": float(case.log10_lr),
        "log10_lr_unbounded": float(case.log10_lr_unbounded),
        **{name: float(case[name]) for name in BOUNDS},
        "statement": attrs["statement"],
        "flags": case["flags"].to_series().to_dict(),
        "propositions": {
            name: attrs[f"{name}_proposition"] for name in ("same_speaker", "different_speaker")
        },
        "reference_population": attrs["reference_population"],
        "samples": {
            side: {
                "name": attrs[f"{side}_sample"],
                "tokens": case[f"{side}_tokens"].to_series().to_dict(),
            }
            for side in SIDES
        },
        "shares": shares[["vowel", "band", "band_lo", "band_hi", "share"]].to_dict("records"),
        "tippett": {name: float(case[name]) for name in ("same_above", "different_above")},
        "validation": {name: case[name].item() for name in VALIDATION_FIGURES},
        "system": {name: attrs[name] for name in described if name in attrs},
        "limits": case["limits"].values.tolist(),
        "pcdcube_version": attrs["pcdcube_version"],
    }


def _require_whole(system: xr.Dataset) -> None:
    """A slice of a system would score cases in a way that was never tested."""
    require_kind(system, "system")
    if "fusion_weight" not in system or system.attrs.get("model_sizes") != model_sizes(system):
        raise PcdcubeError(
            "This is only part of a validated system. Give the whole of it; for other vowels, "
            "bands or speakers, validate again."
        )


def _weighed(system: xr.Dataset, known: CaseSample, questioned: CaseSample) -> dict[str, Any]:
    shares = stored_scorer(system).shares(
        known.as_validated(system), questioned.as_validated(system)
    )
    if np.isnan(shares).all():
        raise PcdcubeError(
            f"The samples have no vowel in common that the system can score. {known.name} has "
            f"{listing(system.vowel.values[known.tokens > 0])}, and {questioned.name} has "
            f"{listing(system.vowel.values[questioned.tokens > 0])}."
        )
    unbounded = float(np.nansum(shares))
    lower, upper = case_checks.bounds(system, known, questioned)
    bounded = min(max(unbounded, lower), upper)
    shares = np.nan_to_num(shares) * (bounded / unbounded if unbounded else 1)
    layout = system.fusion_weight.transpose("vowel", "band")
    return {
        "log10_lr": bounded,
        "log10_lr_unbounded": unbounded,
        "log10_lr_lower": lower,
        "log10_lr_upper": upper,
        "share": xr.DataArray(shares.reshape(layout.shape), layout.coords, layout.dims),
        "same_above": np.interp(unbounded, system.threshold, system.tippett_same),
        "different_above": np.interp(unbounded, system.threshold, system.tippett_different),
    }


def _wording(
    system: xr.Dataset, case: xr.Dataset, known: CaseSample, questioned: CaseSample
) -> dict[str, str]:
    caution = " Read the flags before using this result." if case.sizes["flag"] else ""
    return {
        "statement": _statement(float(case.log10_lr)) + caution,
        "same_speaker_proposition": "The known speaker also spoke the questioned sample.",
        "different_speaker_proposition": "Another speaker, from the population that the reference "
        "speakers represent, spoke the questioned sample.",
        "reference_population": f"{int(system.n_speakers):,} speakers, with "
        f"{system.attrs['known']} as the known side and {system.attrs['questioned']} as the "
        "questioned side.",
        "known_sample": known.name,
        "questioned_sample": questioned.name,
    }


def _statement(log10_lr: float) -> str:
    times = float(f"{10 ** abs(log10_lr):.2g}")
    if times == 1:
        return "The measurements support neither proposition over the other."
    better, worse = ("same", "different") if log10_lr > 0 else ("different", "same")
    return (
        f"The measurements support the {better}-speaker proposition: they are about "
        f"{times:,.10g} times as probable under it as under the {worse}-speaker proposition."
    )
