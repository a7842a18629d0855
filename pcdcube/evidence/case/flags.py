"""What a reader should know of a case whose number still stands."""

from collections.abc import Iterator

import numpy as np

from pcdcube.errors import listing
from pcdcube.evidence.case.matching import bounds_of_conditions, is_as_validated
from pcdcube.evidence.case.refusals import is_shorter_than_any
from pcdcube.evidence.case.sample import CaseSample
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.kinds import CEPSTRA
from pcdcube.features.population import SIDES

#: Most recordings lose a few tokens; more than this share is worth a look at the labels.
_MANY_LOST = 0.25

Flags = Iterator[tuple[str, str]]


def case_flags(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> dict[str, str]:
    """Return a sentence under a short code for each flag."""
    found = dict(_pair_flags(system, known, questioned))
    for sample in (known, questioned):
        for code, text in _sample_flags(system, sample):
            found[f"{SIDES[sample.side]}_{code}"] = f"{sample.title} {text}"
    return found


def _pair_flags(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> Flags:
    vowels, in_both = system.dataset.vowel.values, (known.tokens > 0) & (questioned.tokens > 0)
    if in_both.mean() <= 0.5:
        yield (
            "missing_vowels",
            f"These vowels are not in both samples: {listing(vowels[~in_both])}.",
        )
    lower, upper = bounds_of_conditions(system, known, questioned)
    remedy = "A system validated on such recordings can give more."
    held = f"is held to at most {10**upper:.0f} times. {remedy}"
    if np.isfinite(lower):
        cause = "A sample has loud noise or a poor line, which the validation only simulated."
        yield "hard_conditions", f"{cause} So support for either proposition {held}"
    elif np.isfinite(upper):
        cause = "The samples may share a line, which can make two speakers sound like one."
        yield "shared_conditions", f"{cause} So support for the same-speaker proposition {held}"
    unmeasured = [
        f"the {kind} of {vowel}"
        for kind in system.kinds
        for vowel in vowels[
            in_both & (known.pooled[kind].tokens * questioned.pooled[kind].tokens == 0)[0]
        ]
    ]
    if unmeasured:
        yield "missing_features", f"These were not measured in both samples: {listing(unmeasured)}."


def _sample_flags(system: LoadedSystem, sample: CaseSample) -> Flags:
    kept, pooled = sample.tokens.sum(), sample.pooled[CEPSTRA]
    if not is_as_validated(system, sample):
        yield (
            "other_conditions",
            "was recorded otherwise than the validated ones. The system allows for that. The "
            "validation shown is in the simulated conditions most like it, which are often kinder "
            "than real ones.",
        )
    if is_shorter_than_any(system, sample):
        yield (
            "few_tokens",
            f"has {kept} usable tokens, fewer than any whole sample of the validation. The "
            "validation and the bounds shown are those of samples cut to such a length.",
        )
    if kept > (most := int(system.most_tokens[sample.side].sum())):
        yield "many_tokens", f"is longer than any that was validated; it counts as {most} tokens."
    if (lost := sample.set_aside.sum()) > _MANY_LOST * (kept + lost):
        yield (
            "tokens_set_aside",
            f"has {lost} tokens that do not fit their vowels, and are not used.",
        )
    if sample.excluded > _MANY_LOST * (kept + sample.excluded):
        yield "excluded_tokens", f"has {sample.excluded} tokens that could not be analysed."
    in_known_contexts = np.sum(pooled.contexts.sum(axis=-1) * pooled.tokens)
    if system.dataset.sizes["context"] > 1 and in_known_contexts < pooled.tokens.sum() / 2:
        yield "other_contexts", "has most of its tokens in contexts that the system has not seen."
