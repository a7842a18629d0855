"""How much speech a sample holds, and how noisy, narrow and clipped it is.

A recording is cut into blocks. Each belongs to the sample of the nearest token, and is speech,
pause or neither. A recording gives `Totals` that add up over a sample's recordings, and the
measures come from their sums. docs/corpus.md defines them.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.fft import rfft

from pcdcube.corpus.sound.band_edges import band_edges
from pcdcube.kernels.activity import (
    block_powers,
    count_at_ceiling,
    mean_power,
    nearest_tokens,
    note_peaks,
    quiet_blocks,
    windowed_frames,
)

#: In seconds: a block, and how far from a token speech and pauses are looked for.
BLOCK, SPEECH_REACH, PAUSE_REACH = 0.02, 1.0, 2.0
#: With fewer seconds of pause, a sample's noise is unknown.
LEAST_PAUSE = 0.1

# A level is the mean power of 5 blocks. The noise floor is the 5th percentile of the levels, and
# a pause stays within 3 dB of it.
_LEVEL_BLOCKS, _FLOOR_QUANTILE, _PAUSE_RISE = 5, 0.05, 10**0.3
# Speech is 6 dB above the floor, and at most 30 dB below the tokens.
_SPEECH_RISE, _SPEECH_FALL = 10**0.6, 10**-3.0
_CEILING_QUANTILE = 0.98
# A mean spectrum or cepstrum takes at most this many frames of a recording, evenly spread.
_MOST_FRAMES = 256
# A spectrum's frame is two blocks long, which gives a bin every 25 Hz.
_SPECTRUM_BLOCKS = 2


class Totals(NamedTuple):
    """Sums over blocks, with a row for each sample."""

    speech_blocks: np.ndarray
    pause_blocks: np.ndarray
    clipped_blocks: np.ndarray
    noise_power: np.ndarray
    #: The tokens' mean power once for each pause block, so that recordings may differ in gain.
    token_power: np.ndarray
    pause_frames: np.ndarray
    pause_cepstrum: np.ndarray
    speech_spectrum: np.ndarray
    #: The pauses' mean spectrum once for each speech block.
    noise_spectrum: np.ndarray


def block_size(sample_rate: int) -> int:
    """Return the number of samples in a block."""
    return round(BLOCK * sample_rate)


class PeakMeter:
    """Notes the peaks of a recording as it is decoded, since resampling rounds flat tops off.

    `spans` are the tokens' times in seconds; with a NaN among them, all blocks are metered.
    """

    def __init__(self, spans: np.ndarray, sample_rate: int, duration: float) -> None:
        self._seconds = block_size(sample_rate) / sample_rate
        count = int(duration / self._seconds) + 1
        if np.isnan(spans).any():
            self._wanted = np.ones(count, bool)
        else:
            _, distance = _nearest(spans, self._seconds, count)
            self._wanted = distance <= round(SPEECH_REACH / BLOCK)
        self._peaks, self._counts = np.zeros((2, count, 2), np.int32)
        self._read, self._size = 0, 1.0

    def add(self, samples: np.ndarray, rate: int) -> None:
        """Take the next float32 samples, at the recording's own rate."""
        self._size = self._seconds * rate
        note_peaks(samples, self._read, self._size, self._wanted, self._peaks, self._counts)
        self._read += len(samples)

    def clipped(self, blocks: np.ndarray) -> float:
        """Return the fraction of these blocks' samples that are clipped."""
        blocks = blocks[blocks < len(self._peaks)]
        if not len(blocks):
            return 0.0
        count = count_at_ceiling(self._peaks[blocks], self._counts[blocks], _CEILING_QUANTILE)
        return count / (len(blocks) * self._size)


class Surroundings(NamedTuple):
    """The blocks around one sample's tokens, less digital silence."""

    #: One of the sample's tokens.
    token: int
    blocks: np.ndarray
    #: From each block to the nearest token, in blocks.
    distance: np.ndarray


def surroundings(
    spans: np.ndarray, owners: np.ndarray, silences: np.ndarray, length: int, sample_rate: int
) -> list[Surroundings]:
    """Share out a recording of `length` samples among the `owners` of its tokens."""
    seconds = block_size(sample_rate) / sample_rate
    token, distance = _nearest(spans, seconds, length // block_size(sample_rate))
    is_near = distance <= round(PAUSE_REACH / BLOCK)
    if len(silences):
        # Shorter runs are flat tops, or the steps of a coarse quantiser.
        long = silences[silences[:, 1] - silences[:, 0] >= BLOCK]
        is_near &= _nearest(long, seconds, len(token))[1] > 1
    near = np.flatnonzero(is_near)
    near_owners = owners[token[near]]
    shares = (near[near_owners == owner] for owner in set(owners.tolist()))
    return [Surroundings(token[own[0]], own, distance[own]) for own in shares if len(own)]


def _nearest(spans: np.ndarray, seconds: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    first, stop = np.rint(spans.T / seconds).astype(np.int64, order="C")
    return nearest_tokens(np.maximum(first, 0), np.maximum(stop, 0), count)


def sample_totals(
    samples: np.ndarray,
    sample_rate: int,
    around: Surroundings,
    peaks: PeakMeter,
    cepstra: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Totals | None:
    """Sum up one sample's part of a recording; None if its tokens hold no sound.

    `cepstra(samples, centres)` analyses the frames around these samples, and keeps the usable.
    """
    size, is_token = block_size(sample_rate), around.distance == 0
    powers = block_powers(samples, around.blocks, size)
    power = powers[0]
    if not (token_energy := power[is_token].sum()) > 0:
        return None
    token_power = token_energy / np.count_nonzero(is_token)
    is_free = ~is_token & (power > 0)
    is_pause, floor = quiet_blocks(
        powers, around.blocks, is_free, _LEVEL_BLOCKS, _FLOOR_QUANTILE, _PAUSE_RISE
    )
    is_loud = power > max(_SPEECH_RISE * floor, _SPEECH_FALL * token_power)
    is_speech = is_token | (is_loud & ~is_pause & (around.distance <= round(SPEECH_REACH / BLOCK)))
    speech, pauses = around.blocks[is_speech], around.blocks[is_pause]
    frames = cepstra(samples, _spread(pauses, 1) * size + size // 2)
    pause_frames = len(pauses) if len(frames) else 0
    sums = {
        "speech_blocks": len(speech),
        "pause_blocks": len(pauses),
        "clipped_blocks": peaks.clipped(speech) * len(speech),
        "noise_power": power[is_pause].sum(),
        "token_power": token_power * len(pauses),
        "pause_frames": pause_frames,
        "pause_cepstrum": frames.sum(axis=0) * (pause_frames / max(len(frames), 1)),
        "speech_spectrum": _mean_spectrum(samples, speech, size) * len(speech),
        "noise_spectrum": _mean_spectrum(samples, pauses, size) * len(speech),
    }
    return Totals(**{name: np.asarray(value)[None] for name, value in sums.items()})


def _spread(blocks: np.ndarray, least_step: int) -> np.ndarray:
    return blocks[:: max(least_step, -(-len(blocks) // _MOST_FRAMES))]


@cache
def _window(length: int) -> np.ndarray:
    return np.hanning(length).astype(np.float32)


def _mean_spectrum(samples: np.ndarray, blocks: np.ndarray, size: int) -> np.ndarray:
    """Return the mean power spectrum of Hann frames centred on blocks; zeros if there are none."""
    length = _SPECTRUM_BLOCKS * size
    if not len(blocks) or len(samples) < length:
        return np.zeros(length // 2 + 1)
    starts = _spread(blocks, _SPECTRUM_BLOCKS) * size - (length - size) // 2
    spectra = rfft(windowed_frames(samples, starts, _window(length)))
    return mean_power(spectra)


def add_up(parts: Sequence[Totals], samples: np.ndarray) -> tuple[np.ndarray, Totals]:
    """Sum totals by sample. `samples` has a number for each row of the `parts`, taken in turn.

    Return the distinct numbers, and a row of totals for each.
    """
    order = np.argsort(samples, kind="stable")
    distinct, starts = np.unique(samples[order], return_index=True)
    fields = (np.concatenate(field)[order] for field in zip(*parts, strict=True))
    return distinct, Totals._make(np.add.reduceat(field, starts) for field in fields)


def measures(totals: Totals, sample_rate: int) -> dict[str, np.ndarray]:
    """Turn the totals of many samples, each with some speech, into their measures."""
    seconds = block_size(sample_rate) / sample_rate
    has_pause = totals.pause_blocks >= round(LEAST_PAUSE / BLOCK)
    noise_power = np.where(has_pause, totals.noise_power, np.nan)
    pause_frames = np.where(totals.pause_frames > 0, totals.pause_frames, np.nan)
    low, high = band_edges(totals.speech_spectrum, totals.noise_spectrum, sample_rate)
    return {
        "net_speech": totals.speech_blocks * seconds,
        "snr": 10 * np.log10(totals.token_power / noise_power),
        "band_low": low,
        "band_high": high,
        "clipping": totals.clipped_blocks / totals.speech_blocks,
        "pause_lpcc": totals.pause_cepstrum / pause_frames[:, None],
    }
