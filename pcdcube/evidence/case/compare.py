"""One case: a known and a questioned sample, compared by a validated system."""

from typing import Any

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.case import checks, wording
from pcdcube.evidence.case.sample import CaseSample, SampleInput
from pcdcube.evidence.system.performance import fractions_above
from pcdcube.evidence.system.stored import model_sizes, stored_scorer
from pcdcube.features.population import SIDES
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
    system = system if isinstance(system, xr.Dataset) else open_store(system)
    _require_whole(system)
    checks.require_useful(system)
    first = CaseSample.load(known, 0, system, tier, known_track)
    second = CaseSample.load(questioned, 1, system, tier, questioned_track)
    checks.require_comparable(system, first, second)
    flags = checks.flags(system, first, second)
    case = system[[*VALIDATION_FIGURES, "tippett_same", "tippett_different"]].compute()
    case = case.assign(_weighed(system, first, second)).assign(
        known_tokens=("vowel", first.tokens),
        questioned_tokens=("vowel", second.tokens),
        flags=xr.DataArray(label_array(flags.values()), [("flag", label_array(flags))]),
        limits=("limit", label_array(wording.limits(system))),
    )
    case.encoding = {}
    described = wording.sentences(system, case) | first.provenance | second.provenance
    return stamp(case, "case", system.attrs, **described)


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
                "digest": attrs.get(f"{side}_digest"),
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
    if "contrast_weight" not in system or system.attrs.get("model_sizes") != model_sizes(system):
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
    lower, upper = checks.bounds(system, known, questioned)
    bounded = min(max(unbounded, lower), upper)
    shares = np.nan_to_num(shares) * (bounded / unbounded if unbounded else 1)
    layout = system.fusion_weight.transpose("vowel", "band")
    return {
        "log10_lr": bounded,
        "log10_lr_unbounded": unbounded,
        "log10_lr_lower": lower,
        "log10_lr_upper": upper,
        "share": xr.DataArray(shares.reshape(layout.shape), layout.coords, layout.dims),
        **fractions_above(system, unbounded),
    }
