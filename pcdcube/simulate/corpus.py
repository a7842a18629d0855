"""A synthetic corpus of recordings, with known speaker, session, context and channel effects."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import soundfile

from pcdcube.errors import PcdcubeError, listing, require_choice
from pcdcube.simulate.cube import FORMANT_BANDWIDTHS, VOWEL_FORMANTS
from pcdcube.simulate.speech import CONSONANTS, NO_CONSONANT, Syllable, Utterance, speak
from pcdcube.textgrid import Interval, write_textgrid

LabelStyle = Literal["times", "textgrids", "lists"]
Voices = Literal["low", "high", "mixed"]

SAMPLE_RATES = (8000, 48000)


class _Spread(NamedTuple):
    """Standard deviations of the logarithm of each thing that varies between utterances."""

    tract_length: float
    formant: float
    bandwidth: float
    f0: float
    glottal_corner: float


_SPEAKER = _Spread(tract_length=0.025, formant=0.03, bandwidth=0.15, f0=0.14, glottal_corner=0.2)
_SESSION = _Spread(tract_length=0.008, formant=0.02, bandwidth=0.12, f0=0.05, glottal_corner=0.15)
_TOKEN = _Spread(tract_length=0.008, formant=0.03, bandwidth=0.2, f0=0.05, glottal_corner=0.05)


class _Voice(NamedTuple):
    """Frequencies in Hz; those of resonances lie over (vowel, formant)."""

    formants: np.ndarray
    bandwidths: np.ndarray
    f0: float
    glottal_corner: float

    def varied(self, spread: _Spread, size: float, rng: np.random.Generator) -> "_Voice":
        def factor(deviation: float, shape: tuple[int, ...] | None = None) -> Any:
            return np.exp(size * deviation * rng.standard_normal(shape))

        shape = self.formants.shape
        return _Voice(
            self.formants * factor(spread.tract_length) * factor(spread.formant, shape),
            self.bandwidths * factor(spread.bandwidth, shape),
            self.f0 * factor(spread.f0),
            self.glottal_corner * factor(spread.glottal_corner),
        )


@dataclass(frozen=True)
class _Design:
    vowels: Sequence[str]
    contexts: Sequence[str]
    sessions: int
    repeats: int
    sample_rate: int
    speaker_effect: float
    speaker_formant: int | None
    session_effect: float
    channel_effect: float


def simulate_corpus(
    folder: str | os.PathLike[str],
    speakers: int = 30,
    *,
    sessions: int = 2,
    repeats: int = 2,
    vowels: Sequence[str] = tuple(VOWEL_FORMANTS),
    contexts: Sequence[str] | int = 3,
    voices: Voices = "low",
    labels: LabelStyle = "times",
    sample_rate: int = 16000,
    speaker_effect: float = 1.0,
    speaker_formant: int | None = None,
    session_effect: float = 1.0,
    channel_effect: float = 1.0,
    seed: int = 0,
) -> Path:
    """Write seeded synthetic recordings and their manifest, and return the manifest's path.

    Each speaker, session and repeat is one WAV file on the channel ``mic``: a breath, then every
    vowel after every consonant. Cubes built from the manifest are marked as synthetic.

    Parameters
    ----------
    folder
        A new or empty folder.
    contexts
        Consonants out of none, k, s, t, h, r, g, z, d, b and p, or how many of those to take.
    voices
        ``low`` (F0 near 120 Hz), ``high`` (near 215 Hz, formants 16% higher) or both in turn.
    labels
        What the manifest says of the vowels: a row of ``times`` for each, a TextGrid for each
        recording (``textgrids``), or only their order (``lists``), for automatic segmentation.
    speaker_effect, session_effect, channel_effect
        How much speakers, their sessions and the sessions' microphones differ: 0 not at all,
        1 roughly as real ones do.
    speaker_formant
        1 to 4: speakers differ in the frequency of this formant and in nothing else.

    Examples
    --------
    >>> simulate_corpus("corpus", speakers=2, vowels=["a", "i"]).as_posix()
    'corpus/manifest.csv'
    """
    require_choice("voices", voices, ("low", "high", "mixed"))
    require_choice("labels", labels, ("times", "textgrids", "lists"))
    effects = (speaker_effect, speaker_formant, session_effect, channel_effect)
    design = _Design(vowels, _consonants(contexts), sessions, repeats, sample_rate, *effects)
    _check(design, speakers)
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise PcdcubeError(f"{folder} is not empty. Name a new folder for the synthetic corpus.")
    (folder / "audio").mkdir(parents=True)
    rows = []
    for number in range(1, speakers + 1):
        high = voices == "high" or (voices == "mixed" and number % 2 == 0)
        facts = {"channel": "mic", "sex": "F" if high else "M", "synthetic": "yes"}
        for session, repeat, utterance in _record(
            design, high, np.random.default_rng([seed, number])
        ):
            file = f"audio/s{number}_{session}_{repeat}.wav"
            soundfile.write(folder / file, utterance.samples, sample_rate, subtype="PCM_16")
            row = {"file": file, "speaker": f"s{number}", "session": session, "repeat": repeat}
            rows += [row | facts | said for said in _label(folder, file, utterance, design, labels)]
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def _consonants(contexts: Sequence[str] | int) -> Sequence[str]:
    if not isinstance(contexts, int):
        return contexts
    require_choice("contexts", contexts, range(1, len(CONSONANTS) + 1))
    return list(CONSONANTS)[:contexts]


def _check(design: _Design, speakers: int) -> None:
    for vowel in design.vowels:
        require_choice("A synthetic vowel", vowel, VOWEL_FORMANTS)
    for context in design.contexts:
        require_choice("A synthetic context", context, CONSONANTS)
    require_choice("speaker_formant", design.speaker_formant, (None, 1, 2, 3, 4))
    counts = {"speakers": speakers, "sessions": design.sessions, "repeats": design.repeats}
    counts |= {"vowels": len(design.vowels), "contexts": len(design.contexts)}
    if empty := [name for name, count in counts.items() if count < 1]:
        raise PcdcubeError(f"A synthetic corpus needs one or more {listing(empty)}.")
    lowest, highest = SAMPLE_RATES
    if not lowest <= design.sample_rate <= highest:
        raise PcdcubeError(f"sample_rate is {design.sample_rate}; use {lowest}-{highest} Hz.")


def _record(
    design: _Design, high: bool, rng: np.random.Generator
) -> Iterator[tuple[int, int, Utterance]]:
    """Yield each session and repeat of one speaker."""
    speaker = _speaker(design, high, rng)
    for session in range(1, design.sessions + 1):
        voice = speaker.varied(_SESSION, design.session_effect, rng)
        microphone = np.r_[1, 0.05 * design.channel_effect * rng.standard_normal(6)]
        for repeat in range(1, design.repeats + 1):
            syllables = [
                _syllable(voice.varied(_TOKEN, 1, rng), vowel, context, rng)
                for context, vowel in product(design.contexts, range(len(design.vowels)))
            ]
            samples, times = speak(syllables, voice.glottal_corner, design.sample_rate, rng)
            heard = np.convolve(samples, microphone)[: len(samples)]
            heard += 0.015 * (rng.random(len(heard), np.float32) - 0.5)  # 47 dB below the vowels
            yield session, repeat, Utterance(heard * (0.7 / np.abs(heard).max()), times)


def _speaker(design: _Design, high: bool, rng: np.random.Generator) -> _Voice:
    upper = np.arange(4500, design.sample_rate / 2 + 1000, 1000)
    formants = np.array([[*VOWEL_FORMANTS[vowel], *upper] for vowel in design.vowels])
    bandwidths = np.broadcast_to([*FORMANT_BANDWIDTHS, *upper / 15], formants.shape)
    scale, f0 = (1.16, 215) if high else (1.0, 120)
    typical = _Voice(scale * formants, scale * bandwidths, f0, glottal_corner=f0)
    speaker = typical.varied(_SPEAKER, design.speaker_effect, rng)
    if design.speaker_formant is None:
        return speaker
    differs = np.arange(1, formants.shape[1] + 1) == design.speaker_formant
    return typical._replace(formants=np.where(differs, speaker.formants, typical.formants))


def _syllable(voice: _Voice, vowel: int, context: str, rng: np.random.Generator) -> Syllable:
    return Syllable(
        CONSONANTS[context],
        voice.formants[vowel],
        voice.bandwidths[vowel],
        voice.f0,
        duration=rng.uniform(0.13, 0.2),
        loudness=rng.uniform(0.8, 1.2),
    )


def _label(
    folder: Path, file: str, utterance: Utterance, design: _Design, labels: LabelStyle
) -> list[dict[str, Any]]:
    """Return the manifest's columns on the vowels of one recording, writing its TextGrid if any."""
    contexts, vowels = zip(*product(design.contexts, design.vowels), strict=True)
    if labels == "lists":
        return [{"vowel": " ".join(vowels), "context": " ".join(contexts)}]
    tokens = list(zip(contexts, vowels, utterance.times.round(6).tolist(), strict=True))
    if labels == "times":
        return [
            {"vowel": vowel, "context": context, "start": start, "end": end}
            for context, vowel, (_, start, end) in tokens
        ]
    phones = [Interval(start, end, vowel) for _, vowel, (_, start, end) in tokens]
    phones += [Interval(lead, start, c) for c, _, (lead, start, _) in tokens if c != NO_CONSONANT]
    grid = Path(file).with_suffix(".TextGrid")
    write_textgrid(folder / grid, {"phones": phones}, len(utterance.samples) / design.sample_rate)
    return [{"labels": grid.as_posix()}]
