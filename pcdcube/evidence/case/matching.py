"""Finding the validation trials that are most like a case: as long, and in such conditions."""

import numpy as np
import xarray as xr

from pcdcube.evidence.case.sample import CaseSample
from pcdcube.evidence.system.performance import BOUNDS
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.evidence.system.stress import (
    AS_VALIDATED,
    STRESS_DIMS,
    STRESS_FIGURES,
    comparable_speech,
)
from pcdcube.features.population import KNOWN, QUESTIONED
from pcdcube.simulate.cepstral_conditions import LOUD_NOISE_SNR

#: In dB: a sample this far under its side's usual SNR is noisier than was validated.
_NOISIER = 5
#: The cosine past which two samples stray from their sides in one direction.
_ALIKE_SHIFTS = 0.5
#: The log10 LR that a case can reach in hard or shared conditions.
_MOST_IN_HARD_CONDITIONS = 1.0


def is_as_validated(system: LoadedSystem, sample: CaseSample) -> bool:
    """Tell whether a sample's cepstra, and its measured noise, are like those of its side."""
    usual_snr = system.dataset.quality_low.isel(side=sample.side).sel(quality_measure="snr").item()
    is_noisier = sample.quality["snr"] < usual_snr - _NOISIER
    return not is_noisier and sample.standing.changed <= system.likeness.changed_limit[sample.side]


def case_speech(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> float:
    """Return the `comparable_speech` of a case."""
    half_reliable = system.scorer.models.half_reliable
    return float(comparable_speech(known.tokens, questioned.tokens, half_reliable))


def matched_validation(
    system: LoadedSystem, known: CaseSample, questioned: CaseSample
) -> xr.Dataset:
    """Return `STRESS_FIGURES` at the nearest length, in the harder of the samples' conditions."""
    dataset = system.dataset
    lengths = dataset.stress_speech
    nearest = np.nanargmin(abs(np.log(lengths.values / case_speech(system, known, questioned))))
    names = {f"stress_{name}": name for name in STRESS_FIGURES}
    stressed = dataset[list(names)].isel(stress_length=nearest).rename_vars(names)
    changed = [s.standing.conditions for s in (known, questioned) if not is_as_validated(system, s)]
    candidates = stressed.sel(stress_condition=changed or [AS_VALIDATED])
    matched = candidates.isel(stress_condition=candidates.cllr.values.argmax())
    # No trials vouch for more than the system's own do.
    own = [dataset[name].item() for name in BOUNDS]
    limits = np.clip(own, *bounds_of_conditions(system, known, questioned))
    labels = {dim: str(matched[dim].item()) for dim in STRESS_DIMS}
    matched = matched.assign({name: matched[name].clip(*limits) for name in BOUNDS})
    return matched.drop_vars(STRESS_DIMS).drop_attrs(deep=False).assign_attrs(labels)


def bounds_of_conditions(
    system: LoadedSystem, known: CaseSample, questioned: CaseSample
) -> tuple[float, float]:
    """Return the bounds that hard conditions set, for which simulated trials cannot vouch.

    Real noise and poor lines mislead more often than simulated ones, in both directions. One line
    on both sides makes two speakers look like one, which the stress tests do not try.
    """
    changed = [sample for sample in (known, questioned) if not is_as_validated(system, sample)]
    if any(s.standing.hard > 0 or s.quality["snr"] < LOUD_NOISE_SNR for s in changed):
        return -_MOST_IN_HARD_CONDITIONS, _MOST_IN_HARD_CONDITIONS
    if len(changed) == 2 and _may_share_a_line(known, questioned):
        return -np.inf, _MOST_IN_HARD_CONDITIONS
    return -np.inf, np.inf


def _may_share_a_line(known: CaseSample, questioned: CaseSample) -> bool:
    """Tell whether both stray in one direction: each from its own side, or both from one."""
    first, second = (
        shifts / np.linalg.norm(shifts, axis=1, keepdims=True)
        for shifts in (known.standing.common_shifts, questioned.standing.common_shifts)
    )
    cosines = first @ second.T
    return max(cosines[KNOWN, QUESTIONED], *cosines.diagonal()) > _ALIKE_SHIFTS
