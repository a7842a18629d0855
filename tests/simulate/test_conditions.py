import tracemalloc

import numpy as np
import pytest
from scipy.signal import welch

from pcdcube import PcdcubeError
from pcdcube.simulate.channels import parse_channels, through_channel
from tests.corpus.kit import built, manifest, record, voice

SESSIONS = [str(number) for number in range(200)]


def response(name, session, rate=8000):
    """What becomes of a click at 1 s, in a recording of 2 s."""
    click = np.zeros(2 * rate, np.float32)
    click[rate] = 1
    return through_channel(name, click, rate, "0", session).astype(float)


def transfer(name, session, rate=8000):
    """The complex gain at each whole Hz up to 4000."""
    return np.fft.rfft(np.roll(response(name, session, rate), -rate))[:8001:2]


def schroeder_rt60(tail, rate):
    decay = 10 * np.log10(np.cumsum(tail[::-1] ** 2)[::-1] / np.sum(tail**2) + 1e-30)
    fitted = np.flatnonzero((decay < -5) & (decay > -35))
    return -60 / np.polyfit(fitted / rate, decay[fitted], 1)[0]


def added_noise(name, session, rate=8000, seed="0"):
    """The noise, its SNR, and the exponent of its 1 / f."""
    speech = voice(seconds=4, rate=rate).astype(np.float32)
    noise = through_channel(name, speech, rate, seed, session) - speech
    hz, power = welch(noise, rate, nperseg=rate // 16)
    inside = (hz > 100) & (hz < 0.45 * rate)
    slope = -np.polyfit(np.log(hz[inside]), np.log(power[inside]), 1)[0]
    return noise, 10 * np.log10(np.mean(speech**2) / np.mean(noise**2)), slope


@pytest.mark.parametrize(("name", "db"), [("handset", 4), ("handset:2", 2)])
def test_a_handset_is_a_cosine_series_without_delay(name, db):
    gains = np.array([transfer(name, session) for session in SESSIONS])
    assert np.abs(np.angle(gains)).max() < 1e-3
    k = np.arange(1, 9)
    basis = np.cos(np.pi * np.outer(np.arange(4001), k) / 4000)
    gain_db = 20 * np.log10(np.abs(gains.T))
    terms = np.linalg.lstsq(basis, gain_db)[0]
    np.testing.assert_allclose(basis @ terms, gain_db, atol=0.01)
    np.testing.assert_allclose(terms.std(axis=1), db / k, rtol=0.15)


@pytest.mark.parametrize("rate", [11025, 44100])
def test_a_handset_is_the_same_at_any_rate(rate):
    np.testing.assert_allclose(transfer("handset", "a", rate), transfer("handset", "a"), rtol=0.01)


@pytest.mark.parametrize(("rt60", "rate"), [(0.3, 8000), (0.9, 22050)])
def test_a_room_decays_in_its_time_and_has_no_delay(rt60, rate):
    heard = response(f"room:{rt60}", "a", rate)
    assert np.argmax(np.abs(heard)) == rate and np.abs(heard[:rate]).max() < 1e-6
    assert schroeder_rt60(heard[rate + 1 :], rate) == pytest.approx(rt60, rel=0.05)


def test_rooms_are_drawn_over_their_ranges():
    rooms = [response("room", session)[8000:] for session in SESSIONS]
    times = [schroeder_rt60(room[1:], 8000) for room in rooms]
    direct = [10 * np.log10(room[0] ** 2 / np.sum(room[1:] ** 2)) for room in rooms]
    np.testing.assert_allclose(np.quantile(times, [0, 0.5, 1]), [0.2, 0.4, 0.6], atol=0.04)
    np.testing.assert_allclose(np.quantile(direct, [0, 0.5, 1]), [3, 9, 15], atol=1)


def test_coloured_noise_is_drawn_over_its_ranges():
    _, snrs, slopes = zip(*(added_noise("coloured", session) for session in SESSIONS), strict=True)
    np.testing.assert_allclose(np.quantile(snrs, [0, 0.5, 1]), [10, 17.5, 25], atol=1.5)
    np.testing.assert_allclose(np.quantile(slopes, [0, 0.5, 1]), [0, 0.75, 1.5], atol=0.12)


def test_a_session_keeps_the_colour_of_its_noise_but_not_the_noise():
    noise, snr, slope = added_noise("coloured:12", "a")
    other, _, same_slope = added_noise("coloured:12", "a", seed="1")
    assert snr == pytest.approx(12, abs=0.01)
    assert abs(np.corrcoef(noise, other)[0, 1]) < 0.1
    assert same_slope == pytest.approx(slope, abs=0.06)
    assert added_noise("coloured:12", "a", 16000)[2] == pytest.approx(slope, abs=0.06)


def test_chains_that_begin_alike_draw_alike():
    speech = voice().astype(np.float32)
    field = through_channel("field", speech, 8000, "0", "a")
    spelled = through_channel("handset+room+coloured", speech, 8000, "0", "a")
    np.testing.assert_array_equal(field, spelled)
    coded = through_channel("field+gsm", speech, 8000, "0", "a")
    np.testing.assert_array_equal(coded, through_channel("gsm", field, 8000, "0"))


def test_a_long_recording_has_no_seams_and_few_copies():
    speech = voice(seconds=400).astype(np.float32)
    room = response("room", "a")[8000:]
    heard = through_channel("room", speech, 8000, "0", "a")
    seam = 2**18
    expected = np.convolve(speech[seam - 8999 : seam + 1000], room, "valid")
    np.testing.assert_allclose(heard[seam - 1000 : seam + 1000], expected, atol=1e-5)
    tracemalloc.start()
    through_channel("field", speech, 8000, "0", "a")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4 * speech.nbytes


@pytest.mark.parametrize("name", ["room:400", "room:0", "handset:-1", "room:", "field:3", "gsm+"])
def test_a_bad_step_is_refused(name):
    with pytest.raises(PcdcubeError, match="Cannot simulate"):
        parse_channels(name, 8000)


def test_build_draws_once_for_each_speakers_session(tmp_path):
    """Four sessions say the same in two files, of which the speakers share one."""
    sound = voice(seconds=0.5)
    rows = []
    for session in "12":
        for repeat in "12":
            file = f"{session}{repeat}.wav"
            lead = voice(int(session + repeat), seconds=0.5)
            record(tmp_path / file, np.concatenate([lead, sound, sound]), subtype="FLOAT")
            for speaker, start in [("ann", 0.6), ("bob", 1.1)]:
                labels = {"file": file, "speaker": speaker, "session": session, "repeat": repeat}
                rows.append(labels | {"start": start, "end": start + 0.3})

    def heard(rows, **options):
        cube = built(manifest(tmp_path, *rows), simulate="handset", **options)
        assert cube.net_speech.notnull().all()
        return cube.lpcc.sel(channel="handset").values.reshape(-1, 2, 14)

    first = heard(rows)
    np.testing.assert_allclose(first[:, 0], first[:, 1], atol=1e-3)
    apart = np.abs(first[:, None, 0] - first[None, :, 0]).max(axis=2)
    assert apart[np.triu_indices(4, 1)].min() > 0.05
    np.testing.assert_array_equal(heard(rows[::-1]), first)
    np.testing.assert_array_equal(heard(rows[1::2]), first[2:])
    assert np.abs(heard(rows, seed=1) - first).max(axis=2).min() > 0.05
