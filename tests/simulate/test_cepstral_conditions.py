"""The simulator against filters and noise that really act on synthetic vowels."""

import numpy as np
import pytest
from scipy import linalg, signal

from pcdcube.simulate.cepstral_conditions import CONDITIONS, CepstralSimulator, Condition, Line

ORDER, EMPHASIS = 14, [1, -0.97]
K = np.arange(1, ORDER + 1)
FORMANTS = [(700, 1350, 2550, 3500), (300, 2150, 2850, 3550)]
#: Bandwidths, and the error allowed. The simulator's spectrum is that of the truncated cepstrum,
#: which is exact for broad formants but blunts sharp ones.
BROAD_AND_SHARP = [((500, 500, 550, 600), 0.12), ((100, 120, 170, 220), 0.35)]
PLAIN_LINE = Line(gain_db=0, band_limited=0, low_edge=(50, 50), high_edge=(4000, 4000))
SILENT = (200, 200)


class ChosenDraws:
    """Stands in for the random numbers, so that a test knows which filter and noise were drawn.

    A normal draw is its mean, and a uniform one its lower end unless `chosen` has its range.
    """

    def __init__(self, chosen):
        self.chosen = chosen

    def normal(self, loc=0, scale=1, size=None):
        return np.full(size, float(loc))

    def uniform(self, low=0, high=1, size=None):
        return np.full(size, float(self.chosen.get((low, high), low)))

    def randint(self, low, high, size):
        return np.full(size, 4)


def vowel(formants, bandwidths, rate):
    """Noise through four resonators, and the fall of a voice that pre-emphasis undoes."""
    poles = np.exp((2j * np.array(formants) - bandwidths) * np.pi / rate)
    source = np.random.default_rng(0).normal(size=2**18)
    audio = signal.lfilter([1], np.poly([*poles, *poles.conj(), 0.97]).real, source)
    return audio / audio.std()


def measured(audio):
    """k c_k of the autocorrelation method's LP model, as the sums of its poles' powers."""
    x = signal.lfilter(EMPHASIS, 1, audio) * signal.windows.tukey(len(audio), 0.1)
    r = np.array([x[: len(x) - lag] @ x[lag:] for lag in range(ORDER + 1)])
    poles = np.roots([1, *-linalg.solve_toeplitz(r[:-1], r[1:])])
    return (poles ** K[:, None]).sum(axis=1).real


def with_noise(audio, noise, snr, rate):
    """The simulator takes a vowel's power as if pre-emphasis were flat below 300 Hz."""
    hertz, density = signal.welch(signal.lfilter(EMPHASIS, 1, audio), rate, nperseg=1024)
    _, gains = signal.freqz(EMPHASIS, worN=np.maximum(hertz, 300), fs=rate)
    power = np.trapezoid(density / abs(gains) ** 2, hertz)
    return audio + noise / noise.std() * np.sqrt(power * 10 ** (-snr / 10))


def simulated(audio, rate, condition, chosen, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(np.random, "RandomState", lambda seed: ChosenDraws(chosen))
        simulator = CepstralSimulator(rate, K, 0.97)
        return simulator.shifts(measured(audio)[None, None], condition, [0])[0, 0]


def assert_agree(found, real, error):
    assert np.linalg.norm(real) > 0.3
    assert np.linalg.norm(found - real) < error * np.linalg.norm(real)


@pytest.mark.parametrize("formants", FORMANTS)
@pytest.mark.parametrize(("widths", "error"), BROAD_AND_SHARP)
@pytest.mark.parametrize(("rate", "snr"), [(8000, 8), (10_000, 20)])
def test_white_noise_acts_as_it_does_on_audio(formants, widths, error, snr, rate, monkeypatch):
    audio, noise = vowel(formants, widths, rate), np.random.default_rng(1).normal(size=2**18)
    real = measured(with_noise(audio, noise, snr, rate)) - measured(audio)
    condition = Condition(PLAIN_LINE, (snr, snr))
    assert_agree(simulated(audio, rate, condition, {(25, 50): 200}, monkeypatch), real, error)


@pytest.mark.parametrize("formants", FORMANTS)
@pytest.mark.parametrize(("low", "high"), [(300, 3400), (500, 2800)])
@pytest.mark.parametrize(("widths", "error"), BROAD_AND_SHARP)
def test_band_edges_act_as_butterworth_filters_do(formants, widths, error, low, high, monkeypatch):
    audio = heard = vowel(formants, widths, 8000)
    for edge, kind in ((low, "highpass"), (high, "lowpass")):
        heard = signal.sosfilt(signal.butter(4, edge, kind, fs=8000, output="sos"), heard)
    # A floor 30 dB down, which is white after pre-emphasis.
    floor = np.random.default_rng(1).normal(0, signal.lfilter(EMPHASIS, 1, heard).std(), len(heard))
    real = measured(heard + signal.lfilter([1], EMPHASIS, floor) * 10**-1.5) - measured(audio)
    condition = Condition(Line(0, 1, (50, 600), (2700, 4000)), SILENT)
    chosen = {(50, 600): low, (2700, 4000): high, (25, 50): 30}
    assert_agree(simulated(audio, 8000, condition, chosen, monkeypatch), real, error)


def test_a_lines_gain_has_its_stated_size():
    """On a flat spectrum the shift is the line's own cepstrum, whose power is by Parseval."""
    condition = Condition(PLAIN_LINE._replace(gain_db=2), SILENT)
    shifts = CepstralSimulator(8000, K, 0.97).shifts(np.zeros((2000, 2, ORDER)), condition, [0])
    mean_square = 2 * ((shifts / K) ** 2).sum(axis=-1).mean()
    assert 10 / np.log(10) * np.sqrt(mean_square) == pytest.approx(2, rel=0.05)
    np.testing.assert_allclose(shifts[:, 0], shifts[:, 1], atol=1e-9)


@pytest.mark.parametrize("alpha", [0.03, -0.07])
def test_a_warp_moves_the_poles_as_an_all_pass_filter_does(alpha):
    poles = 0.6 * np.exp(np.array([0.6j, -0.6j, 1.9j, -1.9j]))
    moved = (poles - alpha) / (1 - alpha * poles)
    # Each pole also brings a zero at -alpha.
    expected = (moved ** K[:, None] - (-alpha) ** K[:, None]).sum(axis=1).real
    cepstrum = (poles ** K[:, None]).sum(axis=1).real
    found = CepstralSimulator(8000, K, 0.97).warped(cepstrum, alpha)
    np.testing.assert_allclose(found, expected, atol=3e-3)
    assert np.sign(np.angle(moved[0]) - np.angle(poles[0])) == np.sign(alpha)


@pytest.mark.parametrize("rate", [6000, 8000, 16_000, 48_000])
@pytest.mark.parametrize(
    "coefs", [K, np.arange(1, 25), np.array([2, 3, 7]), np.array([1])], ids=len
)
def test_shifts_are_seeded_and_finite_whatever_a_table_holds(rate, coefs):
    simulator = CepstralSimulator(rate, coefs, 0.97)
    cepstra = np.random.default_rng(0).normal(size=(4, 2, len(coefs)))
    cepstra *= np.array([0, 1, 30, 1e6])[:, None, None]
    for condition in CONDITIONS.values():
        first, again, other = (simulator.shifts(cepstra, condition, [n]) for n in (1, 1, 2))
        assert first.shape == cepstra.shape and np.isfinite(first).all()
        assert (first == again).all() and (first != other).any()
