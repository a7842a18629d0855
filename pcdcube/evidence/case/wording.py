"""The sentences of a case's result, which a court may read."""

import xarray as xr

from pcdcube.errors import listing
from pcdcube.evidence.case.checks import SEX_FACTS
from pcdcube.features.population import SIDE_DIMS, SIDES
from pcdcube.schema.dimensions import speaker_facts
from pcdcube.schema.settings import simulated_channels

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


def limits(system: xr.Dataset) -> list[str]:
    """Say what no result of this system shows."""
    return [*_LIMITS, *([_SYNTHETIC] if system.attrs.get("synthetic") else [])]


def sentences(system: xr.Dataset, case: xr.Dataset) -> dict[str, str]:
    """Word the result, the propositions and the reference population."""
    caution = " Read the flags before using this result." if case.sizes["flag"] else ""
    return {
        "statement": _statement(float(case.log10_lr)) + caution,
        "same_speaker_proposition": "The known speaker also spoke the questioned sample.",
        "different_speaker_proposition": "Another speaker, from the population that the reference "
        "speakers represent, spoke the questioned sample.",
        "reference_population": " ".join([_speakers(system), *(_side(system, s) for s in SIDES)]),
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


def _speakers(system: xr.Dataset) -> str:
    tested = system.speaker_cllr.notnull().values
    facts = speaker_facts(system)
    described = [_fact(name, system[name][tested]) for name in facts]
    kind = "synthetic speakers" if system.attrs.get("synthetic") else "speakers"
    sexless = [] if set(SEX_FACTS) & set(facts) else ["Their sex is not recorded."]
    opening = f"The reference population is {int(system.n_speakers):,} {kind}."
    return " ".join([opening, *filter(None, described), *sexless])


def _fact(name: str, fact: xr.DataArray) -> str:
    """Count a fact's values. One that nearly names each speaker is left out."""
    values = fact.to_series().replace("", None).dropna()
    if values.empty:
        return ""
    if fact.dtype.kind in "fiu":
        return f"Their {name} is from {values.min():g} to {values.max():g}."
    if (counts := values.value_counts()).size > len(values) / 2:
        return ""
    return f"Their {name} is {listing(f'{value} for {n:,}' for value, n in counts.items())}."


def _side(system: xr.Dataset, side: str) -> str:
    session, channel = (system[f"side_{dim}"].sel(side=side).item() for dim in SIDE_DIMS)
    kind = "simulated channel" if channel in simulated_channels(system.attrs) else "channel"
    return (
        f"Their speech in session {session}, on the {kind} {channel}, stands for the {side} sample."
    )
