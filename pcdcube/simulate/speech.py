"""Source-filter synthesis of a read list of (C)V syllables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcdcube.kernels.resonators import resonate

#: The context of a vowel that has no consonant before it.
NO_CONSONANT = "none"


class Consonant(NamedTuple):
    """What precedes a vowel, in order of time. Durations are in seconds, the rest in Hz."""

    voice_bar: float
    hiss: float
    aspiration: float
    hiss_frequency: float
    f2_locus: float | None


CONSONANTS = {
    NO_CONSONANT: Consonant(0, 0, 0, 3000, None),
    "k": Consonant(0, 0.015, 0.04, 2000, 2000),
    "s": Consonant(0, 0.10, 0, 5000, 1650),
    "t": Consonant(0, 0.01, 0.025, 3500, 1750),
    "h": Consonant(0, 0, 0.08, 3000, None),
    "r": Consonant(0.025, 0, 0, 3000, 1550),
    "g": Consonant(0.05, 0.015, 0, 2000, 2000),
    "z": Consonant(0.03, 0.06, 0, 4500, 1650),
    "d": Consonant(0.05, 0.01, 0, 3500, 1750),
    "b": Consonant(0.05, 0.005, 0, 900, 900),
    "p": Consonant(0, 0.005, 0.025, 900, 900),
}


class Syllable(NamedTuple):
    """One syllable to speak: frequencies in Hz, the vowel's duration in seconds."""

    consonant: Consonant
    formants: np.ndarray
    bandwidths: np.ndarray
    f0: float
    duration: float
    loudness: float


class Utterance(NamedTuple):
    """Samples, and for each syllable the start of its consonant and both ends of its vowel."""

    samples: np.ndarray
    times: np.ndarray


_STEP = 0.005
_PAUSE = 0.07  # on each side of a syllable
_BREATH = 0.25
_TRANSITION = 0.015  # the time constant of a formant's move from the consonant's locus
_TOP_FORMANT = 0.48  # in cycles per sample


class _Controls(NamedTuple):
    """The synthesiser's settings, each over (step, 1) or (step, formant)."""

    voice_bar: np.ndarray
    hiss: np.ndarray
    aspiration: np.ndarray
    voicing: np.ndarray
    f0: np.ndarray
    hiss_frequency: np.ndarray
    formants: np.ndarray
    bandwidths: np.ndarray


def speak(
    syllables: Sequence[Syllable], glottal_corner: float, sample_rate: int, rng: np.random.Generator
) -> Utterance:
    """Speak syllables with pauses between them, after a breath. Vowels have an RMS of about 1.

    The glottal flow falls by 12 dB an octave above `glottal_corner`, in Hz.
    """
    pause, breath = round(_PAUSE / _STEP), round(_BREATH / _STEP)
    onsets = [syllable.consonant for syllable in syllables]
    consonants = np.array([(onset.voice_bar, onset.hiss, onset.aspiration) for onset in onsets])
    durations = [syllable.duration for syllable in syllables]
    pauses = _PAUSE * rng.uniform(0.8, 1.6, (len(syllables), 2))
    lengths = np.rint(np.c_[pauses[:, 0], consonants, durations, pauses[:, 1]] / _STEP).astype(int)
    lengths[0, 0] += pause + breath + pause
    controls = _Controls(*map(np.vstack, zip(*map(_controls, syllables, lengths), strict=True)))
    controls.aspiration[pause : pause + breath, 0] = np.hanning(breath)
    width = round(_STEP * sample_rate)
    marks = lengths.cumsum().reshape(lengths.shape)[:, [0, 3, 4]]
    samples = _synthesise(controls, glottal_corner, sample_rate, width, rng)
    return Utterance(samples, marks * width / sample_rate)


def _controls(syllable: Syllable, lengths: np.ndarray) -> _Controls:
    """Lay out the steps of a pause, a voice bar, a hiss, aspiration, the vowel and a pause."""
    part = np.repeat(np.arange(6), lengths)[:, None]
    elapsed = (np.arange(len(part)) - lengths[:4].sum() + 1)[:, None] * _STEP
    remaining = (lengths[4] + 1) * _STEP - elapsed
    formants = _formant_tracks(syllable, np.maximum(elapsed, 0))
    return _Controls(
        voice_bar=syllable.loudness * (part == 1),
        hiss=syllable.loudness * (part == 2),
        aspiration=syllable.loudness * (part == 3),
        voicing=syllable.loudness * np.clip(np.minimum(elapsed / 0.01, remaining / 0.025), 0, 1),
        f0=syllable.f0 * (1.04 - 0.1 * np.clip(elapsed / syllable.duration, 0, 1)),
        hiss_frequency=np.full(part.shape, syllable.consonant.hiss_frequency),
        formants=formants,
        bandwidths=np.broadcast_to(syllable.bandwidths, formants.shape),
    )


def _synthesise(
    controls: _Controls, glottal_corner: float, rate: int, width: int, rng: np.random.Generator
) -> np.ndarray:
    pulses = _glottal_pulses(controls.f0[:, 0] / rate, width, rng)
    flow = resonate(pulses, np.zeros_like(controls.f0), np.array(2 * glottal_corner / rate))
    buzz = np.diff(flow.ravel(), prepend=0).reshape(flow.shape)  # radiation from the lips
    buzz /= buzz.std()
    noise = rng.random(pulses.shape, np.float32) - 0.5
    source = controls.voicing * buzz + (0.05 * controls.voicing + 0.2 * controls.aspiration) * noise
    tract = _below_nyquist(controls.formants / rate, controls.bandwidths / rate)
    speech = _unit_level(resonate(source, *tract), controls.voicing)
    speech += 0.12 * controls.voice_bar * buzz
    centre = np.minimum(controls.hiss_frequency / rate, 0.45)
    speech += 0.25 * controls.hiss * _unit_level(resonate(noise, centre, centre / 3), controls.hiss)
    return speech.ravel()


def _formant_tracks(syllable: Syllable, elapsed: np.ndarray) -> np.ndarray:
    """Move F1 and F2 from the consonant's place to the vowel's, which they never quite reach."""
    tracks = np.tile(syllable.formants, (len(elapsed), 1))
    if (locus := syllable.consonant.f2_locus) is not None:
        coarticulation = 0.05 + 0.35 * np.exp(-elapsed / _TRANSITION)
        tracks[:, :2] += coarticulation * ((250, locus) - syllable.formants[:2])
    return tracks


def _below_nyquist(formants: np.ndarray, bandwidths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Damp each resonance out as it nears the top of the band, where it would fold back."""
    excess = np.maximum(formants - _TOP_FORMANT, 0)
    return np.minimum(formants, _TOP_FORMANT), bandwidths + 10 * excess


def _glottal_pulses(f0: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return impulses over (step, sample) with jitter and shimmer. F0 is in cycles per sample."""
    cycles = np.cumsum(f0 * width * (1 + 0.01 * rng.standard_normal(len(f0))))
    instants = np.interp(np.arange(cycles[-1]), cycles, np.arange(len(f0)) * width)
    pulses = np.zeros(len(f0) * width)
    pulses[instants.round().astype(np.intp)] = 1 + 0.04 * rng.standard_normal(len(instants))
    return pulses.reshape(-1, width)


def _unit_level(sound: np.ndarray, level: np.ndarray) -> np.ndarray:
    heard = sound[level[:, 0] > 0]
    return sound / heard.std() if heard.size else sound
