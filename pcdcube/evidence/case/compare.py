"""One case: a known and a questioned sample, compared by a validated system."""

from typing import Any

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.case import refusals, wording
from pcdcube.evidence.case.flags import case_flags
from pcdcube.evidence.case.matching import matched_validation
from pcdcube.evidence.case.sample import CaseSample, SampleInput
from pcdcube.evidence.case.shares import vowel_shares
from pcdcube.evidence.system.performance import BOUNDS
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.population import KNOWN, QUESTIONED, SIDES
from pcdcube.schema.dimensions import label_array
from pcdcube.schema.stamps import stamp
from pcdcube.store.location import PathLike
from pcdcube.store.read import open_store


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
    `log10_lr`, held between `log10_lr_lower` and `log10_lr_upper`, and `log10_lr_unbounded`;
    `share` over (vowel, band), which sums to `log10_lr`; each sample's tokens and quality; `flags`
    and `limits` as sentences; and the figures and Tippett curves of the validation trials that are
    most like the case, with its place on them. The attributes hold the propositions, a `statement`
    of the result, and each sample's name and the digest of its files.

    Raises
    ------
    PcdcubeError
        Where the number could not be relied on. The message says what data would serve.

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
    refusals.require_useful(loaded.dataset)
    return weigh_case(
        loaded,
        CaseSample.load(known, KNOWN, loaded, tier, known_track),
        CaseSample.load(questioned, QUESTIONED, loaded, tier, questioned_track),
    )


def weigh_case(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> xr.Dataset:
    """Do the work of `compare` once a useful system and both samples are loaded."""
    refusals.require_comparable(system, known, questioned)
    matched, dataset = matched_validation(system, known, questioned), system.dataset
    refusals.require_validated(matched)
    weighed = _weighed(system, known, questioned, matched)
    refusals.require_agreement(system, known, questioned, weighed["log10_lr"])
    flags = case_flags(system, known, questioned)
    case = matched.assign(
        **weighed,
        **_described(known),
        **_described(questioned),
        flags=xr.DataArray(label_array(flags.values()), [("flag", label_array(flags))]),
        limits=("limit", label_array(wording.limits(dataset, system.allows_for_conditions))),
    )
    case = case.assign_coords(quality_measure=label_array(known.quality))
    case.encoding = {}
    described = wording.sentences(dataset, case) | known.provenance | questioned.provenance
    return stamp(case, "case", dataset.attrs, **matched.attrs, **described)


def _weighed(
    system: LoadedSystem, known: CaseSample, questioned: CaseSample, matched: xr.Dataset
) -> dict[str, Any]:
    layout = system.dataset.fusion_weight.transpose("vowel", "band")
    shares = vowel_shares(
        system.scorer, known.pooled, questioned.pooled, layout.feature_kind.values
    )
    if np.isnan(shares).all():
        raise PcdcubeError(
            "The samples have no vowel in common that the system can score in its "
            f"{listing(system.kinds)}."
        )
    unbounded = float(shares.sum())
    bounded = float(np.clip(unbounded, *(matched[name].item() for name in BOUNDS)))
    thresholds = matched.threshold.values
    return {
        "log10_lr": bounded,
        "log10_lr_unbounded": unbounded,
        "share": layout.copy(data=shares * (bounded / unbounded if unbounded else 1)),
        "same_above": np.interp(bounded, thresholds, matched.tippett_same.values),
        "different_above": np.interp(bounded, thresholds, matched.tippett_different.values),
    }


def _described(sample: CaseSample) -> dict[str, Any]:
    side = SIDES[sample.side]
    return {
        f"{side}_tokens": ("vowel", sample.tokens),
        f"{side}_set_aside": ("vowel", sample.set_aside),
        f"{side}_quality": ("quality_measure", list(sample.quality.values())),
    }
