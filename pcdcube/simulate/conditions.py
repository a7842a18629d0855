"""Simulated recording conditions: a handset, a room and noise, each without delay.

Each takes the `Draws` of its step, and the value that follows the colon in its name.
"""

from typing import NamedTuple

import numpy as np

from pcdcube.simulate.signals import convolved, mean_power

_HANDSET_TERMS, _HANDSET_TOP, _HANDSET_DB = 8, 4000.0, 4.0
# What is drawn, uniformly: seconds, dB, the exponent of 1 / f, and dB.
_RT60, _DIRECT_TO_REVERBERANT, _SLOPE, _SNR = (0.2, 0.6), (3.0, 15.0), (0.0, 1.5), (10.0, 25.0)
# Coloured noise is level below this frequency, or inaudible rumble would take most of its power.
_NOISE_CORNER = 50.0
# A filter reaches this many seconds either way.
_FILTER_REACH = 0.064


class Draws(NamedTuple):
    """The random numbers of one step."""

    #: The same for every recording of a session.
    session: np.random.Generator
    #: Different for each recording.
    recording: np.random.Generator


def handset(samples: np.ndarray, rate: int, draws: Draws, db: float | None) -> np.ndarray:
    """Apply a gain in dB of sum a_k cos(k pi f / 4000), with a_k ~ N(0, (db / k)^2)."""
    k = np.arange(1, _HANDSET_TERMS + 1)
    a = draws.session.normal(0, (_HANDSET_DB if db is None else db) / k)
    gain_db = np.cos(np.pi * np.outer(_frequencies(rate), k) / _HANDSET_TOP) @ a
    return _with_gain(samples, 10 ** (gain_db / 20))


def room(samples: np.ndarray, rate: int, draws: Draws, rt60: float | None) -> np.ndarray:
    """Follow the direct sound with a Gaussian tail that falls by 60 dB in `rt60` seconds."""
    drawn_rt60 = draws.session.uniform(*_RT60)
    direct_db = draws.session.uniform(*_DIRECT_TO_REVERBERANT)
    length = round((drawn_rt60 if rt60 is None else rt60) * rate)
    tail = draws.session.standard_normal(length) * np.logspace(0, -60 / 20, length)
    response = np.concatenate([[10 ** (direct_db / 20)], tail / np.linalg.norm(tail)])
    return convolved(samples, response / np.linalg.norm(response))


def coloured_noise(samples: np.ndarray, rate: int, draws: Draws, snr: float | None) -> np.ndarray:
    """Add noise whose power goes as 1 / f^slope, `snr` dB below that of the whole recording."""
    slope, drawn_snr = draws.session.uniform(*_SLOPE), draws.session.uniform(*_SNR)
    gain = np.maximum(_frequencies(rate), _NOISE_CORNER) ** (-slope / 2)
    noisy = _with_gain(draws.recording.standard_normal(len(samples), np.float32), gain)
    wanted = mean_power(samples) / 10 ** ((drawn_snr if snr is None else snr) / 10)
    noisy *= np.sqrt(wanted / mean_power(noisy))
    noisy += samples
    return noisy


def white_noise(samples: np.ndarray, rate: int, draws: Draws, snr: float) -> np.ndarray:
    """Add white noise `snr` dB below the mean power of the whole recording."""
    noisy = draws.recording.standard_normal(len(samples), np.float32)
    noisy *= np.sqrt(mean_power(samples) / 10 ** (snr / 10))
    noisy += samples
    return noisy


def _frequencies(rate: int) -> np.ndarray:
    return np.linspace(0, rate / 2, round(_FILTER_REACH * rate) + 1)


def _with_gain(samples: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Filter with zero phase and this gain at the `_frequencies`."""
    response = np.fft.fftshift(np.fft.irfft(gain))
    return convolved(samples, response, lead=len(response) // 2)
