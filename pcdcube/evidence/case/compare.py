"""One case: a known and a questioned sample, compared by a validated system."""

from typing import Any

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.case import checks, wording
from pcdcube.evidence.case.sample import CaseSample, SampleInput
from pcdcube.evidence.system.performance import fractions_above
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.population import KNOWN, QUESTIONED, SIDES
from pcdcube.schema.dimensions import label_array
from pcdcube.schema.settings import SETTINGS
from pcdcube.schema.stamps import require_kind, stamp
from pcdcube.store.location import PathLike
from pcdcube.store.read import open_store

#: The scalars that sum up a validation.
VALIDATION_FIGURES = (
    *("n_speakers", "n_same", "n_different"),
    *("cllr", "cllr_low", "cllr_high", "cllr_unbounded", "cllr_min", "eer"),
    *("misleading_same", "misleading_different"),
)
BOUNDS = ("log10_lr_lower", "log10_lr_upper")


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
    propositions, a `statement` of the result, and each sample's name and the digest of its files.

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
    loaded = LoadedSystem.of(system if isinstance(system, xr.Dataset) else open_store(system))
    checks.require_useful(loaded.dataset)
    return weigh_case(
        loaded,
        CaseSample.load(known, KNOWN, loaded, tier, known_track),
        CaseSample.load(questioned, QUESTIONED, loaded, tier, questioned_track),
    )


def weigh_case(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> xr.Dataset:
    """Do the work of `compare` once a useful system and both samples are loaded."""
    checks.require_comparable(system, known, questioned)
    flags, dataset = checks.flags(system, known, questioned), system.dataset
    case = dataset[[*VALIDATION_FIGURES, "tippett_same", "tippett_different"]].compute()
    case = case.assign(_weighed(system, known, questioned)).assign(
        known_tokens=("vowel", known.tokens),
        questioned_tokens=("vowel", questioned.tokens),
        flags=xr.DataArray(label_array(flags.values()), [("flag", label_array(flags))]),
        limits=("limit", label_array(wording.limits(dataset))),
    )
    case.encoding = {}
    described = wording.sentences(dataset, case) | known.provenance | questioned.provenance
    return stamp(case, "case", dataset.attrs, **described)


def case_record(case: xr.Dataset) -> dict[str, Any]:
    """Return what `compare` gave as the plain values of ``result.json``."""
    require_kind(case, "case")
    attrs = case.attrs
    shares = case.share.to_dataframe().reset_index()
    share_columns = ["vowel", "band", "feature_kind", "band_lo", "band_hi", "share"]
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
                "digest": attrs.get(f"{side}_digest"),
                "tokens": case[f"{side}_tokens"].to_series().to_dict(),
            }
            for side in SIDES
        },
        "shares": shares[share_columns].to_dict("records"),
        "tippett": {name: float(case[name]) for name in ("same_above", "different_above")},
        "validation": {name: case[name].item() for name in VALIDATION_FIGURES},
        "system": {name: attrs[name] for name in described if name in attrs},
        "limits": case["limits"].values.tolist(),
        "pcdcube_version": attrs["pcdcube_version"],
    }


def _weighed(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> dict[str, Any]:
    shares = system.scorer.shares(known.as_validated(system), questioned.as_validated(system))
    vowels = system.dataset.vowel.values
    if np.isnan(shares).all():
        raise PcdcubeError(
            f"The samples have no vowel in common that the system can score. {known.name} has "
            f"{listing(vowels[known.tokens > 0])}, and {questioned.name} has "
            f"{listing(vowels[questioned.tokens > 0])}."
        )
    unbounded = float(np.nansum(shares))
    lower, upper = checks.bounds(system, known, questioned)
    bounded = min(max(unbounded, lower), upper)
    shares = np.nan_to_num(shares) * (bounded / unbounded if unbounded else 1)
    layout = system.dataset.fusion_weight.transpose("vowel", "band")
    return {
        "log10_lr": bounded,
        "log10_lr_unbounded": unbounded,
        "log10_lr_lower": lower,
        "log10_lr_upper": upper,
        "share": xr.DataArray(shares.reshape(layout.shape), layout.coords, layout.dims),
        **fractions_above(system.dataset, unbounded),
    }
