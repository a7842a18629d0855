"""The sentences of a case's result, which a court may read."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from pcdcube.errors import listing
from pcdcube.evidence.system.sexes import speaker_sexes
from pcdcube.evidence.system.stress import AS_VALIDATED, WHOLE
from pcdcube.features.population import SIDE_DIMS, SIDES
from pcdcube.schema.dimensions import speaker_facts
from pcdcube.schema.settings import simulated_channels

_LIMITS = (
    "The result weighs these measurements under two propositions. It does not identify or exclude "
    "anyone, and it is not the probability of either proposition.",
    "It holds only if the reference speakers represent the other possible speakers, and spoke as "
    "the case's did: in the same style, and with as long between recordings.",
    "The samples must come from separate occasions, each must hold one voice, and their speakers "
    "must not be in the reference population. Only copied audio and matching labels are noticed.",
    "No compliance with any forensic standard is claimed.",
)
_ONLY_AS_VALIDATED = (
    "This system takes the samples to have been recorded as the reference speech was. Another "
    "handset or room can change its result, and a mild one goes unnoticed."
)
_SYNTHETIC = "The system was validated on synthetic data, so this says nothing of real voices."

#: Pauses with a lower Cllr than this tell speakers apart.
_TELLING_PAUSES = 0.8


def limits(system: xr.Dataset, allows_for_conditions: bool) -> list[str]:
    """Say what no result of this system shows."""
    found = list(_LIMITS)
    if not allows_for_conditions:
        found.append(_ONLY_AS_VALIDATED)
    if system.attrs.get("synthetic"):
        found.append(_SYNTHETIC)
    if simulated := sorted(set(system.side_channel.values) & set(simulated_channels(system.attrs))):
        found.append(
            f"The reference speech on the channel {listing(simulated)} is simulated. A real one "
            "also changes how people speak, which the validation does not show."
        )
    return found + corpus_warnings(system)


def corpus_warnings(system: xr.Dataset) -> list[str]:
    """Warn of a corpus in which the line gives the speaker away, if this is one."""
    if not system.pause_cllr < _TELLING_PAUSES:
        return []
    return [
        f"In the reference recordings the pauses alone tell speakers apart, with a Cllr of "
        f"{float(system.pause_cllr):.2f}. Speakers kept their line or room, so the figures for "
        "unchanged conditions are better than a case would give."
    ]


def uselessness(figures: xr.Dataset, trials: str = "") -> str:
    """Say why some `trials` do not show their LRs to be better than none; nothing if they do."""
    cllr, high = max(float(figures.cllr), float(figures.cllr_unbounded)), float(figures.cllr_high)
    if max(cllr, high) < 1 - 1e-6:  # float32 sums put the Cllr of LR = 1 a hair off 1
        return ""
    return (
        f"The system's Cllr is {cllr:.2f}{trials}, and its interval reaches {high:.2f}. That "
        "does not show its likelihood ratios to be better than no evidence, so it gives none. "
        "More reference speakers would serve, or longer and cleaner samples."
    )


def trial_set(attrs: Mapping[Any, Any]) -> str:
    """Word which of a system's stress tests some figures are from.

    >>> trial_set({"stress_condition": "a poor line", "stress_length": "5"})
    'for questioned samples cut to 5 tokens, in simulated conditions (a poor line)'
    """
    condition, length = attrs["stress_condition"], attrs["stress_length"]
    tokens = "token" if length == "1" else "tokens"
    samples = "whole samples" if length == WHOLE else f"questioned samples cut to {length} {tokens}"
    recorded = (
        "as they were recorded"
        if condition == AS_VALIDATED
        else f"in simulated conditions ({condition})"
    )
    return f"for {samples}, {recorded}"


def sentences(system: xr.Dataset, case: xr.Dataset) -> dict[str, str]:
    """Word the result, the propositions and the reference population."""
    caution = " Read the flags with this result." if case.sizes["flag"] else ""
    return {
        "statement": _statement(float(case.log10_lr)) + caution,
        "same_speaker_proposition": "The known speaker also spoke the questioned sample.",
        "different_speaker_proposition": "Another speaker, from the population that the reference "
        "speakers represent, spoke the questioned sample.",
        "reference_population": " ".join(
            [describe_speakers(system), *(_side(system, s) for s in SIDES)]
        ),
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


def describe_speakers(system: xr.Dataset) -> str:
    """Say who is in the population: everyone who takes part in a trial."""
    in_trials = system.speaker_log10_lr_different.notnull() | system.speaker_log10_lr_same.notnull()
    kind = "synthetic speakers" if system.attrs.get("synthetic") else "speakers"
    said = [f"The reference population is {int(system.n_speakers):,} {kind}."]
    if one_sided := int((in_trials & system.speaker_log10_lr_same.isnull()).sum()):
        said.append(
            f"Another {one_sided:,} have speech on one side only, and serve as other speakers."
        )
    if doubled := int(system.speaker_shares_voice.sum()):
        said.append(
            f"{doubled:,} labels seem to share a voice with another, and each voice counts once."
        )
    said += [
        _fact(name, system[name][in_trials.values])
        for name in speaker_facts(system)
        if name != "fold"
    ]
    sexes = set(speaker_sexes(system)) - {""}
    if not sexes:
        said.append("Their sex is not recorded.")
    elif len(sexes) > 1:
        said.append("Only speakers of one sex are compared with each other.")
    return " ".join(filter(None, said))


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
