import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from scipy.signal import lfilter

import pcdcube as pc
from pcdcube.corpus.sound.segment import find_vowels
from pcdcube.kernels.periodicity import periodicity
from pcdcube.simulate.channels import through_channel
from pcdcube.simulate.speech import CONSONANTS, Syllable, speak

RATE = 8000


def overlaps(found, truth):
    """Return each vowel's intersection over union; all zero if the count is wrong."""
    if len(found) != len(truth):
        return np.zeros(len(truth))
    both = np.minimum(found[:, 1], truth[:, 1]) - np.maximum(found[:, 0], truth[:, 0])
    return both / (np.maximum(found[:, 1], truth[:, 1]) - np.minimum(found[:, 0], truth[:, 0]))


def recordings(manifest):
    for file, rows in pd.read_csv(manifest).groupby("file"):
        samples, rate = soundfile.read(manifest.parent / file, dtype="float32")
        yield soxr.resample(samples, rate, RATE), rows[["start", "end"]].to_numpy()


def clean(samples, times):
    return samples, times


def noisy(samples, times):
    """Add white noise 15 dB below the vowels themselves, not below the recording's mean."""
    vowels = np.concatenate([samples[a:b] for a, b in (times * RATE).astype(int)])
    noise = np.random.default_rng(len(samples)).normal(size=len(samples))
    return samples + noise * vowels.std() * 10 ** (-15 / 20), times


def gsm(samples, times):
    return through_channel("gsm", samples, RATE, "0"), times


def raised(samples, times):
    """Raise F0 to 220 Hz and the formants by 17%, with Praat."""
    parselmouth = pytest.importorskip("parselmouth")
    parselmouth.praat.run("random_initializeWithSeedUnsafelyButPredictably (1)")
    sound = parselmouth.Sound(samples.astype(float), RATE)
    return parselmouth.praat.call(sound, "Change gender", 60, 300, 1.17, 220, 1, 1).values[0], times


def share_found(corpus, condition):
    heard = (condition(*recording) for recording in corpus)
    scores = np.concatenate([overlaps(find_vowels(x, RATE), times) for x, times in heard])
    return np.mean(scores >= 0.8)


def syllable(duration=0.3, f0=120, consonant="none", formants=(700, 1200, 2600, 3500)):
    bandwidths = np.array([80, 100, 150, 200])
    said = Syllable(CONSONANTS[consonant], np.array(formants, float), bandwidths, f0, duration, 1)
    samples, times = speak([said], f0, RATE, np.random.default_rng(0))
    return samples, times[:, 1:]


@pytest.fixture(scope="module")
def hillenbrand(real_data):
    return list(recordings(real_data / "hillenbrand_men" / "manifest.csv"))


@pytest.fixture(scope="module", params=["low", "high"])
def read_lists(request, tmp_path_factory):
    shape = {"sessions": 1, "repeats": 1, "contexts": 11, "voices": request.param, "seed": 5}
    return list(recordings(pc.simulate_corpus(tmp_path_factory.mktemp("lists"), 8, **shape)))


@pytest.mark.parametrize(
    ("condition", "least"), [(clean, 0.98), (noisy, 0.9), (gsm, 0.9), (raised, 0.9)]
)
def test_hillenbrand_overlaps_the_authors_times(hillenbrand, condition, least):
    assert share_found(hillenbrand, condition) >= least


def test_hillenbrand_as_read_lists(hillenbrand):
    """Twelve words in a row, each with its release, give twelve vowels."""
    for start in range(0, len(hillenbrand), 12):
        words = [samples for samples, _ in hillenbrand[start : start + 12]]
        assert len(find_vowels(np.concatenate(words), RATE)) == 12


@pytest.mark.parametrize("condition", [clean, noisy, gsm])
def test_synthetic_read_lists(read_lists, condition):
    assert share_found(read_lists, condition) >= 0.9


@pytest.mark.parametrize("f0", [70, 120, 220, 400])
@pytest.mark.parametrize("duration", [0.1, 0.5, 4])
def test_any_pitch_and_length(f0, duration):
    samples, times = syllable(duration, f0)
    assert overlaps(find_vowels(samples, RATE), times) >= 0.8


def test_a_sustained_vowel_that_fills_its_file_and_wavers():
    samples = syllable(3)[0][RATE : 3 * RATE]
    tremor = 1 + 0.3 * np.sin(2 * np.pi * 5 * np.arange(len(samples)) / RATE)
    np.testing.assert_allclose(find_vowels(samples * tremor, RATE), [[0, 2]], atol=0.02)


@pytest.mark.parametrize("consonant", ["s", "h", "k", "p"])
def test_breath_bursts_and_fricatives_alone_are_no_vowels(consonant):
    samples, times = syllable(consonant=consonant)
    assert not len(find_vowels(samples[: round(times[0, 0] * RATE) - 40], RATE))


@pytest.mark.parametrize("formants", [(300, 2200), (350, 900), (700, 1200)])
def test_whisper_through_sharp_formants_is_no_vowel(formants):
    poles = np.exp(np.pi * (2j * np.array(formants) - 60) / RATE)
    noise = np.random.default_rng(0).normal(size=(30, 3000)) * np.hanning(3000)
    whispers = lfilter([1], np.poly([*poles, *poles.conj()]), noise)
    assert not len(find_vowels(whispers.ravel(), RATE))


def test_noise_louder_than_the_vowel_is_no_vowel():
    samples, times = syllable()
    rng = np.random.default_rng(0)
    hiss = lfilter([1, -0.9], 1, rng.normal(0, 3, 1600))
    puff = lfilter([1], [1, -0.95], rng.normal(0, 3, 1600)) * np.hanning(1600)
    click = np.r_[np.zeros(800), 50, np.zeros(800)]
    found = find_vowels(np.concatenate([samples, hiss, click, puff]), RATE)
    assert overlaps(found, times) >= 0.9


@pytest.mark.parametrize("mains", [50, 60])
def test_mains_buzz_is_no_vowel(mains):
    samples, times = syllable(consonant="s")
    buzz = 0.3 * (np.arange(len(samples)) * 2 * mains / RATE % 1 - 0.5)
    assert overlaps(find_vowels(samples + buzz, RATE), times) >= 0.9


def test_gain_offset_and_rate_change_nothing():
    samples, _ = syllable(consonant="b")
    expected = find_vowels(samples, RATE)
    for changed in (samples * 1e-6, samples * 3e4, -samples, samples + 2):
        np.testing.assert_array_equal(find_vowels(changed, RATE), expected)
    resampled = soxr.resample(samples, RATE, 44100)
    np.testing.assert_allclose(find_vowels(resampled, 44100), expected, atol=0.006)


@pytest.mark.parametrize("length", [0, 1, 399, 400, 8000])
def test_nothing_is_found_in_silence_or_noise(length):
    for samples in (
        np.zeros(length),
        np.ones(length),
        np.random.default_rng(0).normal(size=length),
    ):
        assert find_vowels(samples, RATE).shape == (0, 2)


def test_periodicity_is_the_greatest_normalised_correlation():
    signal = np.random.default_rng(0).normal(size=400)
    pairs = [(signal[168 - lag // 2 :], signal[168 - lag // 2 + lag :]) for lag in range(10, 30)]
    cosines = [a[:64] @ b[:64] / np.linalg.norm(a[:64]) / np.linalg.norm(b[:64]) for a, b in pairs]
    assert periodicity(signal, np.array([200]), 64, range(10, 30)) == pytest.approx(
        max(cosines), 1e-5
    )
