import numpy as np
import pytest
from scipy.signal import fftconvolve, firwin, lfilter

from tests.corpus import kit
from tests.corpus.kit import built, manifest, record

TOKENS = [{"start": at + 0.5, "end": at + 0.8} for at in range(4)]


def speech(rate=8000, seed=0):
    """Four bursts of 0.5 s, a second apart, with the long-term spectrum of speech and power 1."""
    white = np.random.default_rng(seed).standard_normal(4 * rate)
    sound = lfilter([1], [1, -np.exp(-2 * np.pi * 500 / rate)], white)
    within = np.arange(4 * rate) / rate % 1
    return sound / sound.std() * ((within >= 0.4) & (within < 0.9))


def in_noise(samples, snr, pole=0.0):
    noise = lfilter([1], [1, -pole], np.random.default_rng(99).standard_normal(len(samples)))
    return samples + noise / noise.std() * 10 ** (-snr / 20)


def measured(folder, samples, rows=TOKENS, rate=8000, subtype="FLOAT", **options):
    record(folder / "a.wav", 0.1 * samples, rate, subtype=subtype)
    return built(manifest(folder, *rows), **options).squeeze()


@pytest.mark.parametrize("snr", [10, 25, 50])
def test_snr_net_speech_and_pauses_in_a_known_noise(tmp_path, snr):
    cube = measured(tmp_path, in_noise(speech(), snr, pole=-0.5), pre_emphasis=0)
    assert cube.snr == pytest.approx(10 * np.log10(1 + 10 ** (snr / 10)), abs=0.5)
    assert cube.net_speech == pytest.approx(2, abs=0.05)
    k = np.arange(1, 15)
    np.testing.assert_allclose(cube.pause_lpcc, (-0.5) ** k / k, atol=0.04)
    assert len(cube.to_dataframe()) == cube.lpcc.size


def test_a_simulated_channel_is_measured_for_itself(tmp_path):
    cube = measured(tmp_path, in_noise(speech(), 60), simulate="noise:17,telephone")
    # Speech fills half of the recording, so its tokens stand 3 dB above the mean.
    assert cube.snr.sel(channel="noise:17") == pytest.approx(20, abs=0.5)
    assert cube.band_high.sel(channel="telephone") < 3700 < cube.band_high.sel(channel="default")


def test_digital_silence_is_no_pause(tmp_path):
    padded = measured(tmp_path, np.pad(in_noise(speech(), 15), (0, 16000)), simulate="gsm")
    np.testing.assert_allclose(padded.snr, 15, atol=2)
    gated = measured(tmp_path, speech(), simulate="gsm")
    assert gated.snr.isnull().all() and gated.pause_lpcc.isnull().all()
    np.testing.assert_allclose(gated.net_speech, 2, atol=0.2)


def test_tokens_are_never_pauses(tmp_path):
    cube = measured(tmp_path, in_noise(speech(), 20), [{"start": 0, "end": 4}])
    assert cube.snr.isnull() and cube.net_speech == 4


@pytest.mark.parametrize("band", [(300, 3400), (500, 2500)])
@pytest.mark.parametrize("snr", [60, 25])
def test_the_band_of_a_filter_is_found(tmp_path, band, snr):
    passed = fftconvolve(speech(), firwin(401, band, pass_zero=False, fs=8000), "same")
    cube = measured(tmp_path, in_noise(passed, snr))
    np.testing.assert_allclose([cube.band_low, cube.band_high], band, atol=50)


@pytest.mark.parametrize("rate", [2000, 8000, 22050])
def test_unfiltered_speech_is_wide(tmp_path, rate):
    cube = measured(tmp_path, in_noise(speech(rate), 40), rate=rate, sample_rate=rate)
    assert cube.band_low <= 50 and cube.band_high >= 0.49 * rate
    assert cube.clipping < 1e-3


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("limits", [(-1.5, 1.5), (-9, 2)])
def test_clipping_shows_after_scaling_resampling_and_a_click(tmp_path, rate, limits):
    clean = speech(rate)
    clipped = np.clip(in_noise(clean, 40), *limits)
    fraction = np.isin(clipped, limits).sum() / np.count_nonzero(clean)
    clipped[round(0.6 * rate)] = 9
    cube = measured(tmp_path, clipped, rate=rate, subtype="PCM_16", simulate="gsm")
    np.testing.assert_allclose(cube.clipping, fraction, rtol=0.1)


def test_each_part_of_a_conversation_is_measured_around_its_tokens(tmp_path):
    parts = [in_noise(speech(seed=snr), snr) for snr in (40, 40, 60, 20, 20, 20)]
    later = [{"speaker": "s2", "start": at + 0.5, "end": at + 0.8} for at in range(16, 20)]
    cube = measured(tmp_path, np.concatenate(parts), TOKENS + later)
    np.testing.assert_allclose(cube.snr, [40, 20], atol=0.5)
    # The bursts beside the first and last tokens reach 0.4 s into the second around them.
    np.testing.assert_allclose(cube.net_speech, [2.4, 2.8], atol=0.1)


def test_recordings_are_pooled_whatever_their_gain(tmp_path):
    record(tmp_path / "b.wav", in_noise(speech(seed=1), 20) / 500, subtype="FLOAT")
    record(tmp_path / "c.wav", kit.voice(seconds=0.5))
    others = [*(token | {"file": "b.wav"} for token in TOKENS), {"file": "c.wav", "start": 0}]
    cube = measured(tmp_path, in_noise(speech(), 20), TOKENS + others)
    assert cube.snr == pytest.approx(20, abs=0.5)
    assert cube.net_speech == pytest.approx(4.5, abs=0.05)


def test_a_silent_sample_is_unknown(tmp_path):
    record(tmp_path / "b.wav", np.zeros(8000))
    cube = measured(tmp_path, speech(), [*TOKENS, {"file": "b.wav", "speaker": "s2"}])
    assert cube.net_speech.isnull().values.tolist() == [False, True]
