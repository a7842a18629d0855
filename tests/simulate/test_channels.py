import shutil

import numpy as np
import pytest
from scipy.signal import butter, correlate, sosfilt

from pcdcube import PcdcubeError
from pcdcube.simulate.channels import parse_channels, through_channel
from tests.corpus.kit import voice

SPEECH = voice(seconds=2.013).astype(np.float32)
BAND = butter(4, (300, 3400), "bandpass", fs=8000, output="sos")


@pytest.mark.parametrize("name", ["g711", "ulaw", "gsm", "amr", "opus", "mp3"])
def test_a_codec_changes_the_sound_but_not_its_timing(name):
    if name == "amr" and not shutil.which("sox"):
        pytest.skip("needs sox")
    sent = SPEECH if name in ("opus", "mp3") else sosfilt(BAND, SPEECH)
    heard = through_channel(name, SPEECH, 8000, "0")
    assert heard.shape == SPEECH.shape
    assert abs(np.argmax(correlate(heard, sent)) - (len(sent) - 1)) <= 1
    assert 0.6 < np.corrcoef(heard, sent)[0, 1] < 0.99999


def test_the_telephone_band_has_no_seams():
    samples = voice(seconds=40).astype(np.float32)
    heard = through_channel("telephone", samples, 8000, "0")
    np.testing.assert_allclose(heard, sosfilt(BAND, samples), atol=1e-6)


def test_a_codec_does_not_depend_on_the_level():
    loud, quiet = (through_channel("gsm", SPEECH * gain, 8000, "0") for gain in (4, 2**-10))
    np.testing.assert_array_equal(loud, quiet)


def test_noise_has_its_snr_and_follows_the_seed():
    first, again, other = (through_channel("noise:15", SPEECH, 8000, seed) for seed in "aab")
    assert 20 * np.log10(SPEECH.std() / (first - SPEECH).std()) == pytest.approx(15, abs=0.2)
    assert (first == again).all() and (first != other).any()


def test_names_are_checked(monkeypatch):
    assert parse_channels(["GSM, noise:5+mp3", "gsm"], 8000) == ("gsm", "noise:5+mp3")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    for name, rate, cause in [
        ("noise", 8000, "choose from telephone"),
        ("gsm", 16000, "upper bands would hold nothing"),
        ("amr", 8000, "apt install sox"),
    ]:
        with pytest.raises(PcdcubeError, match=cause):
            parse_channels(name, rate)
