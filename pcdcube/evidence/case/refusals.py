"""When a case gets no likelihood ratio. Each refusal says what data would serve."""

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.case.matching import case_speech, is_as_validated
from pcdcube.evidence.case.sample import CaseSample
from pcdcube.evidence.case.wording import trial_set, uselessness
from pcdcube.evidence.copies.guard import shared_audio
from pcdcube.evidence.system.likeness import CLEAR
from pcdcube.evidence.system.members import MIN_SPEAKERS
from pcdcube.evidence.system.sexes import speaker_sexes
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.features.kinds import CEPSTRA
from pcdcube.features.population import SIDES
from pcdcube.simulate.cepstral_conditions import LEAST_SNR, POOR_LINE

#: A smaller population of one sex serves if that sex is this much of all the speakers.
_SHARE_OF_ONE_SEX = 1 / 3
#: The log10 LR past which a result is strong.
_STRONG = 1.0
#: The share of a sample's tokens that may be set aside.
_MOST_LOST = 2 / 3
#: A case may have this much of the speech of the shortest trials.
_SHORTER_THAN_TESTED = 0.5

#: For a measure of quality: its worst value, whether that is its least, and how to word it. Where
#: the reference recordings were worse still, they set the limit. A dull voice on a telephone can
#: measure as low as 2400 Hz, and is still allowed for.
_QUALITY_LIMITS = {
    "snr": (LEAST_SNR, True, "a signal-to-noise ratio of {:.0f} dB"),
    "band_low": (max(POOR_LINE.low_edge), False, "no speech below {:.0f} Hz"),
    "band_high": (2400, True, "no speech above {:.0f} Hz"),
    "clipping": (0.2, False, "{:.0%} of its speech clipped"),
}

_LEAVE_OUT = "validate again with --leave-out (leave_out=)"
_LIKE_IT = "Validate a system on reference recordings that were made as this one was."
_ONLY_AS_VALIDATED = (
    "This system holds only in its validated conditions. Validate it on recordings that were made "
    "as the case's were, or use the default model on cepstra, which allows for other conditions."
)


def require_useful(figures: xr.Dataset, trials: str = "") -> None:
    """Refuse unless some trials show the LRs to be better than none. `trials` says which."""
    if reason := uselessness(figures, trials):
        raise PcdcubeError(reason)


def require_comparable(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> None:
    """Refuse samples that overlap each other or the reference, or that the system was not for."""
    if evidence := shared_audio(known.cube, questioned.cube, system.audio):
        raise PcdcubeError(
            f"The samples, {known.name} and {questioned.name}, hold the same audio, in whole or in "
            f"part. {evidence} A recording matches itself whoever spoke; give two different ones."
        )
    both = known, questioned
    for check in (_require_stranger, _require_sex, _require_vowels, _require_quality):
        for sample in both:
            check(system, sample)
    _require_one_sex(known, questioned)
    _require_like_voices(known, questioned)
    for sample in both:
        _require_known_conditions(sample)
    _require_speech(system, known, questioned)
    for sample in () if system.allows_for_conditions else both:
        _require_as_validated(system, sample)


def require_validated(matched: xr.Dataset) -> None:
    """Refuse a case unless the trials that are like it show the system to be of use."""
    require_useful(matched, f" {trial_set(matched.attrs)}, which is most like this case")


def require_agreement(
    system: LoadedSystem, known: CaseSample, questioned: CaseSample, log10_lr: float
) -> None:
    """Refuse a strong result that turns round once the recording conditions are allowed for.

    A line can be too like the validated ones to notice, and still decide such a system's result.
    """
    if system.allows_for_conditions or abs(log10_lr) <= _STRONG:
        return
    if log10_lr * system.likeness.leaning(known.pooled[CEPSTRA], questioned.pooled[CEPSTRA]) < 0:
        raise PcdcubeError(
            "This system's result points the other way once the samples' lines are allowed to "
            f"differ from the validated ones. {_ONLY_AS_VALIDATED}"
        )


def is_shorter_than_any(system: LoadedSystem, sample: CaseSample) -> bool:
    return sample.tokens.sum() < system.fewest_tokens[sample.side]


def _require_stranger(system: LoadedSystem, sample: CaseSample) -> None:
    labels = {str(label).casefold(): label for label in system.dataset.speaker.values}
    if speaker := labels.get(str(sample.cube.speaker.item()).casefold()):
        raise PcdcubeError(
            f"{sample.title} is labelled as speaker {speaker}, who is in the system's reference "
            f"population. If that is the same person, {_LEAVE_OUT}; if not, change the label."
        )
    if system.audio.holds(sample.cube):
        raise PcdcubeError(
            f"{sample.title} holds speech that is in the system's reference population. "
            f"Find its speaker there, and {_LEAVE_OUT}."
        )


def _require_sex(system: LoadedSystem, sample: CaseSample) -> None:
    (sex,), sexes = speaker_sexes(sample.cube), speaker_sexes(system.dataset)
    alike, recorded = np.count_nonzero(sexes == sex), np.count_nonzero(sexes != "")
    if sex and alike < min(MIN_SPEAKERS, _SHARE_OF_ONE_SEX * recorded):
        raise PcdcubeError(
            f"{sample.title} has the sex {sex}, which only {alike} of the {len(sexes)} reference "
            "speakers have. Validate a system on speakers of that sex."
        )


def _require_one_sex(known: CaseSample, questioned: CaseSample) -> None:
    (first,), (second,) = speaker_sexes(known.cube), speaker_sexes(questioned.cube)
    if first and second and first != second:
        raise PcdcubeError(
            f"The known sample has the sex {first} and the questioned sample {second}. A system is "
            "validated only on pairs of one sex. If either is in doubt, leave that fact out."
        )


def _require_vowels(system: LoadedSystem, sample: CaseSample) -> None:
    if (lost := sample.set_aside.sum()) > _MOST_LOST * (lost + sample.tokens.sum()):
        raise PcdcubeError(
            f"{sample.title} is unlike the validated ones: {lost} of its "
            f"{lost + sample.tokens.sum()} tokens do not fit their vowels. Check its labels, their "
            "times and any missing-value codes. If they are right, validate a system on speakers "
            "of this sex, age and accent, recorded as this sample was."
        )


def _require_quality(system: LoadedSystem, sample: CaseSample) -> None:
    for measure, (limit, is_least, wording) in _QUALITY_LIMITS.items():
        by_measure = system.dataset["quality_low" if is_least else "quality_high"]
        usual = by_measure.sel(quality_measure=measure).values
        worst = np.nanmin([limit, *usual]) if is_least else np.nanmax([limit, *usual])
        value = sample.quality[measure]
        if value < worst if is_least else value > worst:
            raise PcdcubeError(
                f"{sample.title} has {wording.format(value)}; the worst that the system allows for "
                f"is {wording.format(worst)}. {_LIKE_IT}"
            )


def _require_speech(system: LoadedSystem, known: CaseSample, questioned: CaseSample) -> None:
    vowels, speech = system.dataset.vowel.values, case_speech(system, known, questioned)
    if not speech:
        raise PcdcubeError(
            f"The samples have no vowel in common that the system can score: {known.name} has "
            f"{listing(vowels[known.tokens > 0])}, and {questioned.name} has "
            f"{listing(vowels[questioned.tokens > 0])}."
        )
    if speech < _SHORTER_THAN_TESTED * system.dataset.stress_speech.min().item():
        raise PcdcubeError(
            "The samples have less speech in common than any trials of the validation. Give more "
            "tokens of the same vowels."
        )
    for sample in () if system.entry.counts_tokens else (known, questioned):
        if is_shorter_than_any(system, sample):
            raise PcdcubeError(
                f"{sample.title} has fewer tokens than any that was validated, and the "
                f"{system.dataset.attrs['model']} model cannot allow for that. Use the default."
            )


def _require_like_voices(known: CaseSample, questioned: CaseSample) -> None:
    """Two speakers who are both unlike the population seem rare, and so seem to be one."""
    tracts = {
        "higher, as a woman's or a child's are beside men's": "shorter_tract",
        "lower, as a man's are beside women's": "longer_tract",
    }
    for wording, tract in tracts.items():
        first, second = (getattr(sample.standing, tract) for sample in (known, questioned))
        if first + second > CLEAR or max(first, second) > 2 * CLEAR:
            raise PcdcubeError(
                f"{(known if first > second else questioned).title} is unlike the reference "
                f"speakers: its formants are {wording}. Validate a system on speakers of the same "
                "sex and age."
            )


def _require_known_conditions(sample: CaseSample) -> None:
    standing = sample.standing
    if standing.drowned > CLEAR:
        raise PcdcubeError(f"{sample.title} is noisier than the system allows for. {_LIKE_IT}")
    if standing.too_narrow > CLEAR:
        raise PcdcubeError(
            f"{sample.title} has a narrower band than the system allows for. {_LIKE_IT}"
        )
    if standing.squared_z > (limit := standing.most_squared_z):
        raise PcdcubeError(
            f"{sample.title} is unlike the validated ones in any conditions that the system knows: "
            f"its mean squared standard score is {standing.squared_z:.1f}, against a limit of "
            f"{limit:.1f}. Validate a system on such speakers, recorded as this sample was."
        )


def _require_as_validated(system: LoadedSystem, sample: CaseSample) -> None:
    if not is_as_validated(system, sample):
        raise PcdcubeError(
            f"{sample.title} was not recorded as the validated {SIDES[sample.side]} samples were, "
            f"or the samples are swapped. {_ONLY_AS_VALIDATED}"
        )
